"""Error analysis: confident mistakes, disagreements between runs, and likely wrong labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from foldwise.core.dataset import SIDE, Index
from foldwise.metrics.definition import Array
from foldwise.metrics.spans import joined
from foldwise.report.evidence import Evidence
from foldwise.report.highlights import Pieces, marked

SHOWN, SAVED = 5, 1000  # cases in a list on the page, and in the sheet
CONTEXT, LONGEST = 100, 400  # characters around a run of words, and in it


@dataclass(frozen=True)
class Case:
    id: str
    pieces: Pieces
    second: str  # of a pair
    side: dict[str, str]
    label: str
    predictions: dict[str, str]  # by the blend and by runs


class Mistakes:
    """A case is a range of units: one row, or a run of words."""

    def __init__(self, evidence: Evidence) -> None:
        self.e, self.y, self.task = evidence, evidence.sample.y, evidence.task
        self.scale = self.task.error_scale(self.y, evidence.p)

    def confident(self) -> dict[str, list[Case]]:
        """Lists of wrong answers by their type, the most confident first."""
        e, blend = self.e, {"blend": self.e.p}
        strengths = self.task.mistakes(
            self.y, e.p, e.answers if e.metric.wants == "label" else None
        )
        shown = 3 if len(strengths) > 2 else SHOWN
        lists = {
            title: [self._case(at, blend, self.y) for at in islice(self._top(strength), shown)]
            for title, strength in strengths.items()
        }
        return {title: cases for title, cases in lists.items() if cases}

    def disagreements(self) -> list[Case]:
        """Where the two leading runs are furthest apart, either way round."""
        if len(self.e.ranked) < 2:
            return []
        runs = {run: self.e.by_run[run] for run in self.e.ranked[:2]}
        a, b = runs.values()
        apart = (np.abs(a - b) / self.scale).max(1)
        first_wins = np.abs(a - self.y).sum(1) < np.abs(b - self.y).sum(1)
        tops = (islice(self._top(apart * side), 3) for side in (first_wins, ~first_wins))
        return [self._case(at, runs, b) for top in tops for at in top]

    @cached_property
    def _doubt(self) -> Array:
        """(units,) above 0 where every blended run contradicts the label."""
        doubt = np.full(self.y.shape, np.inf, np.float32)
        for p in (self.e.by_run[run] for run in self.e.blend.members):
            error = np.abs(p - self.y) / self.scale
            doubt = np.minimum(doubt, error * self.task.contradicted(self.y, p, error))
        return doubt.max(1)

    @cached_property
    def doubtful_count(self) -> int:
        return len(self._ranges(self._doubt)[0])

    def doubtful(self, limit: int, varied: bool = False) -> list[Case]:
        top = islice(self._top(self._doubt, varied), limit)
        return [self._case(at, {"blend": self.e.p}, self.y) for at in top]

    def _ranges(self, strength: Array) -> tuple[Index, Array]:
        """(cases, 2) ranges of units whose strength is above 0, and the strength of each."""
        words = self.e.sample.words
        if words is None:
            on = np.flatnonzero(strength > 0)
            return np.stack([on, on + 1], 1), strength[on]
        on = np.flatnonzero(strength > strength.max(initial=0) / 2)
        changes = np.diff(words.row[on]) | np.diff(self.y[on, 0] > 0.5)
        cases = joined(on, on + 1, (np.diff(on) > 1) | (changes != 0))
        sums, lengths = np.append(0, np.cumsum(strength, dtype=float)), np.diff(cases)[:, 0]
        # A phrase ranks above a single word with the same error.
        return cases, np.diff(sums[cases])[:, 0] / lengths * np.minimum(lengths, 4) ** 0.05

    def _top(self, strength: Array, varied: bool = True) -> Iterator[slice]:
        """The strongest cases. If `varied`, no two share a text."""
        cases, strengths = self._ranges(strength)
        words, seen = self.e.sample.words, set[str]()
        for first, last in cases[np.argsort(-strengths, kind="stable")[:SAVED]].tolist():
            row = first if words is None else words.row[first]
            texts = {self._cells[column][row] for column in self.e.rows.text_columns}
            if not (varied and texts & seen):
                seen |= texts
                yield slice(first, last)

    @cached_property
    def _cells(self) -> dict[str, Array]:
        rows = self.e.rows
        names = ["id", *rows.text_columns, *rows.side_columns]
        return {name: rows.frame[name].array for name in names}

    def _case(self, at: slice, predictions: Mapping[str, Array], against: Array) -> Case:
        """It shows the output where the first of `predictions` is furthest from `against`."""
        words, cells = self.e.sample.words, self._cells
        first_text, *other_texts = self.task.text_columns
        means = {who: p[at].mean(0) for who, p in predictions.items()}
        column = int(
            (np.abs(next(iter(means.values())) - against[at].mean(0)) / self.scale).argmax()
        )
        if words is None:
            row, pieces = at.start, [(cells[first_text][at.start], "")]
        else:
            row, start = int(words.row[at.start]), int(words.start[at.start])
            end = min(int(words.end[at.stop - 1]), start + LONGEST)
            pieces = marked(self.e, row, start - CONTEXT, end + CONTEXT, slice(start, end))
        return Case(
            cells["id"][row],
            pieces,
            "\n".join(cells[column][row] for column in other_texts),
            {name.removeprefix(SIDE): cells[name][row] for name in self.e.rows.side_columns},
            self.task.describe_label(self.y[at].mean(0), column),
            {who: self.task.describe_prediction(p, column) for who, p in means.items()},
        )


def sheet(cases: list[Case], evidence: Evidence) -> pd.DataFrame:
    """In a passage, the words in question stand between double brackets."""

    def text(case: Case) -> str:
        pieces = (f"[[{piece}]]" if "focus" in marks else piece for piece, marks in case.pieces)
        return "".join(pieces).replace("]][[", "")[:2000]

    return pd.DataFrame(
        [(c.id, c.label, c.predictions["blend"], text(c), c.second[:2000]) for c in cases],
        columns=["id", "label", "blend", "text", "second text"],
    ).iloc[:, : 4 + evidence.task.is_pair]
