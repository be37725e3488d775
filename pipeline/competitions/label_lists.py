"""Several labels in one cell. A form shows how with two of them: `a b`, `a|b` or `['a', 'b']`."""

import re
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np
import pandas as pd

from pipeline.competitions import labels
from pipeline.competitions.table import Table, shown, strings
from pipeline.errors import nearest
from pipeline.rows import Scores, Task


def bracketed(cell: str) -> bool:
    return cell[:1] + cell[-1:] == "[]"


def parse(cell: str, form: str) -> list[str]:
    """The labels in a stripped cell. A list in brackets is read whatever the form."""
    if bracketed(cell):
        found = re.findall(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)""", cell[1:-1])
        parts = list(map("".join, found))
    else:
        parts = cell.split(re.split("[ab]", form)[1].strip("'\" ") or None)
    return [part.strip() for part in parts if part.strip()]


def spell(marks: Scores, names: Sequence[str], form: str) -> list[str]:
    before, between, after = re.split("[ab]", form)
    if quote := before[1:]:  # a label that holds the form's quotation mark gets the other kind
        names = [repr(name) if quote in name else quote + name + quote for name in names]
        before, between, after = before[0], between.replace(quote, ""), after[-1]
    return [before + between.join(compress(names, row)) + after for row in (marks >= 0.5).tolist()]


def unspellable(names: Sequence[str], form: str) -> list[str]:
    """The labels that would not be read back from a cell."""
    return [
        n for n in names if parse(spell(np.ones((1, 1), np.float32), [n], form)[0], form) != [n]
    ]


def targets(table: Table, name: str, form: str, task: Task) -> Scores:
    codes, distinct = pd.factorize(table.stripped(name))
    lists = [parse(cell, form) for cell in distinct]
    owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    parts = list(chain.from_iterable(lists))
    numbers = labels.class_numbers(strings(parts), task.labels)
    if (numbers < 0).any():
        part = parts[numbers.argmin()]
        hint = nearest(part, task.labels) if task.width <= 20 else "correct it"
        fix = f"with the unknown label {shown(part)} (not in --labels, key `data.labels`); {hint}"
        table.refuse(codes == owners[numbers.argmin()], name, fix)
    labels.check_size(len(table), task)
    marks = np.zeros((len(lists), task.width), np.float32)
    marks[owners, numbers] = 1
    return marks[codes]
