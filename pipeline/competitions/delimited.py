"""Comma-, semicolon- and tab-separated files: where the table starts, and its records."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pipeline.competitions import limits
from pipeline.competitions.table import folded, place, shown
from pipeline.errors import UserError
from pipeline.settings.competition import Data

Record = tuple[int, int, list[str]]  # row, line, cells
USUAL_NAME = re.compile(r"(\w+_)?(id|text|label|target)|qid|prediction")
NO_QUOTES = "if quotation marks are plain text here, pass --no-quotes (key `data.quotes: false`)"


@dataclass(frozen=True)
class Shape:
    delimiter: str
    header: int  # records above the header
    fit: tuple[bool, bool, float, int]  # the delimiter with the highest fit is the file's
    padded: bool  # a space follows every delimiter


def _reader(lines: Iterable[str], delimiter: str, data: Data, **options: Any) -> Any:
    csv.field_size_limit(limits.TEXT)
    options["quoting"] = csv.QUOTE_NONE if data.quotes is False else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=delimiter, **options)


def _shape(head: list[str], delimiter: str, data: Data, expected: Collection[str]) -> Shape:
    """The header is the first record that names known columns, or else that fills the width."""
    try:
        records = list(islice(_reader(head, delimiter, data), 100))
    except csv.Error:  # reported with its row when the file is read
        records = [line.split(delimiter) for line in head[:1]]
    filled = {i: [folded(c) for c in cells if c.strip()] for i, cells in enumerate(records)}
    filled = {i: names for i, names in filled.items() if names}
    if not filled:
        return Shape(delimiter, 0, (False, False, 0, 0), False)
    widths = Counter(len(records[i]) for i in filled)
    width = max(widths, key=lambda w: (widths[w], w))
    used = {j for i in filled for j, cell in enumerate(records[i][:width]) if cell.strip()}
    # One name may be blank: pandas and R write their row numbers that way.
    least = max(len(used) - 1, min(len(used), 2))
    wide = (i for i in filled if len(records[i]) >= width)
    full = [i for i in wide if len(filled[i]) + (not records[i][0].strip()) >= least]
    wanted = {folded(name) for name in expected}
    named = [i for i in filled if wanted and wanted <= set(filled[i])]
    usual = [
        i
        for i in list(filled)[:10]
        if any(map(USUAL_NAME.fullmatch, filled[i]))
        and (len(filled[i]) > 1 or width == 1)
        and all(len(name) < 40 and not name[0].isdigit() for name in filled[i])
    ]
    header = next(chain(named, usual, full, filled))
    body = [records[i] for i in filled if i >= header]
    fitting = sum(len(cells) == len(body[0]) for cells in body) / len(filled)
    # Some writers pad only the cells that need no quotes.
    unquoted = [c for cells in body for c in cells[1:] if c and not set(c) & {delimiter, *'"\r\n'}]
    padded = len(unquoted) >= len(body[0]) and all(cell.startswith(" ") for cell in unquoted)
    fit = (bool(named or usual), len(body[0]) > 1 and fitting > 0.3, fitting, -header)
    return Shape(delimiter, header, fit, padded)


def _file_shape(path: Path, head: list[str], data: Data, expected: Collection[str]) -> Shape:
    shapes = [_shape(head, delimiter, data, expected) for delimiter in data.delimiter or ",\t;|"]
    best, *others = sorted(shapes, key=lambda shape: shape.fit, reverse=True)
    if others and best.fit[1] and others[0].fit == best.fit:
        raise UserError(
            f"{path}, row {best.header + 1}: both {best.delimiter!r} and {others[0].delimiter!r} "
            "could separate the cells; say which with --delimiter (key `data.delimiter`)"
        )
    if not best.fit[1] and not data.delimiter and ".tsv" in path.name.lower():
        return shapes[1]  # one column: its commas are text
    return best


def _quoting(head: list[str], shape: Shape, data: Data) -> tuple[Data, str | None]:
    """How this file quotes, and the backslash if it writes a quotation mark as \\"."""

    def stray(escape: str | None) -> bool:
        try:
            list(_reader(head, shape.delimiter, data, strict=True, escapechar=escape))
        except csv.Error as error:
            return "expected after" in str(error)
        return False

    # `quotes: false` is for all files, and a sample submission may quote although they do not.
    if data.quotes is False and head and re.fullmatch(r'("\w+"\W?)+\s*', head[0]):
        data = replace(data, quotes=None)
    escaped = any('\\"' in line for line in head) and stray(None) and not stray("\\")
    return data, "\\" if escaped else None


def records(
    path: Path, lines: Iterator[str], data: Data, expected: Collection[str]
) -> Iterator[Record]:
    """The header, then every row that is not blank, each as wide as the header."""
    head = list(islice(lines, 1000))
    shape = _file_shape(path, head, data, expected)
    data, escape = _quoting(head, shape, data)
    options = {"strict": True, "skipinitialspace": shape.padded, "escapechar": escape}
    every: Iterator[str] = chain(head, lines)
    if escape:  # `csv` would drop a backslash that escapes nothing, as in C:\temp
        every = (re.sub(r'\\([\\"])?', lambda m: m[0] if m[1] else 2 * m[0], one) for one in every)
    reader = _reader(every, shape.delimiter, data, **options)
    row = end = width = 0
    try:
        for row, cells in enumerate(reader, 1):
            line, end = end + 1, reader.line_num
            # In a file of one column, "" is an empty text and not a blank row.
            if row <= shape.header or not (any(map(str.strip, cells)) or len(cells) == width == 1):
                continue
            width = width or len(cells)
            if len(cells) != width:
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise UserError(
                        f"{place(path, row, line)}: {len(cells)} cells where the header has "
                        f"{width}, starting {shown(cells[0])}; complete or delete the row, and "
                        f"put quotes around a text that holds {shape.delimiter!r}"
                    )
                del cells[width:]
            if end > line and shape.delimiter == "\t" and data.quotes is None:
                _refuse_swallowed_rows(place(path, row, line), cells)
            yield row, line, cells
    except csv.Error as error:
        problem = f"a quotation mark is unclosed or stray ({error}); correct it, or {NO_QUOTES}"
        if "field limit" in str(error):
            problem = f"a cell is over the limit of {limits.TEXT:,} characters; shorten it"
        raise UserError(f"{place(path, row + 1, end + 1)}: {problem}") from error


def _refuse_swallowed_rows(where: str, cells: list[str]) -> None:
    """Many TSV files quote nothing, so two quotation marks in texts can enclose whole rows."""
    tabs = {line.count("\t") for line in "\t".join(cells).split("\n")}
    if len(cells) > 1 and tabs == {len(cells) - 1}:
        raise UserError(
            f"{where}: a quoted cell holds what look like whole rows; {NO_QUOTES}, or else --quotes"
        )
