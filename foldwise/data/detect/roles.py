"""Reads a train, a test and a sample submission side by side, to tell what each column is for."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from foldwise.data.detect import columns
from foldwise.data.detect import target_values as tasks
from foldwise.data.detect.columns import Profile
from foldwise.data.detect.sample import headerless, refuse_joined_ids
from foldwise.data.formats import unlabelled
from foldwise.data.formats.labels import class_columns, yes_or_no
from foldwise.data.formats.nested_answers import START, with_first_answers
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.dispatch import read_table
from foldwise.data.readers.header import TARGET_NAME
from foldwise.data.readers.table import Table, among, folded, is_unnamed, shown
from foldwise.metrics.builtin import metric_named

Keys = dict[str, Any]


class Roles:
    """Each guess is made once, when another first needs it. Names are the training file's."""

    def __init__(self, folder: Path, files: Keys, how: Data, given: Keys, validation: Keys) -> None:
        self.files, self.given, self.validation = files, given, validation
        self.notes: list[str] = []

        def read(role: str) -> Table:
            table = read_table(folder / files[role], how, given.get("text", ()))
            listed = [
                n for n in table.columns if n.startswith("answer") or n in given.get("target", ())
            ]
            return with_first_answers(table, listed) if self._is_task("substring") else table

        self.train = read("train")
        # Without a test file, new rows could have any of train's columns.
        self.test = read("test") if files["test"] else self.train
        self.sample, self.header_row = None, given.get("header_row", True)
        if files["sample"] and not given.get("header_row"):
            path, answers = folder / files["sample"], given.get("answers", ())
            self.sample = headerless(path, how, self.test, answers, not self.header_row)
            self.header_row = self.sample is None
        if files["sample"] and self.header_row:
            self.sample = read_table(folder / files["sample"], replace(how, columns=()))
        self.shared = [name for name in self.train.columns if self.test.find(name)]
        # A separate file of labels is used only if train has nothing of its own to predict.
        self.labelled = self.train
        if "train_labels" in given or (files["train_labels"] and self.shared == self.train.columns):
            self.labelled = read("train_labels")
        else:
            files["train_labels"] = None
        self.dev = read("dev") if files["dev"] else None
        if self.dev and "dev" not in given and not all(map(self.dev.find, self.target)):
            files["dev"] = self.dev = None
        if marks := given.get("unlabelled"):
            self._leave_out(marks)

    def _leave_out(self, marks: list[str]) -> None:
        table = self.labelled
        marked = unlabelled.marked(table, self.target, marks)
        if marked.all():
            raise FoldwiseError(f"{table.path}: no row has a label; check --unlabelled")
        self.notes.append(f"{marked.sum():,} row(s) of {table.path.name} have no label: left out")
        self.labelled = table.take(np.flatnonzero(~marked))
        if table is self.train:
            self.test = self.labelled if self.test is table else self.test
            self.train = self.labelled

    def _is_task(self, kind: str) -> bool:
        """Whether the flags say so, before any column is looked at."""
        metric = self.given.get("metric")
        suited = metric_named(metric).tasks if metric else ()
        return self.given.get("task") == kind or suited == (kind,)

    def _named(self, key: str, table: Table) -> list[str]:
        return [table.named(name) for name in self.given[key]]

    @cached_property
    def ids(self) -> tuple[str | None, str | None]:
        """The id column of the test file, and that of the sample."""
        test, sample = self.test, self.sample
        listed = sample.columns if sample and len(sample.columns) > 1 else []
        own = [name for name in listed if not is_unnamed(name)]
        own = own if len(own) > 1 else listed  # beside the answer alone, row numbers are the ids
        # An answer column may be named like an id too, but it repeats a placeholder.
        could = [n for n in own if n == own[0] or test.find(n) or (sample and sample[n].is_unique)]
        in_sample = next(filter(columns.named_like_id, could), next(iter(own), None))
        if "id" in self.given:
            name = test.named(self.given["id"]) if self.given["id"] else None
            return name, (sample and name and sample.find(name)) or in_sample
        if sample is None or in_sample is None:
            named = filter(columns.named_like_id, test.columns)
            return next((n for n in named if Profile.of(test, n).varied > 0.9), None), None
        if name := test.find(in_sample):
            is_text = Profile.of(test, name).words > 2 and not columns.named_like_id(name)
            return (None, None) if is_text else (name, in_sample)
        values = sample.stripped(in_sample)
        same = (n for n in test.columns if among(values, test.stripped(n)).all())
        if values.is_unique and (name := next(same, None)):
            return name, in_sample
        if columns.first_number(values) is not None and not self.train.find(in_sample):
            return None, in_sample
        refuse_joined_ids(sample, in_sample, test)
        if columns.named_like_id(in_sample):
            raise FoldwiseError(
                f"{test.path}: the header row has no column {shown(in_sample)}, which "
                f"{sample.path.name} needs; add it, or name the id column with --id"
            )
        return None, None

    @cached_property
    def header(self) -> list[str]:
        names = self.sample.columns if self.sample else []
        return [name for name in names if name == self.ids[1] or not is_unnamed(name)]

    @cached_property
    def asked(self) -> list[str]:
        """The sample's columns that are neither the id nor a copy of a test column."""
        sample, test = self.sample, self.test
        if sample is None:
            return []
        if "answers" in self.given:
            return self._named("answers", sample)
        names = [name for name in self.header if name != self.ids[1]]
        copies = [n for n in names if test.find(n)]
        copies = [n for n in copies if Profile.of(sample, n).distinct > 1 or len(sample) == 1]
        copies = [n for n in copies if among(sample.stripped(n), test.stripped(n)).all()]
        if not names or (len(self.header) == 1 and columns.named_like_id(names[0])):
            raise FoldwiseError(f"{sample.path}: the header row has no column for answers; add it")
        return [name for name in names if name not in copies] or names[-1:]

    @cached_property
    def sample_cells(self) -> SampleCells | None:
        return SampleCells(self.sample, self.asked) if self.sample else None

    def refuse_ranked(self, name: str) -> None:
        """Stop if the sample's cells rank several of this training column's values."""
        values = self.labelled.stripped(name).unique()
        if self.sample_cells and len(values) <= limits.CLASSES:
            self.sample_cells.refuse_ranked(values)

    @cached_property
    def target(self) -> list[str]:
        table, asked = self.labelled, self.asked
        if "target" in self.given:
            return self._named("target", table)
        if asked and all(map(table.find, asked)):
            return [table.named(name) for name in asked]
        taken = {folded(name) for name in self.validation.values() if isinstance(name, str)}
        own = [
            name
            for name in table.columns
            if not (self.test.find(name) and Profile.of(self.test, name).filled)
            and not (is_unnamed(name) or re.fullmatch("k?_?fold", folded(name)))
            and folded(name) not in taken
            and (TARGET_NAME.fullmatch(folded(name)) or (table.stripped(name) != "").any())
        ]
        if len(asked) < 2 and len(found := self._parts_of_text(own or self.shared)) == 1:
            return found
        if pair := tasks.offset_columns(own):
            return pair
        if len(asked) > 1:  # a column for each class
            if len(there := list(filter(table.find, asked))) > len(asked) / 2:
                lost = next(name for name in asked if name not in there)
                raise FoldwiseError(
                    f"{table.path}: the header row has no column {shown(lost)}, which the sample "
                    "asks for; add it, or name the targets with --target"
                )
            few = {n: list(table.stripped(n).unique()[: 2 * len(asked)]) for n in own}
            own = [n for n in own if any(class_columns(few[n], asked))] or own
        elif not asked and own and all((yes_or_no(table[name]) >= 0).all() for name in own):
            return own
        if own:
            own = [name for name in own if TARGET_NAME.fullmatch(folded(name))] or own
            # Beside `rating` and the like. In words, `target` may be whom a text is about.
            plain = [name for name in own if folded(name) in ("target", "label")]
            if len(plain) == 1 and not Profile.of(table, plain[0]).wordy:
                own = plain
        else:  # the test file has its labels too
            names = "(target|label)s?" if asked else TARGET_NAME.pattern
            own = [name for name in self.shared if re.fullmatch(names, folded(name))]
            own = [name for name in own if folded(name) in ("target", "label")] or own
            own = own or self._beside_the_text()
        if len(own) == 1:
            return own
        for name in own:
            self.refuse_ranked(name)
        some = f"it could be any of {shown(', '.join(own))}" if own else "the header row has none"
        raise FoldwiseError(
            f"{table.path}: which column is the target? {some}; name it with --target"
        )

    def _beside_the_text(self) -> list[str]:
        """Where a file has only ids, a text and one more column, that one is the target."""
        names = [n for n in self.shared if not (is_unnamed(n) or columns.named_like_id(n))]
        names = [n for n in names if n not in self.given.get("text", ()) and n != self.ids[0]]
        if "text" not in self.given and names:
            names.remove(max(names, key=lambda name: Profile.of(self.train, name).prose))
        return names if len(names) == 1 and not self.asked else []

    def _parts_of_text(self, names: list[str]) -> list[str]:
        """Columns that could be the answer under a metric of spans or of substrings."""
        train = self.train
        names = [name for name in names if name != self.ids[0] and not name.endswith(START)]
        if self._is_task("spans"):
            table = self.labelled
            return [n for n in names if table.find(n) and tasks.lists_spans(table.stripped(n))]
        if not self._is_task("substring") or self.labelled is not train:
            return []
        return [
            name
            for name in names
            if Profile.of(train, name).filled > 0.1
            and any(
                tasks.quotes(train.stripped(name), train[text])
                for text in self.shared
                if text != name
            )
        ]

    @cached_property
    def inputs(self) -> list[str]:
        """Columns that a model could see. Those that exist only in train are never among them."""
        taken = {folded(n) for n in (self.ids[0], *self.target, self.validation.get("column")) if n}
        # A labelled test file also has the other fields of a nested target, such as its offset.
        nests = tuple(f"{name.partition('.')[0]}." for name in self.target)
        fields = {n for n in self.shared if n.startswith(nests) or folded(n) == START}
        return [name for name in self.shared if folded(name) not in taken and name not in fields]
