"""What a table's target columns hold: the kind of task, its classes, and how spans are spelt."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipeline.competitions import labels, limits, spans
from pipeline.competitions.guess_columns import spread
from pipeline.competitions.table import Table, decimal_mark, folded, shown, to_numbers, with_points
from pipeline.errors import UserError
from pipeline.scoring.definition import Metric

POSITIVE = r"true|yes|y|t|pos|positive|spam|toxic|fake|insincere|offensive|hate|duplicate"
NEGATIVE = r"false|no|n|f|neg|negative|ham|none|normal|clean|other|(not|non|no)([\W_].*)?"


def offset_columns(names: Sequence[str]) -> list[str]:
    """A start and an end column, or nothing."""
    patterns = ("start|begin|from", "end|stop|to")
    words = {
        name: re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
        for name in names
    }
    found = [[n for n in names if any(re.fullmatch(p, w) for w in words[n])] for p in patterns]
    return [found[0][0], found[1][0]] if all(len(each) == 1 for each in found) else []


def numeric(cells: pd.Series) -> "np.typing.NDArray[np.float64]":
    return to_numbers(with_points(cells, decimal_mark(cells)))


def kind_of(
    table: Table, target: Sequence[str], texts: pd.Series | None, metric: Metric | None
) -> str:
    """What the values look like, among the kinds that the metric suits where it suits any."""
    cells = table.stripped(target[0])
    if len(target) == 2 and offset_columns(target):
        kinds = ["spans", "substring", "regression"]
    elif len(target) > 1:
        marks = np.column_stack([labels.yes_or_no(table[name]) for name in target])
        kinds = ["multilabel", "regression"] if (marks >= 0).mean() > 0.9 else ["regression"]
        if (marks >= 0).all() and (marks.sum(axis=1) == 1).all():
            kinds.insert(int(metric is not None and metric.name == "auc"), "multiclass")
    else:
        values = cells[cells != ""]
        distinct, numbers = len(set(map(labels.plain, values.unique()))), numeric(values)
        kinds = ["binary", "multiclass"] if distinct <= 2 else ["multiclass"]
        if distinct > 2 and (numbers != np.round(numbers))[~np.isnan(numbers)].sum() > 0.1 * len(
            values
        ):
            kinds = ["regression", *kinds] if distinct <= 20 else ["regression"]
        elif distinct > 2 and texts is not None and np.isnan(numbers).any():
            inside = [a in text for a, text in zip(spread(cells), spread(texts), strict=True)]
            if (
                np.mean([spans.parse(cell, "characters") is not None for cell in spread(cells)])
                > 0.9
            ):
                kinds.insert(0, "spans")
            elif np.mean(inside) > 0.9 and distinct > 0.1 * len(values):
                kinds.insert(0, "substring")
        # A metric of one of these kinds says what the column is; a bad cell is then pointed at.
        if metric and len(metric.tasks) == 1 and metric.tasks[0] != "multiclass":
            kinds.extend(set(metric.tasks) - {"binary", "multilabel"})
    return next((kind for kind in kinds if metric and kind in metric.tasks), kinds[0])


def spelling(table: Table, name: str) -> str:
    cells = [cell for cell in spread(table.stripped(name)) if re.search(r"\d", cell)]
    if any(re.match(r"[\[(]\s*[\[(]", cell) for cell in cells):
        return "pairs"
    if not any(re.search(r"\d\s*,\s*\d", cell) and cell[0] in "[(" for cell in cells):
        return "ranges"
    steps = np.concatenate([np.diff([int(n) for n in re.findall(r"\d+", c)]) for c in cells])
    if (steps == 1).mean() > 0.5:
        return "characters"
    raise UserError(f"{table.path}: say how {shown(name)} spells its spans, with --offsets")


def classes_in(table: Table, name: str) -> pd.Series:
    """Rows of each class, in the classes' order. 1 and 1.0 are one class, spelt 1."""
    cells = table.stripped(name)
    counts = cells[cells != ""].value_counts()
    if len(counts) > limits.CLASSES:
        raise UserError(
            f"{table.path}: {shown(name)} has {len(counts):,} values, over the limit of "
            f"{limits.CLASSES:,} classes: check --target and --task"
        )
    found: dict[str, str] = {}
    for label in counts.index:
        usual = found.setdefault(labels.plain(label), label)
        if usual != label and label.casefold() == usual.casefold():
            fix = f"where other rows have {shown(usual)}: list the true classes with --labels"
            table.refuse(cells == label, name, fix)
    whole = {label: labels.plain(label) for label in counts.index}
    if all(re.fullmatch(r"-?\d+", label) for label in whole.values()):
        counts = counts.groupby(whole).sum()
        return counts[sorted(counts.index, key=lambda label: (int(label), label))]
    return counts.groupby({label: found[whole[label]] for label in whole}).sum().sort_index()


def positive_last(counts: pd.Series, answer: str) -> list[str] | None:
    """Two classes as (negative, positive), or None where nothing says which is which."""
    first, second = counts.index
    if not np.isnan(to_numbers(counts.index.to_series())).any():
        return [first, second]

    def evidence(label: str, other: str) -> tuple[bool, ...]:
        return (
            folded(label) in re.split(r"[\W_]+", folded(answer)) or folded(label) == folded(answer),
            bool(re.fullmatch(NEGATIVE, folded(other))),
            bool(re.fullmatch(POSITIVE, folded(label))),
            counts[label] < 0.4 * counts.sum(),
        )

    one, two = evidence(first, second), evidence(second, first)
    return None if one == two else [second, first] if one > two else [first, second]
