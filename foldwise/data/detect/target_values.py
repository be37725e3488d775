"""What a table's target columns hold: the kind of task, its classes, and how spans are spelt."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from foldwise.data.detect.columns import sampled
from foldwise.data.formats import labels
from foldwise.data.formats.builtin import OFFSET_CELLS
from foldwise.data.formats.characters import Characters
from foldwise.data.formats.pairs import Pairs
from foldwise.data.readers.table import (
    Table,
    decimal_mark,
    folded,
    shown,
    strings,
    to_numbers,
    with_points,
)
from foldwise.metrics.definition import Metric

POSITIVE = r"true|yes|y|t|pos|positive|spam|toxic|fake|insincere|offensive|hate|duplicate"
NEGATIVE = r"false|no|n|f|neg|negative|ham|none|normal|clean|other|(not|non|no)([\W_].*)?"
SLIP = 0.05  # of a class's rows, at most, that spell it with a stray mark


def offset_columns(names: Sequence[str]) -> list[str]:
    """A start and an end column, or nothing."""
    patterns = ("start|begin|from", "end|stop|to")
    words = {
        name: re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
        for name in names
    }
    found = [[n for n in names if any(re.fullmatch(p, w) for w in words[n])] for p in patterns]
    return [found[0][0], found[1][0]] if all(len(each) == 1 for each in found) else []


def numeric(cells: pd.Series) -> NDArray[np.float64]:
    return to_numbers(with_points(cells, decimal_mark(cells)))


def quotes(cells: pd.Series, texts: pd.Series) -> bool:
    """Whether nearly every cell is a part of its row's text."""
    inside = [cell in text for cell, text in zip(sampled(cells), sampled(texts), strict=True)]
    return bool(np.mean(inside) > 0.9)


def lists_spans(cells: pd.Series) -> bool:
    """Whether nearly every cell is a list of offsets in brackets, and some list is not empty."""
    listed = [cell for cell in sampled(cells) if cell]
    found = [(Pairs if Pairs.detect([cell]) else Characters).parse(cell) for cell in listed]
    sound = [len(f) for f, c in zip(found, listed, strict=True) if f is not None and c[0] in "[("]
    return any(sound) and len(sound) > 0.9 * len(listed)


def _kinds(cells: pd.Series, texts: Sequence[pd.Series]) -> list[str]:
    """What one column of targets could be, the likeliest first."""
    values = cells[cells != ""]
    distinct, numbers = len(set(map(labels.plain, values.unique()))), numeric(values)
    if lists_spans(values) and Pairs.detect(sampled(values)):
        return ["spans", "multiclass"]
    if distinct <= 2:
        return ["binary", "multiclass"]
    if np.mean(numbers % 1 > 0) > 0.1:
        return ["regression", "multiclass"] if distinct <= 20 else ["regression"]
    if np.isnan(numbers).mean() < 0.5 and distinct <= max(20, 0.1 * len(values)):
        return ["multiclass", "regression"]
    if np.mean([Characters.parse(cell) is not None for cell in sampled(values)]) > 0.9:
        return ["spans" if np.isnan(numbers).mean() > 0.5 else "regression", "multiclass"]
    if distinct > 0.1 * len(values) and any(quotes(cells, column) for column in texts):
        return ["substring", "multiclass"]
    return ["multiclass"]


def kind_of(
    table: Table, target: Sequence[str], texts: Sequence[pd.Series], metric: Metric | None
) -> str:
    """What the values look like, among the kinds that the metric suits where it suits any."""
    if len(target) == 2 and offset_columns(target):
        kinds = ["spans", "substring", "regression"]
    elif len(target) > 1:
        marks = np.column_stack([labels.yes_or_no(table[name]) for name in target])
        kinds = ["multilabel", "regression"] if (marks >= 0).mean() > 0.9 else ["regression"]
        if (marks >= 0).all() and (marks.sum(axis=1) == 1).all():
            kinds.insert(int(metric is not None and metric.name == "auc"), "multiclass")
    else:
        cells = table.stripped(target[0])
        kinds = _kinds(cells, texts)
        # Where the metric says what the column is, a cell that does not fit is pointed at later.
        if (
            metric
            and metric.tasks in (("spans",), ("substring",))
            and labels.yes_or_no(cells).min() < 0
        ):
            kinds.append(metric.tasks[0])
        if not np.isnan(numeric(cells)).all():
            kinds.append("regression")
    return next((kind for kind in kinds if metric and kind in metric.tasks), kinds[0])


