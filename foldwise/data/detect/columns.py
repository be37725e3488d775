"""What a column looks like: an id, a text, a group or something to use on the side."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.data.readers.table import (
    Table,
    among,
    decimal_mark,
    flags,
    folded,
    is_unnamed,
    to_numbers,
    with_points,
)

SAMPLE = 2000  # cells that are looked at closely
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
REPEATS = 0.3  # the fraction of rows that must repeat a value, for a column to group them
SURE = 0.01  # a guess that would be wrong more often than this is not made


def sampled(cells: pd.Series) -> list[str]:
    """Cells from all over a column, which may be sorted."""
    return cells.iloc[:: max(1, len(cells) // SAMPLE)].tolist()


def named_like_id(name: str) -> bool:
    pattern = r"(?i:(.*[\W_])?(.?id|idx|uu?id|guid|index|key)|id[\W_].*)|.*[a-z](Id|ID)"
    return bool(re.fullmatch(pattern, name))


def unnumbered(name: str) -> str | None:
    """What `question1` and `question2`, or `text_a` and `text_b`, have in common."""
    found = re.fullmatch(r"(.*\D)(?:[12]|[ _][ab])", folded(name))
    return found[1] if found else None


def first_number(cells: pd.Series) -> int | None:
    """Where a column that counts its rows starts."""
    if not cells.iloc[0].isdecimal():
        return None
    counted = np.arange(len(cells)) + float(cells.iloc[0])
    return int(cells.iloc[0]) if (to_numbers(cells) == counted).all() else None


def quantities(cells: pd.Series) -> NDArray[np.float64] | None:
    """A column of numbers or ISO dates as numbers, with NaN for its few other cells."""
    values = to_numbers(with_points(cells, decimal_mark(cells) or "."))
    if (dated := flags(cells.str.match(r"\d{4}-\d\d-\d\d"))).any():
        dates = pd.to_datetime(cells[dated], errors="coerce", format="ISO8601", utc=True)
        values[dated] = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    values[~(np.abs(values) < 1e100)] = np.nan
    return values if np.isfinite(values).sum() > 0.7 * flags(cells != "").sum() else None


@dataclass(frozen=True)
class Profile:
    words: float  # in a cell, on average; in scripts without spaces, two characters make a word
    filled: float  # fraction of the cells
    distinct: int
    varied: float  # distinct values per filled cell
    wordy: bool  # mostly letters, unlike dates and lists of numbers

    @classmethod
    def of(cls, table: Table, name: str) -> "Profile":
        return cls.of_cells(table[name])

    @classmethod
    def of_cells(cls, column: pd.Series) -> "Profile":
        every = [cell.strip() for cell in sampled(column)]
        cells = [cell[:2000] for cell in every if cell]
        text = " ".join(cells)
        words = len(text.split()) + len(UNSPACED.findall(text)) / 2
        wordy = sum(map(str.isalpha, text)) > sum(map(str.isdigit, text)) / 2
        count, distinct = max(len(cells), 1), len(set(cells))
        return cls(words / count, len(cells) / len(every), distinct, distinct / count, wordy)

    @property
    def prose(self) -> float:
        """How much text there is to read. A few values that repeat are categories."""
        return self.words * self.filled * self.wordy * min(1, max(self.distinct / 20, self.varied))

    def pairs_with(self, main: "Profile") -> bool:
        # Of two short phrases, one may repeat as often as a category does.
        phrases = main.words < 4 and self.wordy and self.distinct >= 8
        length = self.words if phrases else self.prose
        return self.filled > 0.8 and length >= min(4, max(1.5, 0.4 * main.prose))


def repeating(cells: pd.Series) -> float:
    """The fraction of rows whose value is in another row too."""
    return float(np.mean(flags(cells.duplicated(keep=False)) & flags(cells != "")))


def commonest(cells: pd.Series) -> float:
    """The fraction of rows that have the commonest value. An empty cell has none."""
    return float(cells[cells != ""].value_counts().to_numpy().max(initial=0) / len(cells))


def determines(known: pd.Series, hidden: pd.Series) -> float:
    """How often another row with the same `known` value has the same `hidden` one.

    It is 0 by chance and 1 at most. A row whose known value is in no other row counts as a miss.
    """
    first, second = pd.factorize(known)[0], pd.factorize(hidden)[0]
    both = pd.factorize(first * len(second) + second)[0]
    others, alike = (np.bincount(codes)[codes] - 1 for codes in (first, both))
    chance = np.mean(np.bincount(second)[second]) / len(second)
    return float((np.mean(alike / np.maximum(others, 1)) - chance) / max(1 - chance, SURE))


def could_group(table: Table, name: str) -> bool:
    """Whether values repeat and name things, as authors and prompts do and measurements do not."""
    cells = table.stripped(name)
    if is_unnamed(name) or repeating(cells) < REPEATS or cells[cells != ""].nunique() < 2:
        return False
    values = quantities(cells.iloc[:: max(1, len(cells) // SAMPLE)])
    if values is None or named_like_id(name):
        return True
    return not np.nansum(values % 1) and cells.nunique() >= 20


def splits(train: Table, test: Table, name: str) -> bool:
    """Whether the values repeat in train, and yet the test rows have none of them.

    If rows were split at random, a test value would be known as often as a training value repeats.
    """
    known, new = (cells[cells != ""] for cells in (train.stripped(name), test.stripped(name)))
    repeats = repeating(train.stripped(name))
    if repeats < REPEATS or known.nunique() < 2 or among(known, new).any():
        return False
    return bool((1 - repeats * len(train) / len(known)) ** new.nunique() < SURE)


def mirrors(table: Table, name: str, other: str) -> bool:
    """Whether two columns are the same but for their spelling, as `label` and `label_text` are."""
    pairs = table.frame[[name, other]].drop_duplicates()
    return bool(pairs[name].is_unique and pairs[other].is_unique and len(pairs) < len(table) / 2)


def why_no_feature(train: Table, test: Table, name: str, dummy: bool) -> str | None:
    profile = Profile.of(train, name)
    if is_unnamed(name) or not profile.filled:
        return "no name or no values"
    # A dummy file is no random sample. It shows only which columns the hidden rows have at all.
    chance = (1 - profile.filled) ** min(len(test), 1 if dummy else len(test))
    if (test.stripped(name) == "").all() and chance < SURE:
        return "empty in the test file"
    if profile.varied > 0.7 and (named_like_id(name) or (profile.wordy and profile.words < 1.1)):
        return "like an id"
    if len(train) > 2 and first_number(train.stripped(name)) is not None:
        return "row numbers"
    return None
