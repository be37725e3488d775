"""Class labels as people spell them, and the targets of tasks with one answer to a row."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.dataset import Index, Predictions
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.task import Task
from foldwise.data import limits
from foldwise.data.readers.table import Table, flags, folded, shown

YES_NO = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1}


def plain(label: str) -> str:
    """Spreadsheets and pandas turn true into TRUE and 1 into 1.0. 007 is left alone."""
    if re.fullmatch(r"-?\d(\.\d+)?E\+0\d", label) and float(label).is_integer():
        return str(int(float(label)))
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", folded(label))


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
        fix = (
            f"an unknown label; {hint}" if cell else "a missing label: fill it in or delete the row"
        )
        table.refuse(table.stripped(name) == cell, name, fix)
    return numbers


def yes_or_no(cells: pd.Series) -> Index:
    """1, 0, or -1 for a cell that is neither."""
    return np.array([*YES_NO.values(), -1])[class_numbers(cells, list(YES_NO))]


def switches(table: Table, names: Sequence[str]) -> Predictions:
    """(rows, names) of 0 and 1."""
    columns = [yes_or_no(table[name]) for name in names]
    for name, column in zip(names, columns, strict=True):
        table.refuse(column < 0, name, "but this label must be 0 or 1: correct it")
    return np.column_stack(columns).astype(np.float32)


def number_columns(table: Table, names: Sequence[str]) -> NDArray[np.float64]:
    return np.column_stack([table.numbers(name) for name in names])


def probabilities(table: Table, names: Sequence[str]) -> NDArray[np.float64]:
    scores = number_columns(table, names)
    for name, column in zip(names, scores.T, strict=True):
        table.refuse((column < 0) | (column > 1), name, "but a probability lies from 0 to 1")
    return scores


def check_size(rows: int, task: Task) -> None:
    if rows * task.width > limits.TARGETS:
        raise FoldwiseError(
            f"{rows:,} rows by {task.width:,} classes is over the limit of "
            f"{limits.TARGETS:,} scores: use fewer rows, or merge rare classes"
        )


def one_hot(numbers: NDArray[Any], task: Task) -> Predictions:
    check_size(len(numbers), task)
    return (numbers[:, None] == np.arange(len(task.labels))[-task.width :]).astype(np.float32)


def targets(table: Table, names: Sequence[str], task: Task) -> Predictions:
    if task.kind == "regression":
        return number_columns(table, names).astype(np.float32)
    if task.kind == "multilabel":
        return switches(table, names)
    if len(names) == 1:
        return one_hot(classes(table, names[0], task.labels), task)
    marks = switches(table, names)
    if (bad := flags(marks.sum(axis=1) != 1)).any():
        listed = shown(", ".join(names))
        raise table.error(int(bad.argmax()), f"exactly one of {listed} must be 1: correct the row")
    return one_hot(marks.argmax(axis=1), task)


def soft_targets(table: Table, names: Sequence[str], task: Task) -> Predictions:
    """Targets that are probabilities, such as the share of raters who said yes."""
    shares = probabilities(table, names)
    if task.kind != "multilabel" and len(names) > 1:
        totals = shares.sum(axis=1, keepdims=True)
        table.refuse(totals[:, 0] == 0, names[0], "and so is every other class: correct the row")
        shares = (shares / totals)[:, -task.width :]
    return shares.astype(np.float32)


def class_columns(classes: Sequence[str], columns: Sequence[str]) -> list[str | None]:
    """The class that each column is for: `EAP`, `class_3` and `p(spam)` all name theirs."""
    exact = {plain(label): label for label in classes}

    def within(column: str) -> str | None:
        pattern = r"(^|[\W_]|(?<=\D)(?=\d)){}($|[\W_])"
        name = folded(column)
        hits = [c for c in exact if c in name and re.search(pattern.format(re.escape(c)), name)]
        return exact[max(hits, key=len)] if hits else None

    return [exact.get(plain(column)) or within(column) for column in columns]
