"""Several labels in one cell. A form shows how with two of them: `a b`, `a|b` or `['a', 'b']`.

A form with 0 and 1 in their place, such as `[0, 1]`, is multi-hot: a flag for every label.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress

import numpy as np
import pandas as pd

from foldwise.core.dataset import Answers, Dataset, Index, Predictions
from foldwise.core.errors import nearest
from foldwise.data.formats import labels
from foldwise.data.formats.base import Columns, RowFormat
from foldwise.data.formats.labels import bracketed
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table, shown, strings


def is_multi_hot(form: str) -> bool:
    return "0" in form


def parse(cell: str, form: str) -> list[str]:
    """The labels in a stripped cell. A list in brackets is read whatever the form."""
    if is_multi_hot(form):
        return re.findall(r"[^\s,;|\[\]()]+", cell)
    if bracketed(cell):
        found = re.findall(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)""", cell[1:-1])
        parts = list(map("".join, found))
    else:
        parts = cell.split(re.split("[ab]", form)[1].strip("'\" ") or None)
    return [part.strip() for part in parts if part.strip()]


def spell(present: Predictions, names: Sequence[str], form: str) -> list[str]:
    before, between, after = re.split("[ab01]", form)
    if is_multi_hot(form):
        return [before + between.join(row) + after for row in np.where(present >= 0.5, "1", "0")]
    if quote := before[1:]:  # a label that holds the form's quotation mark gets the other kind
        names = [repr(name) if quote in name else quote + name + quote for name in names]
        before, between, after = before[0], between.replace(quote, ""), after[-1]
    return [
        before + between.join(compress(names, row)) + after for row in (present >= 0.5).tolist()
    ]


def unspellable(names: Sequence[str], form: str) -> list[str]:
    """The labels that would not be read back from a cell."""
    if is_multi_hot(form):
        return []
    return [
        n for n in names if parse(spell(np.ones((1, 1), np.float32), [n], form)[0], form) != [n]
    ]


def flags_in(parts: Sequence[str]) -> Index:
    """1, 0, or -1 for a part that is neither. NumPy prints 1.0 as `1.`"""
    return labels.yes_or_no(strings([part.removesuffix(".") for part in parts]))


class LabelList(RowFormat):
    tasks = ("multilabel",)

    def is_chosen(self) -> bool:
        return bool(self.data.label_list) and len(self.names) == 1

    @property
    def form(self) -> str:
        return str(self.data.label_list)

    @property
    def description(self) -> str:
        return f"labels listed like {self.form}"

    def targets(self, table: Table) -> Predictions:
        name, form, task = self.names[0], self.form, self.task
        codes, distinct = pd.factorize(table.stripped(name))
        lists = [parse(cell, form) for cell in distinct]
        owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        parts = list(chain.from_iterable(lists))
        labels.check_size(len(table), task)
        if is_multi_hot(form):
            flags = flags_in(parts)
            bad = np.array([len(row) != task.width for row in lists])
            bad[owners[flags < 0]] = True
            table.refuse(bad[codes], name, f"but it needs a 0 or 1 for each of {task.width} labels")
            return flags.reshape(-1, task.width).astype(np.float32)[codes]
        numbers = labels.class_numbers(strings(parts), task.labels)
        if (numbers < 0).any():
            part = parts[numbers.argmin()]
            hint = nearest(part, task.labels) if task.width <= 20 else "correct it"
            fix = f"with the unknown label {shown(part)} (not in --labels, key `data.labels`)"
            table.refuse(codes == owners[numbers.argmin()], name, f"{fix}; {hint}")
        present = np.zeros((len(lists), task.width), np.float32)
        present[owners, numbers] = 1
        return present[codes]

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        return [spell(np.asarray(answers), self.task.labels, self.form)]

    def problems(self) -> Iterator[str]:
        for label in unspellable(self.task.labels, self.form):
            yield (
                f"a list like {self.form} cannot hold the label {shown(label)}: "
                "rename it, or choose another --label-list (key `data.label_list`)"
            )
        yield from labels.too_coarse(self.metric)
