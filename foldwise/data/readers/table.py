"""Cells as typed, with the place that each came from, so that an error can point at it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.core.dataset import Index
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.data import limits

TOTALS = ("total", "totals", "grand total", "sum")
GROUPING = "[. \u00a0\u202f]"  # of thousands, beside a decimal comma
COMMA_NUMBER = r"[-+]?(?:\d{1,3}(?:" + GROUPING + r"\d{3})+|\d*),\d+(?:[eE][-+]?\d+)?"  # 1.234,5
POINT_NUMBER = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"  # 1,234 or 1,234.5
POINT_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+"


def folded(name: str) -> str:
    """Column names match whatever their case and spacing."""
    return " ".join(normalize("NFC", name).casefold().split())


def is_unnamed(name: str) -> bool:
    return name.startswith("Unnamed: ")


def shown(value: object) -> str:
    """A user's value for a message: on one line, and short."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def place(path: Path, row: int, line: int) -> str:
    """Rows count as in a spreadsheet; the line is added where cells with line breaks shift it."""
    return f"{path}, row {row}" + (f" (line {line})" if line != row else "")


def strings(values: Iterable[str]) -> pd.Series:
    return pd.Series(values, dtype="string[pyarrow]")


def flags(values: Any) -> NDArray[np.bool_]:
    return np.asarray(values, dtype=bool)


def among(cells: pd.Series | pd.Index, others: pd.Series | pd.Index) -> NDArray[np.bool_]:
    """`isin` for strings. That of pandas converts `others` one at a time."""
    own, known = (pa.array(values.astype("string[pyarrow]")) for values in (cells, others))
    return flags(pc.is_in(own, value_set=known).to_numpy(zero_copy_only=False))


def composed(cells: pd.Series) -> pd.Series:
    """Stripped, and with accents joined to their letters: macOS stores them apart."""
    codes, distinct = pd.factorize(cells.str.strip())
    return strings(strings([normalize("NFC", cell) for cell in distinct]).array.take(codes))


def _spellings(cells: pd.Series) -> list[NDArray[np.bool_]]:
    """Which cells could be numbers with a decimal comma, and which with commas for grouping."""
    found, some = np.zeros((2, len(cells)), bool), flags(cells.str.contains(",", regex=False))
    for row, form in enumerate((COMMA_NUMBER, POINT_NUMBER) if some.any() else ()):
        found[row, some] = flags(cells[some].str.fullmatch(form))
    return list(found)


def decimal_mark(cells: pd.Series) -> str | None:
    """The decimal mark that some stripped cells prove, if they prove one."""
    comma, point = _spellings(cells)
    if (comma & ~point).any():
        return ","
    return "." if (point & ~comma).any() else None


def with_points(cells: pd.Series, mark: str | None) -> pd.Series:
    """Numbers respelt with a decimal point and no grouping. Without a mark, 1,234 stays."""
    comma, point = _spellings(cells)
    comma, point = comma & (~point | (mark == ",")), point & (~comma | (mark == "."))
    if not (comma.any() or point.any()):
        return cells
    respelt = cells.str.replace(GROUPING, "", regex=True).str.replace(",", ".")
    return cells.mask(comma, respelt).mask(point, cells.str.replace(",", ""))


