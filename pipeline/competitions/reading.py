"""Any table file as strings: delimited text, JSON Lines or Parquet, compressed or not."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.competitions import delimited, limits
from pipeline.competitions.table import Table, folded, joined, shown, strings
from pipeline.errors import UserError
from pipeline.settings.competition import Data

CHUNK = 20_000  # rows
FORMS = (".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".pq")
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile)


def is_litter(name: str) -> bool:
    """What operating systems and editors leave beside a user's files."""
    return any(
        part != ".." and (part.startswith((".", "~$")) or part in ("__MACOSX", "Thumbs.db"))
        for part in PurePosixPath(name).parts
    )


def _open_zipped(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not is_litter(m.filename)]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise UserError(f"{path} must hold one table and have no password: unpack it")
        return archive.open(members[0])


OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
}


def stem_and_form(path: Path) -> tuple[str, str]:
    """`Train.csv.gz` is ("train", ".csv")."""
    name = Path(path.name.lower())
    if name.suffix in OPENERS:
        name = Path(name.stem)
        return name.stem, name.suffix or ".csv"
    return name.stem, name.suffix


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file; put it back, or correct the name")
    try:
        with OPENERS.get(path.suffix.lower(), Path.open)(path, "rb") as file:
            yield file
    except (*DAMAGE, pa.ArrowInvalid) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"{path} is damaged or cut short ({cause}): get it again") from error


def text_lines(path: Path, encoding: str, keep_bom: bool = False) -> Iterator[str]:
    """Lines with their own endings."""
    fix = "save the file as UTF-8, or name its encoding with --encoding (key `data.encoding`)"
    size = 0
    with opened(path) as file:
        try:
            sig = codecs.lookup(encoding).name == "utf-8" and not keep_bom
            text = io.TextIOWrapper(file, "utf-8-sig" if sig else encoding, newline="")
        except LookupError as error:
            raise UserError(f"unknown encoding {shown(encoding)}: try cp1252 or utf-16") from error
        try:
            longest = 20 * limits.TEXT
            while block := text.read(1 << 16) + text.readline(longest):
                if not size and "\0" in block.partition("\n")[0]:
                    raise UserError(f"{path}, line 1: this is not {encoding} text; {fix}")
                size += len(block)
                if size > limits.UNPACKED or len(block) >= longest:
                    raise UserError(f"{path} or one of its lines is over the size limit: split it")
                yield from io.StringIO(block, newline="")
        except UnicodeError as error:
            where = _undecodable(path, encoding)
            raise UserError(f"{path}, line {where}: this is not {encoding} text; {fix}") from error


def _undecodable(path: Path, encoding: str) -> int:
    """The line that the decoder failed on: it reads ahead, so its own error does not say."""
    decoder, number = codecs.getincrementaldecoder(encoding)(), 0
    with opened(path) as file:
        for line in file:
            number += 1
            try:
                decoder.decode(line)
            except UnicodeError:
                break
    return number


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    return "" if value is None else str(value)


def _delimited(path: Path, data: Data, expected: Collection[str]) -> Iterator[Table]:
    records = delimited.records(path, text_lines(path, data.encoding), data, expected)
    *_, header = next(records, (0, 0, []))
    while chunk := list(islice(records, CHUNK)):
        rows, lines, cells = zip(*chunk, strict=True)
        columns = [strings(column) for column in zip(*cells, strict=True)]
        yield _table(path, header, columns, np.column_stack([rows, lines]))


def _objects(path: Path, data: Data) -> Iterator[tuple[int, dict[str, Any]]]:
    """One JSON object a line, or one list of them. Numbers stay as typed."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    lines = text_lines(path, data.encoding)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        listed = line.lstrip().startswith("[")
        try:
            values = decode(line + "".join(lines)) if listed else [decode(line.rstrip())]
        except (json.JSONDecodeError, RecursionError) as error:
            number += getattr(error, "lineno", 1) - 1
            cause = getattr(error, "msg", "nested too deeply")
            raise UserError(
                f"{path}, row {number}: not JSON ({cause}); write one object on each line"
            ) from error
        for row, value in enumerate(values, number):
            if not isinstance(value, dict):
                raise UserError(f"{path}, row {row}: {shown(value)} is no JSON object; make it one")
            yield row, value


def _json(path: Path, data: Data, expected: Collection[str]) -> Iterator[Table]:
    objects, names = _objects(path, data), dict[str, None]()
    while chunk := list(islice(objects, CHUNK)):
        names.update({name: None for _, value in chunk for name in value})
        cells = [[_cell(value.get(name)) for _, value in chunk] for name in names]
        # Half an emoji, as in a tweet that was cut short, is valid JSON and not valid Unicode.
        columns = [strings([c.encode(errors="replace").decode() for c in cs]) for cs in cells]
        yield _table(path, list(names), columns, np.array([(row, row) for row, _ in chunk]))


def _parquet(path: Path, data: Data, expected: Collection[str]) -> Iterator[Table]:
    done = 0
    with opened(path) as file:
        for batch in pq.ParquetFile(file).iter_batches(CHUNK):
            columns = [strings([_cell(v) for v in column.to_pylist()]) for column in batch.columns]
            rows = np.arange(done, done := done + len(batch)) + 1
            yield _table(path, batch.schema.names, columns, np.column_stack([rows, rows]))


def _table(path: Path, header: list[str], columns: list[pd.Series], places: Any) -> Table:
    names = [name.strip() or f"Unnamed: {i}" for i, name in enumerate(header)]
    for i, name in enumerate(names):
        if folded(name) in map(folded, names[:i]):
            raise UserError(f"{path}: the header row has {shown(name)} twice; rename one of them")
    table = Table(path, pd.DataFrame(dict(zip(names, columns, strict=True))), places)
    for name in names:
        fix = f"over the limit of {limits.TEXT:,} characters: shorten it"
        table.refuse(table[name].str.len() > limits.TEXT, name, fix)
    return table


def chunks(path: Path, data: Data, expected: Collection[str] = ()) -> Iterator[Table]:
    """`expected` column names help to find the header under a title."""
    form = stem_and_form(path)[1]
    if form in (".xlsx", ".xls", ".ods"):
        raise UserError(f"{path} is a workbook: save its sheet as CSV UTF-8")
    reader = _json if "json" in form else _parquet if form in (".parquet", ".pq") else _delimited
    count = 0
    for table in reader(path, data, expected):
        count += len(table)
        if count > limits.ROWS:
            raise UserError(f"{path} is over the limit of {limits.ROWS:,} rows: use a part of it")
        yield Table(path, table.frame, table.places, data.decimal)
    if not count:
        raise UserError(f"{path} has no rows under a header: check that it is the whole file")


def read_table(path: Path, data: Data, expected: Collection[str] = ()) -> Table:
    return joined(list(chunks(path, data, expected)))
