"""What `add` asks or tells about training and held-out rows that it cannot use as they are."""

import shlex
from collections.abc import Iterator, Sequence

from pipeline.competitions import unlabelled
from pipeline.competitions.sample_cells import SampleCells
from pipeline.competitions.table import Table, shown


def marks(table: Table, name: str) -> Iterator[str]:
    """Ask about a class that looks like a mark for "no label", and note one that is kept."""
    cells = table.stripped(name)
    counts = cells[cells != ""].value_counts()
    for mark in unlabelled.possible_marks(counts):
        flag = f"--unlabelled={shlex.quote(mark)}"
        if unlabelled.is_suspect(mark, counts):
            fix = (
                f"which may mean that the row has no label: pass {flag} to leave such rows out, "
                "or if it is a class, list all the classes with --labels"
            )
            table.refuse(cells == mark, name, fix)
        yield f"{shown(mark)} is taken as a class; if it means no label, pass {flag}"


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
        fix = "; --submit probability writes 0 and 1" if len(classes) == 2 else ""
        yield f"the sample's {shown(sample.values[0])} is no label: train's labels are written{fix}"
