"""Labels and numbers as people spell them: what the formats of whole-row answers share."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.dataset import Answers, Index, Predictions
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.task import Task
from foldwise.data import limits
from foldwise.data.readers.table import Table, folded
from foldwise.metrics.definition import Metric

YES_NO = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1}


def plain(label: str) -> str:
    """Spreadsheets and pandas turn true into TRUE and 1 into 1.0. 007 is left alone."""
    if re.fullmatch(r"-?\d(\.\d+)?E\+0\d", label) and float(label).is_integer():
        return str(int(float(label)))
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", folded(label))


def bracketed(cell: str) -> bool:
    return cell[:1] + cell[-1:] == "[]"


def class_numbers(cells: pd.Series, labels: Sequence[str]) -> Index:
    """Each cell's place among the labels, or -1."""
    codes, distinct = pd.factorize(cells.str.strip())
    exact = {label: i for i, label in enumerate(labels)}
    loose: dict[str, int] = {}
    for label, i in exact.items():
        loose[plain(label)] = -1 if plain(label) in loose else i
    found = [exact.get(cell, loose.get(plain(cell), -1)) for cell in distinct]
    return np.array(found, np.int64)[codes]


def classes(table: Table, name: str, labels: Sequence[str]) -> Index:
    numbers = class_numbers(table[name], labels)
    if (numbers < 0).any():
        cell = table.stripped(name).iloc[numbers.argmin()]
        hint = nearest(cell, labels) if len(labels) <= 20 else "correct it or delete the row"
        missing = "a missing label: fill it in or delete the row"
        fix = f"an unknown label; {hint}" if cell else f"{missing} (--unlabelled '' skips them all)"
        table.refuse(table.stripped(name) == cell, name, fix)
    return numbers


def yes_or_no(cells: pd.Series) -> Index:
    """1, 0, or -1 for a cell that is neither."""
    return np.array([*YES_NO.values(), -1])[class_numbers(cells, list(YES_NO))]


def flag_columns(table: Table, names: Sequence[str]) -> Predictions:
    """(rows, names) of 0 and 1."""
    columns = [yes_or_no(table[name]) for name in names]
    for name, column in zip(names, columns, strict=True):
        table.refuse(column < 0, name, "but this label must be 0 or 1: correct it")
    return np.column_stack(columns).astype(np.float32)


def number_columns(table: Table, names: Sequence[str]) -> NDArray[np.float64]:
    return np.column_stack([table.numbers(name) for name in names])


def probabilities(table: Table, names: Sequence[str]) -> NDArray[np.float64]:
    values = number_columns(table, names)
    for name, column in zip(names, values.T, strict=True):
        table.refuse((column < 0) | (column > 1), name, "but a probability lies from 0 to 1")
    return values


def check_size(rows: int, task: Task) -> None:
    if rows * task.width > limits.TARGETS:
        raise FoldwiseError(
            f"{rows:,} rows by {task.width:,} classes is over the limit of "
            f"{limits.TARGETS:,} predictions: use fewer rows, or merge rare classes"
        )


def one_hot(numbers: NDArray[Any], task: Task) -> Predictions:
    check_size(len(numbers), task)
    return (numbers[:, None] == np.arange(len(task.labels))[-task.width :]).astype(np.float32)


def by_label(answers: Answers, task: Task) -> NDArray[Any]:
    """(rows, labels) from class numbers, flags or probabilities. A binary task gets two."""
    found = np.asarray(answers)
    if task.has_classes and found.ndim == 1:
        found = one_hot(found, task)
    return np.column_stack([1 - found, found]) if task.width < len(task.labels) else found


def as_scored(answers: Answers, task: Task, metric: Metric) -> Answers:
    """A submission may hold probabilities where the metric scores labels, or the reverse."""
    if not task.is_classification:
        return answers
    found = np.asarray(answers)
    if task.has_classes and found.ndim == 1:
        return one_hot(found, task) if metric.wants == "score" else found
    return found if metric.wants == "score" else task.untuned_answers(found)


def too_coarse(metric: Metric) -> Iterator[str]:
    """The problem with submitting labels to a metric of probabilities, if this is one."""
    if metric.wants == "score":
        yield (
            f"{metric.name} scores probabilities, and labels would be submitted: delete "
            "`data.submit` (leave out --submit), or choose a metric of labels"
        )


def class_columns(classes: Sequence[str], columns: Sequence[str]) -> list[str | None]:
    """The class that each column is for: `EAP`, `class_3` and `p(spam)` all name theirs."""
    exact = {plain(label): label for label in classes}

    def within(column: str) -> str | None:
        pattern = r"(^|[\W_]|(?<=\D)(?=\d)){}($|[\W_])"
        name = folded(column)
        hits = [c for c in exact if c in name and re.search(pattern.format(re.escape(c)), name)]
        return exact[max(hits, key=len)] if hits else None

    return [exact.get(plain(column)) or within(column) for column in columns]


def in_order(columns: Sequence[str], outputs: Sequence[str]) -> tuple[str, ...]:
    """Columns in the order of the task's outputs, wherever their names tell which is which."""
    if len(columns) < 2 or len(columns) != len(outputs):
        return tuple(columns)
    by_output = dict(zip(class_columns(outputs, columns), columns, strict=True))
    return tuple(map(by_output.__getitem__, outputs) if set(by_output) == set(outputs) else columns)
