"""Rows of cells, from delimited text or a workbook, as a header and the rows under it.

The first row is the header unless its shape rules that out. A title leaves columns of the table
without a name, and a row of data holds a sentence beside a value like those below it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.readers.opening import is_named
from foldwise.data.readers.table import folded, place, shown

HEAD = 100  # rows that show a table's shape
TITLE = 10  # the most rows above a header that are searched for known names
TARGET_NAME = re.compile(r"(target|label|class|category|y|answer|score|rating|sentiment)s?")
USUAL_NAMES = {"id", "qid", "text", "label", "target", "prediction"}
NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")

Record = tuple[int, int, list[str]]  # row, line, cells


@dataclass(frozen=True)
class Grid:
    records: Iterator[Record]  # all of them, blank ones included
    above: int  # how many lie above the table
    advice: str = "name every column"  # for a row of another width
    notes: tuple[str, ...] = ()


def _filled(cells: Sequence[str]) -> set[int]:
    return {i for i, cell in enumerate(cells) if cell.strip()}


def _has_all(cells: Sequence[str], expected: Collection[str]) -> bool:
    return bool(expected) and {*map(folded, expected)} <= {*map(folded, cells)}


def names_columns(cells: Sequence[str], expected: Collection[str]) -> bool:
    return bool({*map(folded, cells)} & USUAL_NAMES) or _has_all(cells, expected)


def _has_sentence(cells: Sequence[str]) -> bool:
    return any(len(cell.split()) >= 4 for cell in cells)


def first_row(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """Where the table starts, below any title."""
    filled = {i: used for i, cells in enumerate(rows) if (used := _filled(cells))}
    if not filled:
        return 0
    top = min(filled)
    if not names_columns(rows[top], expected):
        # A title can be as wide as a narrow table. Then the names have to tell: those that are
        # expected, or usual ones below a blank row.
        for i in (i for i in filled if top < i <= TITLE and not _recurs(rows[i:])):
            apart = i - 1 not in filled and i + 1 in filled
            if _has_all(rows[i], expected) or (apart and names_columns(rows[i], ())):
                return i
    elif len(filled[top]) > 1:
        return top
    counts = Counter(chain.from_iterable(filled.values()))
    usual = {column for column, count in counts.items() if count > len(filled) / 2}
    # pandas and R leave the name of their first column, the row numbers, blank.
    full = next((i for i, used in filled.items() if usual - {0} <= used), top)
    # Directly above a text lies a header that lacks a name, or one column with unquoted commas.
    above_text = full == top + 1 and _has_sentence(rows[full])
    return top if above_text and not names_columns(rows[full], expected) else full


def _recurs(rows: Sequence[Sequence[str]]) -> bool:
    """Whether a cell of the first row comes again in its column, as labels do and names do not."""
    first, *below = rows
    others = (cells for cells in below if cells != first)
    return any(a == b and a.strip() for cells in others for a, b in zip(first, cells, strict=False))


def is_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row holds a sentence, and beside it a number or a label like those below it."""
    whole = [cells for cells in below if len(cells) == len(first) and cells != first]
    numbers = [
        bool(NUMBER.fullmatch(cell.strip()))
        for cell, *column in zip(first, *whole, strict=True)
        if (values := {*map(str.strip, column)} - {""}) and all(map(NUMBER.fullmatch, values))
    ]
    alike = all(numbers) if numbers else _recurs([first, *whole])
    return alike and _has_sentence(first)


def _takes_columns(path: Path, data: Data) -> bool:
    """A sample submission has columns of its own."""
    return bool(data.columns) and not (data.sample and is_named(path, data.sample))


def given_names(path: Path, width: int, data: Data) -> list[str]:
    """`data.columns`, without the targets if the file is too narrow to have them."""
    targets = {*map(folded, data.target)} or {
        *filter(TARGET_NAME.fullmatch, map(folded, data.columns))
    }
    for names in (list(data.columns), [n for n in data.columns if folded(n) not in targets]):
        if len(names) == width:
            return names
    raise FoldwiseError(
        f"{path} has {width} columns, and --columns (key `data.columns`) names "
        f"{len(data.columns)}: name every column of the training file, and with --target those "
        "that a test file lacks"
    )


def _names(
    path: Path, head: list[Record], data: Data, expected: Collection[str], header_row: bool
) -> list[str] | None:
    """The column names, or None if the first record holds them."""
    first, *below = (cells for *_, cells in head)
    if not header_row:
        numbered = [str(i + 1) for i in range(len(first))]
        return list(expected) if len(expected) == len(first) else numbered
    names = {*map(folded, first)} - {""}
    if _takes_columns(path, data):
        return (
            None if names <= {*map(folded, data.columns)} else given_names(path, len(first), data)
        )
    if not names & {*map(folded, expected)} and is_data(first, below):
        raise FoldwiseError(
            f"{path} has no header row: row {head[0][0]}, {shown(', '.join(first))}, is data; "
            "name the columns in order with --columns NAME... (key `data.columns`)"
        )
    return None


class Body:
    """The rows under the header that are not blank, each as wide as the header."""

    def __init__(
        self, path: Path, grid: Grid, data: Data, expected: Collection[str], header_row: bool
    ) -> None:
        self.path, self.grid, self.repeats = path, grid, list[int]()
        headless = not header_row or _takes_columns(path, data)
        above = islice(grid.records, 0 if headless else grid.above)
        self.title = [row for row, _, cells in above if _filled(cells)]
        first = next((record for record in grid.records if _filled(record[2])), None)
        self.head = [first, *islice(grid.records, HEAD)] if first else []
        names = _names(path, self.head, data, expected, header_row) if first else []
        self.names = self.head.pop(0)[2] if names is None else names

    def __iter__(self) -> Iterator[Record]:
        width, header = len(self.names), [folded(name) for name in self.names]
        longest = max(map(len, self.names), default=0) + 10
        for row, line, cells in chain(self.head, self.grid.records):
            # In a file of one column, "" is an empty text and not a blank row.
            if not (any(map(str.strip, cells)) or len(cells) == width == 1):
                continue
            if len(cells) != width:
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise self._ragged(row, line, cells)
                del cells[width:]
            # Files that were joined end to end repeat the header, and its byte order mark. In a
            # file of one column, such a row may be a text that needs an answer.
            short = width > 1 and max(map(len, cells)) < longest
            if short and [folded(cell).strip('\ufeff"') for cell in cells] == header:
                self.repeats.append(row)
            else:
                yield row, line, cells

    def _ragged(self, row: int, line: int, cells: list[str]) -> FoldwiseError:
        fix = f"complete or delete the row, and {self.grid.advice}"
        if any("\r" in cell.replace("\r\n", "") for cell in cells) and len(cells) > len(self.names):
            fix = f"if its carriage return ends a row, end all rows alike; otherwise {fix}"
        return FoldwiseError(
            f"{place(self.path, row, line)}: {len(cells)} cells where the header has "
            f"{len(self.names)}, starting {shown(cells[0])}; {fix}"
        )

    @property
    def notes(self) -> tuple[str, ...]:
        skipped = {"above the header": self.title, "as a repeat of the header": self.repeats}
        return self.grid.notes + tuple(
            f"{self.path.name}: skipped row {rows[0]}"
            + (f" and {len(rows) - 1:,} more" if len(rows) > 1 else "")
            + f" {why}"
            for why, rows in skipped.items()
            if rows
        )
