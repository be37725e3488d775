"""Rows without a usable label: those with a mark for "no label", or a class that train lacks."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.data.formats.labels import class_numbers, plain
from foldwise.data.readers.table import Table, flags

NEVER_A_CLASS = r"[-–—?]+|n/a|#n/a|<na>|unlabell?ed"
PERHAPS_A_CLASS = r"-1|-9+|-100|na|nan|null"
RARE = 0.1  # of the other classes' mean size
UNSEEN = 0.2  # of held-out rows. Beyond this, the file spells its labels in another way.


def marked(table: Table, names: Sequence[str], marks: Sequence[str]) -> NDArray[np.bool_]:
    """The rows that have one of the marks in any target column."""
    found = np.zeros(len(table), bool)
    for name in names if marks else ():
        found |= class_numbers(table[name], marks) >= 0
    return found


def unseen(table: Table, name: str, classes: Sequence[str]) -> NDArray[np.bool_]:
    """The rows of a held-out file with a class that train lacks, if they are few."""
    found = (class_numbers(table[name], classes) < 0) & flags(table.stripped(name) != "")
    return found & (found.sum() <= max(UNSEEN * len(table), len(table) > 1))


def is_spelt_like_mark(cell: str) -> bool:
    return bool(re.fullmatch(f"{NEVER_A_CLASS}|{PERHAPS_A_CLASS}", plain(cell)))


def possible_marks(counts: pd.Series) -> list[str]:
    """The classes that are spelt like a mark. Beside +, - is a class, and -1 is beside -2."""
    spelt = [plain(label) for label in counts.index]
    scale = "+" in spelt or "-2" in spelt
    return [
        label
        for label, name in zip(counts.index, spelt, strict=True)
        if len(counts) > 2
        and is_spelt_like_mark(name)
        and not (scale and name in ("-", "--", "-1"))
    ]


def is_suspect(mark: str, counts: pd.Series) -> bool:
    """Whether a class is likelier a mark: it is rare, or out of place among the others."""
    others, name = counts.drop(mark), plain(mark)
    numbered = all(re.fullmatch(r"-?\d+", plain(label)) for label in others.index)
    return bool(
        re.fullmatch(NEVER_A_CLASS, name)
        or counts[mark] < RARE * others.mean()
        or (numbered and name != "-1")
    )