def to_numbers(cells: pd.Series) -> NDArray[np.float64]:
    """NaN where a cell is no number."""
    plain = cells.str.replace("−", "-")
    valid = flags(plain.str.fullmatch(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"))
    values = np.full(len(cells), np.nan)
    values[valid] = plain[valid].to_numpy(object).astype(np.float64)
    return values


@dataclass(frozen=True)
class Table:
    path: Path
    frame: pd.DataFrame  # strings, with a plain 0..n index
    places: Index  # (rows, 2): the row and the line in the file
    decimal: str | None = None
    notes: tuple[str, ...] = ()  # what was skipped while reading, for `add` to report
    files: NDArray[np.object_] | None = None  # each row's file, where `path` stands for several

    def __len__(self) -> int:
        return len(self.places)

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, name: str) -> str | None:
        """The file's own spelling of a column."""
        if name in self.frame.columns:
            return name
        for form in (folded, lambda name: re.sub("[ _]", "", folded(name))):
            if own := next((own for own in self.columns if form(own) == form(name)), None):
                return own
        return None

    def named(self, name: str) -> str:
        own = self.find(name)
        if own is None:
            hint = nearest(name, self.columns)
            raise FoldwiseError(f"{self.path}: the header row has no column {shown(name)}; {hint}")
        return own

    def __getitem__(self, name: str) -> pd.Series:
        return self.frame[self.named(name)]

    def stripped(self, name: str) -> pd.Series:
        return self[name].str.strip()

    def take(self, index: Index) -> "Table":
        frame = self.frame.iloc[index].reset_index(drop=True)
        files = None if self.files is None else self.files[index]
        return replace(self, frame=frame, places=self.places[index], files=files)

    def error(self, index: int, problem: str) -> FoldwiseError:
        path = self.path if self.files is None else self.files[index]
        return FoldwiseError(f"{place(path, *self.places[index])}: {problem}")

    def refuse(self, bad: Any, name: str, problem: str) -> None:
        """Raise at the first bad row, with its cell in column `name` and how many more are bad."""
        found = np.flatnonzero(flags(bad))
        if len(found):
            cell = self[name].iloc[found[0]]
            value = shown(cell) if cell.strip() else "empty"
            more = f" (and {len(found) - 1:,} more like it)" if len(found) > 1 else ""
            raise self.error(found[0], f"{self.named(name)} is {value}{more}, {problem}")

    def refuse_empty(self, name: str) -> None:
        if (self.stripped(name) == "").all():
            raise FoldwiseError(
                f"{self.path}: {self.named(name)} is empty in every row; fill it in"
            )

    def ids(self, name: str, unique: bool = True) -> pd.Series:
        ids = self.stripped(name)
        self.refuse(ids == "", name, "but every row needs an id: fill it in or delete the row")
        if len(self) and folded(ids.iloc[-1]) in TOTALS and self.frame.iloc[-1].eq("").any():
            raise self.error(len(self) - 1, "this looks like a row of totals: delete it")
        if unique and (repeats := flags(ids.duplicated())).any():
            first = self.places[flags(ids == ids.iloc[repeats.argmax()]).argmax(), 0]
            self.refuse(repeats, name, f"a duplicate of row {first}: give each row its own id")
        return ids

    def owners(self, name: str, ids: pd.Series, among: str) -> Index:
        """For each row, the position of its id in `ids`. `among` names those for a message."""
        owners = pd.Index(ids).get_indexer(self.ids(name, unique=False))
        self.refuse(owners < 0, name, f"which is not in {among}: check that both are complete")
        return owners

    def positions(self, name: str, ids: pd.Series, among: str) -> Index:
        """For each of `ids`, its one row in the table."""
        self.owners(name, ids, among)
        at = pd.Index(self.ids(name)).get_indexer(ids)
        if (at < 0).any():
            missing = shown(ids.iloc[at.argmin()])
            raise FoldwiseError(f"{self.path} has no row for id {missing}: add it")
        return at

    def numbers(self, name: str) -> NDArray[np.float64]:
        cells = self.stripped(name)
        mark = decimal_mark(cells) or self.decimal
        if mark is None:
            fix = "which is ambiguous: give the decimal mark with --decimal (key `data.decimal`)"
            self.refuse(cells.str.fullmatch(POINT_NUMBER), name, fix)
        elif mark == "," and cells.str.contains(",").any():
            fix = "which is ambiguous beside decimal commas: write it without the point"
            self.refuse(cells.str.fullmatch(POINT_THOUSANDS), name, fix)
        values = to_numbers(with_points(cells, mark))
        fix = "which is not a finite number: correct it or delete the row"
        self.refuse(~(np.abs(values) <= np.finfo(np.float32).max), name, fix)
        return values

    def integers(self, name: str) -> Index:
        values = self.numbers(name)
        bad = (values != np.round(values)) | (np.abs(values) > 2**53)
        self.refuse(bad, name, "which is not a whole number: correct it")
        return values.astype(np.int64)


def joined(tables: Sequence[Table]) -> Table:
    frame = pd.concat([table.frame for table in tables], ignore_index=True).fillna("")
    files = [table.files for table in tables if table.files is not None]
    return replace(
        tables[0],
        frame=frame,
        places=np.concatenate([table.places for table in tables]),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        files=np.concatenate(files) if files else None,
    )


def table_of(
    path: Path, header: Sequence[str], cells: Iterable[Iterable[str]], places: Any
) -> Table:
    """A table from its columns of cells, with the names and the cells' sizes checked."""
    names, seen = [name.strip() or f"Unnamed: {i}" for i, name in enumerate(header)], set[str]()
    for name in names:
        if folded(name) in seen:
            raise FoldwiseError(
                f"{path}: the header row has {shown(name)} twice; rename one of them"
            )
        seen.add(folded(name))
    frame = pd.DataFrame(dict(zip(names, map(strings, cells), strict=True)))
    table = Table(path, frame, np.asarray(places))
    for name in names:
        if frame[name].nbytes > limits.TEXT:
            fix = f"over the limit of {limits.TEXT:,} characters: shorten it"
            table.refuse(frame[name].str.len() > limits.TEXT, name, fix)
    return table
