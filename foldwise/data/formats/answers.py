"""The answer columns of a table's submission: from answers to cells, and back."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.competition import Data
from foldwise.core.dataset import Answers, Dataset, Index, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task
from foldwise.data.formats import label_lists, labels, spans
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table, shown
from foldwise.metrics.definition import Metric, as_array


class AnswerColumns:
    def __init__(self, data: Data, task: Task, metric: Metric) -> None:
        self.data, self.task, self.metric = data, task, metric
        self.submit = data.submit or ("probability" if metric.wants == "score" else "label")
        self.classes = task.kind in ("binary", "multiclass")
        per_class = (task.kind == "multiclass" or data.label_list) and self.submit == "probability"
        names = data.answers or (data.labels if per_class else data.target)
        self.names = _in_order(names, task.labels)

    def rules(self) -> list[tuple[bool, str]]:
        """What may be wrong between the keys, and the fix."""
        data, kind = self.data, self.task.kind
        widths = {len(data.target)}
        if self.classes or data.label_list:
            widths = {1, len(data.labels)}
        elif self.task.per_character:
            widths = {2 if data.offsets in ("columns", "rows") else 1}
        counts = " or ".join(map(str, sorted(widths)))
        in_one_cell = data.label_list and len(self.names) == 1
        torn = label_lists.unspellable(data.labels, str(data.label_list)) if in_one_cell else []
        scores = self.metric.wants == "score" and (self.classes or kind == "multilabel")
        narrow = self.submit == "probability" and len(self.names) == 1 < self.task.width
        return [
            (
                bool(torn),
                f"a list like {data.label_list} cannot hold the label {shown(''.join(torn[:1]))}: "
                "rename it, or choose another --label-list (key `data.label_list`)",
            ),
            (
                not set(data.labels).isdisjoint(data.unlabelled),
                "a class cannot also mark rows as unlabelled: take it out of `data.labels`",
            ),
            (kind == "spans" and not data.offsets, "say how spans are spelt in `data.offsets`"),
            (
                kind == "substring" and data.offsets not in (None, "columns"),
                "a substring is one span: set `data.offsets` to columns, or delete it",
            ),
            (
                bool(data.label_list) and (kind != "multilabel" or len(set(data.labels)) < 2),
                "`data.label_list` needs `task: multilabel` and two or more `data.labels`",
            ),
            (
                data.soft
                and kind not in ("binary", "multilabel")
                and (kind != "multiclass" or len(data.target) == 1),
                "`data.soft` needs a binary task, or a target column for each class or label",
            ),
            (len(data.target) not in widths, f"`data.target` must name {counts} column(s)"),
            (len(self.names) not in widths, f"`data.answers` must name {counts} column(s)"),
            (
                scores and self.submit == "label",
                f"{self.metric.name} scores probabilities, and labels would be submitted: delete "
                "`data.submit` (leave out --submit), or choose a metric of labels",
            ),
            (
                scores and narrow,
                f"{self.metric.name} scores a probability for each class, and the submission has "
                "one column of labels: choose a metric of labels (--metric, key `metric`)",
            ),
            (narrow, "probabilities need a column for each class: delete `data.submit` (--submit)"),
        ]

    def check(self, sample: SampleCells) -> None:
        """Refuse a format whose cells would be unlike the sample's."""
        data, classes = self.data, self.task.labels
        if data.offsets in spans.SPELLINGS:
            sample.check_spans(data.offsets)
        if not self.classes or len(self.names) > 1:
            return
        sample.refuse_ranked(classes)
        if data.submit is None and self.submit == "probability":
            sample.check_probabilities(classes, self.metric)
        elif data.submit is None and not data.soft:
            sample.check_labels(classes)
        elif self.submit == "probability" and self.metric.wants == "label":
            sample.check_flags(classes, self.metric)

    def as_submitted(self, answers: Answers) -> Answers:
        """What is left of answers that the format has no room for."""
        if self.task.kind == "regression" and self.data.submit == "label":
            return np.rint(np.asarray(answers))
        if self.task.kind == "spans" and self.data.offsets == "columns":
            kept = [spans.longest(pairs) for pairs in answers]
            return kept if isinstance(answers, list) else as_array(kept)
        return answers

    def cells(
        self, rows: Dataset, answers: Answers, sample: SampleCells | None
    ) -> tuple[Index, list[Any]]:
        """The row that each line of the submission belongs to, and the answer columns."""
        every, spelling = np.arange(len(rows)), self.data.offsets
        answers = self.as_submitted(answers)
        if not self.task.per_character:
            return every, self._row_cells(np.asarray(answers), sample)
        found: list[Any] = list(answers)
        if spelling is None:
            return every, [found]
        if self.task.kind == "substring":
            found = [spans.locate(*pair) for pair in zip(rows.frame["text"], found, strict=True)]
        found = [np.asarray(pairs, np.int64).reshape(-1, 2) for pairs in found]
        if spelling in spans.SPELLINGS:
            return every, [[spans.spell(pairs, spelling) for pairs in found]]
        lines = [
            (i, *pair) for i, pairs in enumerate(found) for pair in pairs.tolist() or [[None] * 2]
        ]
        owners, starts, ends = zip(*lines, strict=True)
        return np.array(owners), [list(starts), list(ends)]

    def _row_cells(self, answers: Any, sample: SampleCells | None) -> list[Any]:
        """The metric decides whether answers are labels or scores, the format what is written."""
        if self.task.kind == "regression":
            columns = list(answers.reshape(len(answers), -1).T)
            if "label" not in (self.submit, self.metric.wants):
                return columns
            return [_grades(column, sample) for column in columns]
        if self.classes and answers.ndim == 1:
            answers = labels.one_hot(answers, self.task)
        if self.task.kind == "binary":
            answers = np.column_stack([1 - answers, answers])
        if self.submit == "probability":
            hard = self.metric.wants == "label"
            given = answers[:, -len(self.names) :]
            return list(((given >= 0.5).astype(np.int8) if hard else given.astype(np.float32)).T)
        if self.data.label_list and len(self.names) == 1:
            return [label_lists.spell(answers, self.task.labels, self.data.label_list)]
        if not self.classes:
            return list((answers >= 0.5).astype(np.int8).T)
        best = answers.argmax(axis=1)
        if len(self.names) == 1:
            return [np.array(_spelt(self.task.labels, sample), object)[best].tolist()]
        return [(best == i).astype(np.int8) for i in range(len(self.names))]

    def targets(self, table: Table, names: Sequence[str], soft: bool = False) -> Predictions:
        if self.data.label_list and len(names) == 1:
            return label_lists.targets(table, names[0], self.data.label_list, self.task)
        names = _in_order(names, self.task.labels)
        return (labels.soft_targets if soft else labels.targets)(table, names, self.task)

    def spans(self, table: Table, names: Sequence[str], frame: pd.DataFrame) -> list[Index]:
        """Spans from a table with one row for each row of `frame`."""
        if self.data.offsets == "columns":
            return spans.from_rows(table, names, np.arange(len(table)), frame)
        if self.data.offsets:
            return spans.from_cells(table, names[0], self.data.offsets, frame)
        near = np.full(len(table), -1)
        if (start := self.data.answer_start) and table.find(start):
            at = np.flatnonzero(table.stripped(start) != "")
            near[at] = table.take(at).integers(start)
        cells = zip(frame["text"], table[names[0]], near.tolist(), strict=True)
        found = [spans.locate(*row) for row in cells]
        fix = f"which is not a part of its {self.data.text[0]}: correct it or delete the row"
        table.refuse([pairs is None for pairs in found], names[0], fix)
        return [pairs for pairs in found if pairs is not None]

    def substrings(self, table: Table, frame: pd.DataFrame) -> list[str]:
        if self.data.offsets is None:
            return list(table[self.names[0]])
        if "text" not in frame:
            raise FoldwiseError(
                f"{table.path} has offsets into unknown texts: use the test set's ids"
            )
        found = self.spans(table, self.names, frame)
        return list(spans.labelled(table.path, self.task, frame, found).frame["answer"])

    def read(self, table: Table, frame: pd.DataFrame) -> Answers:
        """A submission's answers to any task but spans, in the form that its format has."""
        if self.task.kind == "substring":
            return self.substrings(table, frame)
        if self.task.kind == "regression":
            return labels.number_columns(table, self.names)
        if self.submit == "label":
            y = self.targets(table, self.names)
            if not self.classes:
                return y
            return y[:, 0].astype(np.int64) if self.task.kind == "binary" else y.argmax(axis=1)
        return labels.probabilities(table, self.names)[:, -self.task.width :]


def _in_order(columns: Sequence[str], outputs: Sequence[str]) -> tuple[str, ...]:
    """Columns in the order of the task's outputs, wherever their names tell which is which."""
    if len(columns) < 2 or len(columns) != len(outputs):
        return tuple(columns)
    by_output = dict(zip(labels.class_columns(outputs, columns), columns, strict=True))
    return tuple(map(by_output.__getitem__, outputs) if set(by_output) == set(outputs) else columns)


def _spelt(classes: Sequence[str], sample: SampleCells | None) -> list[str]:
    """Whole numbers with a decimal point or without, where the sample shows which."""
    if sample is None or not (sample.are_whole or sample.have_points):
        return list(classes)
    ending = ".0" if sample.have_points else ""
    spelt = [re.sub(r"^(0|-?[1-9]\d*)(\.0+)?$", rf"\g<1>{ending}", label) for label in classes]
    return spelt if len(set(spelt)) == len(spelt) else list(classes)


def _grades(values: Predictions, sample: SampleCells | None) -> list[str]:
    grades, codes = np.unique(values + 0, return_inverse=True)  # -0.0 + 0 is 0.0
    names = [np.format_float_positional(grade, trim="-") for grade in grades]
    return list(np.array(_spelt(names, sample), object)[codes])
