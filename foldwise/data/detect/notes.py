"""What `add` asks or tells about training and held-out rows that it cannot use as they are."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.data.formats import unlabelled
from foldwise.data.formats.labels import yes_or_no
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table, shown, strings, to_numbers


def _flag(mark: str) -> str:
    return f"--unlabelled={shlex.quote(mark)}"


def _ask(table: Table, name: str, mark: str, otherwise: str) -> None:
    fix = f"which may mean that the row has no label: pass {_flag(mark)} to leave such rows out"
    table.refuse(table.stripped(name) == mark, name, f"{fix}, or {otherwise}")


def marks_among_numbers(table: Table, names: Sequence[str], flags: bool) -> None:
    """Ask about a mark in columns of numbers, or of `flags`, where -1 is out of place too."""
    for name in names:
        cells = strings(table.stripped(name).unique())
        for cell in cells[yes_or_no(cells) < 0 if flags else np.isnan(to_numbers(cells))]:
            if unlabelled.is_spelt_like_mark(cell):
                _ask(table, name, cell, "correct it")


def marks(table: Table, name: str) -> Iterator[str]:
    """Ask about a class that looks like a mark for "no label", and note one that is kept."""
    cells = table.stripped(name)
    counts = cells[cells != ""].value_counts()
    for mark in unlabelled.possible_marks(counts):
        if unlabelled.is_suspect(mark, counts):
            _ask(table, name, mark, "if it is a class, list all the classes with --labels")
        yield f"{shown(mark)} is taken as a class; if it means no label, pass {_flag(mark)}"


def repeated_ids(table: Table, name: str) -> Iterator[str]:
    if table.find(name) and (count := table.stripped(name).duplicated().sum()):
        yield f"{count:,} row(s) of {table.path.name} repeat an earlier id; every row is kept"


def unseen_classes(table: Table, name: str, known: Sequence[str]) -> Iterator[str]:
    if table.find(name) and (found := unlabelled.unseen(table, name, known)).any():
        yield (
            f"{found.sum():,} row(s) of {table.path.name} have a class that train lacks, such as "
            f"{shown(table[name].iloc[found.argmax()])}: they are left out of that file's score"
        )


def placeholders(sample: SampleCells, classes: Sequence[str]) -> Iterator[str]:
    if len(sample.values) == 1 and not sample.are_labels(classes):
        flags = len(classes) == 2 and list(classes) != ["0", "1"]
        fix = "; --submit probability writes 0 and 1" if flags else ""
        yield f"the sample's {shown(sample.values[0])} is no label: train's labels are written{fix}"