def are_probabilities(table: Table, target: Sequence[str]) -> bool:
    """Whether the targets lie from 0 to 1, and too many lie between for that to be a slip."""
    values = np.column_stack([numeric(table.stripped(name)) for name in target])
    inside = ((values >= 0) & (values <= 1)).mean() > 0.95
    return bool(inside and (values % 1 > 0).any(axis=1).mean() > 0.05)


def start_column(table: Table, text: str, answer: str, names: Sequence[str]) -> str | None:
    """The column that says where in its text most answers start."""
    texts, answers = sampled(table[text]), sampled(table.stripped(answer))
    for name in names:
        starts = to_numbers(strings(sampled(table.stripped(name))))
        hits = [
            0 <= at < len(whole) and part in whole[max(int(at) - 2, 0) : int(at) + len(part) + 2]
            for whole, part, at in zip(texts, answers, starts, strict=True)
            if part
        ]
        if re.search("start|begin|offset", folded(name)) and sum(hits) > len(hits) / 2:
            return name
    return None


def spelling(table: Table, name: str) -> str:
    cells = [cell for cell in sampled(table.stripped(name)) if re.search(r"\d", cell)]
    for candidate in OFFSET_CELLS:
        if candidate.detect(cells):
            return candidate.key
    raise FoldwiseError(f"{table.path}: say how {shown(name)} spells its spans, with --offsets")


def _unmarked(label: str) -> str:
    """Without the quotes and stops that typists and language models put around a label."""
    bare = labels.plain(unicodedata.normalize("NFKC", label))
    return bare.lstrip("\"'“‘`*").rstrip("\"'”’`*.,;:") or bare


def classes_in(table: Table, name: str) -> pd.Series:
    """Rows of each class, in the classes' order. 1 and 1.0 are one class, spelt 1."""
    cells = table.stripped(name)
    counts = cells[cells != ""].value_counts()
    if len(counts) > limits.CLASSES:
        raise FoldwiseError(
            f"{table.path}: {shown(name)} has {len(counts):,} values, over the limit of "
            f"{limits.CLASSES:,} classes: check --target and --task"
        )
    found: dict[str, str] = {}
    unmarked: dict[str, str] = {}
    for label in counts.index:  # the commonest first
        usual = found.setdefault(labels.plain(label), label)
        like = unmarked.setdefault(_unmarked(label), usual)
        recased = usual.casefold() == label.casefold() and usual != label
        if recased or (like != usual and counts[label] <= max(1, SLIP * counts[like])):
            fix = f"where other rows have {shown(like)}: list the true classes with --labels"
            table.refuse(cells == label, name, fix)
    whole = {label: labels.plain(label) for label in counts.index}
    words = [label for label in whole if not re.fullmatch(r"-?\d+", whole[label])]
    if len(whole) - len(words) > 1 and 0 < counts[words].sum() <= 0.01 * len(cells):
        fix = "an unknown label among whole numbers: correct it, or list the classes with --labels"
        table.refuse(cells.isin(words), name, fix)
    if not words:
        counts = counts.groupby(whole).sum()
        return counts[sorted(counts.index, key=lambda label: (int(label), label))]
    return counts.groupby({label: found[whole[label]] for label in whole}).sum().sort_index()


def cased_like(classes: Sequence[str], theirs: Mapping[str, str]) -> list[str]:
    """Classes as the sample spells them. `theirs` has its cells under their plain forms.

    A sample that has `Neutral` for train's `neutral` will want `Positive` too.
    """
    words = [c for c in classes if not labels.plain(c).isdecimal()]
    shown_as = {c: theirs[labels.plain(c)] for c in words if labels.plain(c) in theirs}
    cases = (str, str.lower, str.capitalize, str.title, str.upper)
    case = next((f for f in cases if all(f(c) == cell for c, cell in shown_as.items())), str)
    return [shown_as.get(c, case(c)) for c in classes]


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
