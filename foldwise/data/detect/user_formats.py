"""Whether the answers are spelt in one of the workspace's own formats."""

from dataclasses import replace
from pathlib import Path

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.detect import columns
from foldwise.data.detect.roles import Keys, Roles
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.formats.user import UserFormat, format_named, user_formats, with_format_keys
from foldwise.data.readers.table import strings
from foldwise.metrics.builtin import metric_named
from foldwise.tasks import task_named


class UserFormats(Roles):
    def __init__(self, folder: Path, files: Keys, how: Data, given: Keys, validation: Keys) -> None:
        super().__init__(folder, files, how, given, validation)
        self.implied: set[str] = set()  # keys that follow from the user's format, and are not saved
        if found := self._user_format():
            self._translate(found)

    def _user_format(self) -> UserFormat | None:
        """The one that is named, or the workspace's one format that recognises the answers."""
        if name := self.given.get("format"):
            return format_named(name)
        if self.given.keys() & {"format", "label_list", "offsets", "soft"}:
            return None
        candidates = [f for f in user_formats() if self.given.get("task") in (None, f.own.task)]
        if self.given.get("metric"):
            metric = metric_named(self.given["metric"])
            candidates = [f for f in candidates if metric.suits(task_named(f.own.task))]
        if not candidates or len(self.target) > 1 or len(self.asked) > 1:
            return None
        seen = [self.labelled.stripped(self.target[0])]
        seen += [self.sample_cells.values] if self.sample_cells else []
        cells = [columns.sampled(column[column != ""]) for column in seen]
        found = [candidate for candidate in candidates if any(map(candidate.detects, cells))]
        if len(found) > 1:
            raise FoldwiseError(
                f"{found[0].file} and {found[1].file} both recognise the answers: "
                "choose one with --format"
            )
        return next(iter(found), None)

    def _translate(self, found: UserFormat) -> None:
        """Rewrite the answers in a built-in format, so that the other guesses work as usual."""
        self.given = {"task": found.own.task, "soft": False, **self.given, "format": found.name}
        keys = {
            key: self.given[key]
            for key in ("task", "format", "label_list", "offsets", "soft")
            if key in self.given
        }
        with_format_keys(Data(**keys))  # refuses flags that contradict the format
        self.given |= found.plain.keys
        self.implied = {"soft", *found.plain.keys}
        target, asked = self.target, self.asked
        labelled = found.translated(self.labelled, target)
        self.train = labelled if self.train is self.labelled else self.train
        self.test = labelled if self.test is self.labelled else self.test
        self.labelled = labelled
        marks = self.given.get("unlabelled", ())
        self.dev = self.dev and found.translated(self.dev, target, marks)
        if self.sample:  # its placeholders say nothing that the format has not said
            blank = {name: strings([""] * len(self.sample)) for name in asked}
            self.sample = replace(self.sample, frame=self.sample.frame.assign(**blank))
            self.sample_cells = SampleCells(self.sample, asked)
