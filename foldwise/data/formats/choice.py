"""A competition's formats, chosen once from its keys."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from foldwise.config.competition import Data
from foldwise.core.task import Task
from foldwise.data.formats.base import AnswerFormat, submits_probabilities
from foldwise.data.formats.builtin import builtin_format
from foldwise.data.formats.custom import CustomFormat
from foldwise.data.formats.user import format_named
from foldwise.metrics.definition import Metric


@dataclass(frozen=True)
class Formats:
    """The three often differ: train has a label where the submission has probabilities."""

    targets: AnswerFormat  # of the target columns in labelled files
    answers: AnswerFormat  # of the submission
    gold: AnswerFormat  # of the right answers, under the submission's column names

    @classmethod
    def of(cls, data: Data, task: Task, metric: Metric) -> "Formats":
        if data.format:
            spelling = format_named(data.format)
            targets = CustomFormat(data, task, metric, data.target, spelling=spelling)
            answers = replace(targets, names=data.answers or data.target)
            return cls(targets, answers, answers)
        probabilities = submits_probabilities(data, metric)
        column_each = probabilities and (task.link.exclusive or data.label_list)
        names = data.answers or (data.labels if column_each else data.target)
        soft_gold = data.soft and len(names) >= task.width
        return cls(
            builtin_format(
                data, task, metric, data.target, data.soft and len(data.target) >= task.width
            ),
            builtin_format(data, task, metric, names, probabilities),
            builtin_format(data, task, metric, names, soft_gold),
        )

    def with_id_columns(self, source: str | None, submission: str | None) -> "Formats":
        """The id columns of labelled files and of the submission, which may differ in name."""
        answers, gold = (replace(each, id_column=submission) for each in (self.answers, self.gold))
        return Formats(replace(self.targets, id_column=source), answers, gold)

    def problems(self) -> Iterator[str]:
        """Why the chosen formats cannot be used, each with its fix."""
        for key, chosen in (("target", self.targets), ("answers", self.answers)):
            if len(chosen.names) not in chosen.column_counts:
                counts = " or ".join(map(str, sorted(chosen.column_counts)))
                yield f"`data.{key}` must name {counts} column(s)"
        yield from self.answers.problems()


def key_problems(data: Data, task: Task) -> Iterator[str]:
    """Keys that choose no format, or one of another task, each with its fix."""
    if task.kind == "binary" and not len(data.labels) == len(set(data.labels)) == 2:
        yield "a binary task needs two `data.labels`"
    if task.has_classes and not len(data.labels) == len(set(data.labels)) >= 2:
        yield "list each class once in `data.labels`"
    if not set(data.labels).isdisjoint(data.unlabelled):
        yield "a class cannot also mark rows as unlabelled: take it out of `data.labels`"
    if task.kind == "spans" and not data.offsets:
        yield "say how spans are spelt in `data.offsets`"
    if task.kind == "substring" and data.offsets not in (None, "columns"):
        yield "a substring is one span: set `data.offsets` to columns, or delete it"
    if data.label_list and (task.kind != "multilabel" or len(set(data.labels)) < 2):
        yield "`data.label_list` needs `task: multilabel` and two or more `data.labels`"
    if data.soft and (not task.is_classification or len(data.target) == 1 < task.width):
        yield "`data.soft` needs a binary task, or a target column for each class or label"
