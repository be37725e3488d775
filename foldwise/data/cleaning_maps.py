"""Reading the workspace's contraction and misspelling tables."""

import re
from pathlib import Path

from foldwise.cleaning.maps import CONTRACTION, WORD, Maps, entry_for
from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.core.template import own_or_template
from foldwise.data.readers import delimited
from foldwise.data.readers.header import Body, Record
from foldwise.data.readers.table import folded, place, shown

FILES = ("features/contractions.csv", "features/misspellings.csv")
COLUMNS = ("before", "after")
_DEFAULTS = Data(task="binary")  # the reader looks only at the keys that describe a file


def read_maps() -> Maps:
    """The workspace's tables, or the template's where it has none."""
    contractions, misspellings = map(own_or_template, FILES)
    return Maps(
        _read_map(contractions, CONTRACTION, "letters and digits, with apostrophes only inside it"),
        _read_map(misspellings, WORD, "letters and digits only"),
    )


def _read_map(path: Path, word: str, allowed: str) -> dict[str, str]:
    replacements: dict[str, str] = {}
    rows: dict[str, int] = {}
    for row, line, (before, after) in _records(path):
        entry, where = entry_for(before), place(path, row, line)
        if not re.fullmatch(word, entry):
            raise FoldwiseError(
                f"{where}: {shown(before)} can never match: `before` is one word of {allowed}"
            )
        if not after:
            raise FoldwiseError(
                f"{where}: {shown(before)} has nothing under `after`: fill it in, or delete the row"
            )
        # A replacement takes the case of the word in the text, so "Teh,The" means "teh,the".
        if before[0].isupper() and after[1:] == after[1:].lower():
            after = after.lower()
        if replacements.setdefault(entry, after) != after:
            raise FoldwiseError(
                f"{where}: {shown(before)} becomes {shown(after)} here and "
                f"{shown(replacements[entry])} in row {rows[entry]}: delete one of the two rows"
            )
        rows.setdefault(entry, row)
    return replacements


def _records(path: Path) -> list[Record]:
    """Each row's `before` and `after`. Other columns are the user's own, for notes."""
    try:
        grid = delimited.grid(path, _DEFAULTS, COLUMNS)
        body = Body(path, grid, _DEFAULTS, COLUMNS, header_row=True)
        records = list(body)
    except FoldwiseError as error:
        if "(key `data." not in str(error):
            raise
        raise FoldwiseError(
            f"{error}. Flags and keys apply only to a competition's files, so correct this table "
            "and save it as CSV UTF-8"
        ) from error
    names = [folded(name) for name in body.names]
    if any(names.count(column) != 1 for column in COLUMNS):
        raise FoldwiseError(
            f"{path}: the header row is {shown(','.join(body.names))}, and must name the columns "
            "`before` and `after`, once each"
        )
    wanted = [names.index(column) for column in COLUMNS]
    return [
        (row, line, [" ".join(cells[at].split()) for at in wanted]) for row, line, cells in records
    ]
