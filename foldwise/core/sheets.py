"""CSV files that people open in a spreadsheet. Submissions are not written here."""

import csv
from pathlib import Path

import pandas as pd

from foldwise.core.files import replacing

FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def _as_text(cell: object) -> object:
    risky = isinstance(cell, str) and (
        cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(FORMULA)
    )
    return f"'{cell}" if risky else cell


def write_sheet(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` so that no cell becomes a formula: an apostrophe goes before any that could."""
    safe = frame.astype(object).map(_as_text).rename(columns=_as_text)
    with replacing(path) as draft:
        # Quotes keep a text in one cell where `;` is the separator; the BOM tells Excel of UTF-8.
        safe.to_csv(draft, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)
