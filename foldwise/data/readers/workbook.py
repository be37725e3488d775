"""The longest visible sheet of an Excel workbook, as the rows of text that it shows."""

import warnings
from collections.abc import Collection
from datetime import datetime, time
from pathlib import Path
from typing import Any

from foldwise.core.errors import FoldwiseError
from foldwise.data.readers.header import HEAD, Grid, first_row
from foldwise.data.readers.opening import opened
from foldwise.data.readers.table import shown


def grid(path: Path, expected: Collection[str]) -> Grid:
    from openpyxl import load_workbook

    with opened(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are about styles
        try:
            book = load_workbook(file, read_only=True, data_only=True)
            sheets = {s.title: _rows(s) for s in book.worksheets if s.sheet_state == "visible"}
            title = max(sheets, key=lambda title: sum(map(any, sheets[title])))
        except (KeyError, OSError, SyntaxError, ValueError) as error:
            raise FoldwiseError(
                f"{path} is no readable workbook: save it again, or as CSV"
            ) from error
    rows, others = sheets[title], len(sheets) > 1
    width = max(map(len, rows), default=0)
    rows = [cells + [""] * (width - len(cells)) if any(cells) else [] for cells in rows]
    notes = (f"{path.name}: only its longest sheet, {shown(title)}, is read",) if others else ()
    records = ((row, row, cells) for row, cells in enumerate(rows, 1))
    return Grid(records, first_row(rows[:HEAD], expected), notes=notes)


def _rows(sheet: Any) -> list[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some writers state too few rows
    return [[unescape(_cell(value)) for value in row] for row in sheet.values]


def _cell(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else str(value)
