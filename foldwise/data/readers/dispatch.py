"""Any table as strings: delimited text, a workbook, JSON, Parquet, shards or a folder of texts."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from foldwise.data.readers import delimited, nested, text_folders, workbook
from foldwise.data.readers.header import Body
from foldwise.data.readers.opening import is_litter, opened, stem_and_form
from foldwise.data.readers.table import Table, folded, joined, shown, table_of

CHUNK = 20_000  # rows
JSON, PARQUET, EXCEL = (".jsonl", ".ndjson", ".json"), (".parquet", ".pq"), (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".ods")
DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".conll", ".iob", ".iob2", ".bio")
FORMS = (*DELIMITED, *JSON, *PARQUET, *EXCEL, *OTHER_WORKBOOKS)


def _parquet_records(path: Path) -> Iterator[dict[str, Any]]:
    with opened(path) as file:
        for batch in pq.ParquetFile(file).iter_batches(CHUNK):
            yield from batch.to_pylist()


def _grid_tables(path: Path, body: Body) -> Iterator[Table]:
    records = iter(body)
    chunk = list(islice(records, CHUNK))
    while chunk:
        rows, lines, cells = zip(*chunk, strict=True)
        table = table_of(path, body.names, zip(*cells, strict=True), np.column_stack([rows, lines]))
        chunk = list(islice(records, CHUNK))
        yield table if chunk else replace(table, notes=body.notes)


def _file(path: Path, data: Data, expected: Collection[str], header_row: bool) -> Iterator[Table]:
    form = stem_and_form(path)[1]
    if path.is_dir():
        return text_folders.tables(path, data, CHUNK)
    if form in OTHER_WORKBOOKS:
        raise FoldwiseError(
            f"{path} is a workbook of another kind: save it as .xlsx or as CSV UTF-8"
        )
    if form in JSON:
        return nested.tables(path, nested.json_records(path, data, expected), data, CHUNK)
    if form in PARQUET:
        return nested.tables(path, enumerate(_parquet_records(path), 1), data, CHUNK)
    grid = workbook.grid(path, expected) if form in EXCEL else delimited.grid(path, data, expected)
    return _grid_tables(path, Body(path, grid, data, expected, header_row))


def shards_of(path: Path) -> list[Path]:
    """The files that a name with `*` in it stands for, in order; for another name, none."""
    if "*" not in path.name or path.exists():
        return []
    found = (shard for shard in path.parent.glob(path.name) if not is_litter(shard.name))
    return sorted(found, key=lambda shard: (len(shard.name), shard.name))


def _shards(path: Path, data: Data, expected: Collection[str], header_row: bool) -> Iterator[Table]:
    shards, first = shards_of(path), None
    for shard in shards:
        for table in _file(shard, data, expected, header_row):
            first = first or table
            own = {folded(name): name for name in first.columns}
            odd = own.keys() ^ {*map(folded, table.columns)}
            if odd and stem_and_form(shard)[1] not in JSON:  # there, a key may be left out
                raise FoldwiseError(
                    f"{shard} and {shards[0].name} differ in the column {shown(min(odd))}: "
                    "give all shards the same header row"
                )
            frame = table.frame.rename(columns={n: own.get(folded(n), n) for n in table.columns})
            yield replace(table, path=path, frame=frame, files=np.full(len(table), shard))


def chunks(
    path: Path, data: Data, expected: Collection[str] = (), header_row: bool = True
) -> Iterator[Table]:
    """`expected` column names help to find the header under a title.

    Without a `header_row` they name the columns if there are as many, or else "1", "2"... do.
    """
    count = 0
    for table in (_shards if shards_of(path) else _file)(path, data, expected, header_row):
        count += len(table)
        if count > limits.ROWS:
            raise FoldwiseError(
                f"{path} is over the limit of {limits.ROWS:,} rows: use a part of it"
            )
        yield replace(table, decimal=data.decimal)
    if not count:
        raise FoldwiseError(f"{path} has no rows under a header: check that it is the whole file")


def read_table(
    path: Path, data: Data, expected: Collection[str] = (), header_row: bool = True
) -> Table:
    return joined(list(chunks(path, data, expected, header_row)))


def new_rows_at(path: Path, data: Data) -> Path:
    """A folder stands for the test set inside it, or else for its own `.txt` files."""
    if not (path.is_dir() and data.test):
        return path
    inside = (path / data.test, path / Path(data.test).name)
    return next((found for found in inside if found.exists() or shards_of(found)), path)
