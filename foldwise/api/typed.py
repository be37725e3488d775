"""Ids, labels and answers are strings in files. In a DataFrame they get the type that they spell.

Unlike `pandas.read_csv`, this loses nothing: `007` and `NA` stay strings.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.task import Task
from foldwise.data.layouts.base import Layout
from foldwise.data.layouts.fnc import BODY_ID, HEADLINE
from foldwise.data.layouts.propaganda import COLUMNS
from foldwise.data.readers.table import folded

SWITCHES = {"True": True, "False": False}


def typed(cells: Iterable[str]) -> list[Any]:
    """Integers, booleans or floats if every cell is one as Python writes it, or else strings."""
    strings = list(cells)
    for convert in (int, SWITCHES.__getitem__, float):
        with suppress(KeyError, ValueError):
            values = list(map(convert, strings))
            spelt = (str(v) in (s, f"{s}.0") for v, s in zip(values, strings, strict=True))
            if all(spelt) and len({*values}) == len({*strings}) and not pd.isna(values).any():
                return values
    return strings


def typed_labels(task: Task) -> dict[str, Any]:
    """From all the labels, so that a label's type does not depend on which rows are asked about."""
    return dict(zip(task.labels, typed(task.labels), strict=True))


def submission_frame(path: Path, layout: Layout) -> pd.DataFrame:
    data, task = layout.data, layout.task
    names = None
    if data.layout == "propaganda" or not data.header_row:
        names = list(getattr(layout, "header", COLUMNS))
    separator = "\t" if data.layout == "propaganda" or path.suffix == ".tsv" else ","
    frame = pd.read_csv(
        path, sep=separator, names=names, dtype=str, na_filter=False, skip_blank_lines=False
    )
    texts, labels = {*map(folded, data.text), folded(HEADLINE)}, typed_labels(task)
    inputs = {*map(folded, [*data.side, data.id or "id", BODY_ID])}
    answers = data.answers or [name for name in frame if folded(name) not in inputs | texts]
    # One cell that lists labels, spans or words may happen to hold a single number.
    listed = len(answers) == 1 and (task.per_character or data.label_list or data.format)
    for name, cells in list(frame.items()):
        if folded(name) in texts or (listed and name in answers):
            continue
        if name not in answers:
            frame[name] = typed(cells)
        elif task.has_classes and labels.keys() >= {*cells.unique()}:
            frame[name] = [labels[cell] for cell in cells.tolist()]
        else:
            frame[name] = _numbers(cells)
    return frame


def _numbers(cells: pd.Series) -> pd.Series:
    for kind in ("int64", "float64"):
        with suppress(ValueError):
            return cells.astype(kind)
    return cells
