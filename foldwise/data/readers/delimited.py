"""Comma-, semicolon- and tab-separated files: their delimiter, their quoting and their records."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from foldwise.data.readers.header import HEAD, Grid, Record, first_row, names_columns
from foldwise.data.readers.opening import encoding_of, text_lines
from foldwise.data.readers.table import place

HIDDEN_RETURN = "\ud800"  # `csv` ends a row at any carriage return; no decoded text has this
ENTITY_TAG = re.compile(r"O|([BIESLU])(-\S+)?")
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
    try:
        records = list(islice(_reader(head, delimiter, data), HEAD))
    except csv.Error:  # reported with its row when the file is read
        records = [line.split(delimiter) for line in head[:1]]
    filled = [i for i, cells in enumerate(records) if any(map(str.strip, cells))]
    if not filled:
        return Shape(delimiter, 0, (False, False, 0, 0), False)
    header = first_row(records, expected)
    body = [records[i] for i in filled if i >= header]
    fitting = sum(len(cells) == len(body[0]) for cells in body) / len(filled)
    # Some writers pad only the cells that need no quotes.
    unquoted = [c for cells in body for c in cells[1:] if c and not set(c) & {delimiter, *'"\r\n'}]
    padded = len(unquoted) >= len(body[0]) and all(cell.startswith(" ") for cell in unquoted)
    known = names_columns(body[0], expected)
    fit = (known, len(body[0]) > 1 and fitting > 0.3, fitting, -header)
    return Shape(delimiter, header, fit, padded)


def _file_shape(path: Path, head: list[str], data: Data, expected: Collection[str]) -> Shape:
    shapes = [_shape(head, delimiter, data, expected) for delimiter in data.delimiter or ",\t;|"]
    best, *others = sorted(shapes, key=lambda shape: shape.fit, reverse=True)
    if others and best.fit[1] and others[0].fit == best.fit:
        raise FoldwiseError(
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


def _whole_lines(lines: Iterator[str]) -> Iterator[str]:
    """A lone carriage return ends a row only in a file whose first row ends with one.

    Elsewhere it is part of a text, which pandas and other writers leave unquoted.
    """
    first = next(lines, "")
    yield first
    if first.endswith("\r"):
        yield from lines
        return
    pieces: list[str] = []
    for line in lines:
        if line.endswith("\r") and (pieces or line != "\r"):
            pieces.append(line)
        elif pieces:
            yield _hide_returns("".join([*pieces, line]))
            pieces = []
        else:
            yield line
    if pieces:
        yield _hide_returns("".join(pieces))


def _hide_returns(line: str) -> str:
    text = line.rstrip("\r\n")
    return text.replace("\r", HIDDEN_RETURN) + line[len(text) :]


def _refuse_tagged_tokens(path: Path, head: list[str]) -> None:
    lines = [line.split() for line in head if line.strip() and not line.startswith("# ")]
    tagged = [len(words) > 1 and ENTITY_TAG.fullmatch(words[-1]) for words in lines]
    if len(lines) < len(head) and any(tag and tag[1] for tag in tagged) and all(tagged):
        raise FoldwiseError(
            f"{path} is in the CoNLL format, with a token and its tag on each line, which Foldwise "
            "does not read: make it a table with a row for each text and its spans as offsets"
        )


def grid(path: Path, data: Data, expected: Collection[str]) -> Grid:
    lines = _whole_lines(text_lines(path, encoding_of(path, data)))
    head = list(islice(lines, 1000))
    _refuse_tagged_tokens(path, head)
    if head and (told := re.fullmatch(r"sep=(.)[\r\n]+", head[0])):  # a line for Excel
        head[0], data = "\n", replace(data, delimiter=told[1])
    shape = _file_shape(path, head, data, expected)
    data, escape = _quoting(head, shape, data)
    options = {"strict": True, "skipinitialspace": shape.padded, "escapechar": escape}
    every: Iterator[str] = chain(head, lines)
    if escape:  # `csv` would drop a backslash that escapes nothing, as in C:\temp
        every = (re.sub(r'\\([\\"])?', lambda m: m[0] if m[1] else 2 * m[0], one) for one in every)
    reader = _reader(every, shape.delimiter, data, **options)
    records = _records(path, reader, shape.delimiter == "\t" and data.quotes is None)
    return Grid(records, shape.header, f"put quotes around a text that holds {shape.delimiter!r}")


def _records(path: Path, reader: Any, may_be_unquoted: bool) -> Iterator[Record]:
    row = end = 0
    try:
        for row, cells in enumerate(reader, 1):
            line, end = end + 1, reader.line_num
            if end > line and may_be_unquoted:
                _refuse_swallowed_rows(place(path, row, line), cells)
            yield row, line, [cell.replace(HIDDEN_RETURN, "\r") for cell in cells]
    except csv.Error as error:
        problem = f"a quotation mark is unclosed or stray ({error}); correct it, or {NO_QUOTES}"
        if "field limit" in str(error):
            problem = f"a cell is over the limit of {limits.TEXT:,} characters; shorten it"
        raise FoldwiseError(f"{place(path, row + 1, end + 1)}: {problem}") from error


def _refuse_swallowed_rows(where: str, cells: list[str]) -> None:
    """Many TSV files quote nothing, so two quotation marks in texts can enclose whole rows."""
    tabs = {line.count("\t") for line in "\t".join(cells).split("\n")}
    if len(cells) > 1 and tabs == {len(cells) - 1}:
        raise FoldwiseError(
            f"{where}: a quoted cell holds what look like whole rows; {NO_QUOTES}, or else --quotes"
        )
