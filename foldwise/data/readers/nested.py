"""JSON files as records, and nested records, of JSON or Parquet, as cells.

An object becomes a column for each of its keys, such as `answers.text`. A list stays in one
cell, as JSON text. Where models read it, its strings have no quotes or escapes.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.readers.header import given_names
from foldwise.data.readers.opening import encoding_of, stem_and_form, text_lines
from foldwise.data.readers.table import Table, folded, shown, table_of

MOST_COLUMNS = 10_000
WRAPPERS = ("data", "records", "rows", "items", "examples", "instances")

Object = dict[str, Any]


class Number(str):
    """A JSON number as it was typed: `1e5` and `1.50` may be ids."""


def _as_json(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v)}" for k, v in value.items()) + "}"
    return (
        value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False, default=str)
    )


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_text, value))}]"
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return _as_json(value) if isinstance(value, dict) else "" if value is None else str(value)


def _cells(record: Object, inputs: Collection[str], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, inputs, f"{prefix}{name}.")
        elif isinstance(value, list) and folded(prefix + name) not in inputs:
            yield prefix + name, _as_json(value)
        else:
            yield prefix + name, _as_text(value)


def tables(
    path: Path, records: Iterator[tuple[int, Object]], data: Data, size: int
) -> Iterator[Table]:
    """Numbered records, `size` at a time. A key that a record lacks is an empty cell."""
    names, inputs = dict[str, None](), {*map(folded, (*data.text, *data.side))}
    while chunk := [(row, dict(_cells(record, inputs))) for row, record in islice(records, size)]:
        names |= dict.fromkeys(name for _, cells in chunk for name in cells)
        if len(names) > MOST_COLUMNS:
            raise FoldwiseError(
                f"{path} has over {MOST_COLUMNS:,} different keys: keep the useful ones"
            )
        # Half an emoji, as in a tweet that was cut short, is valid JSON and not valid Unicode.
        columns = {
            name: [cells.get(name, "").encode(errors="replace").decode() for _, cells in chunk]
            for name in names
        }
        # An object that is null in some records is no column beside the columns of its keys.
        for parent in {name.rpartition(".")[0] for name in names if "." in name} & names.keys():
            if not any(columns[parent]):
                del columns[parent]
        yield table_of(path, list(columns), columns.values(), [(row, row) for row, _ in chunk])


def holds_objects(table: Table, name: str) -> bool:
    """Whether a column's cells are lists of JSON objects, which are no text to learn from."""
    cells = table.stripped(name)
    found = cells.str.match(r'\[+\{"') & cells.str.endswith("]")
    return bool(found.sum() > (~cells.isin(["", "[]"])).sum() / 2)


def json_records(path: Path, data: Data, expected: Collection[str]) -> Iterator[tuple[int, Object]]:
    """One object a line, or one document that holds all the rows."""
    for row, value in _rows(path, data, expected):
        if isinstance(value, list):
            if not data.columns:
                raise FoldwiseError(
                    f"{path} has no header: row {row} is a list without names; "
                    "name the columns in order with --columns NAME... (key `data.columns`)"
                )
            value = dict(zip(given_names(path, len(value), data), value, strict=True))
        if not isinstance(value, dict):
            raise FoldwiseError(f"{path}, row {row}: {shown(value)} is no JSON object; make it one")
        yield row, value


def _rows(path: Path, data: Data, expected: Collection[str]) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None)

    def decode(text: str, line: int) -> Any:
        try:
            return decoder.decode(text.rstrip())
        except (json.JSONDecodeError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            cause = getattr(error, "msg", "nested too deeply")
            raise FoldwiseError(
                f"{path}, row {line}: not JSON ({cause}); write one object on each line"
            ) from error

    numbered = enumerate(text_lines(path, encoding_of(path, data)), 1)
    lines = ((number, line) for number, line in numbered if line.strip())
    if not (head := list(islice(lines, 2))):
        return
    start, first = head[0]
    by_line = first.strip()[0] + first.strip()[-1] == "{}"
    if by_line and (len(head) > 1 or stem_and_form(path)[1] != ".json"):
        yield from ((number, decode(line, number)) for number, line in chain(head, lines))
    else:
        document = decode("".join(line for _, line in chain(head, lines)), start)
        yield from enumerate(_unwrapped(path, document, expected), 1)


def _unwrapped(path: Path, document: Any, expected: Collection[str]) -> Iterable[Any]:
    """The rows of a list, of an object around a list, or of any `orient` of pandas' `to_json`."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if expected and all(isinstance(document.get(name), str) for name in expected):
        return [document]
    kinds = set(map(type, document.values()))
    if kinds == {list} and {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        names = list(map(str, document["columns"]))
        if any(not isinstance(row, list) or len(row) != len(names) for row in document["data"]):
            raise FoldwiseError(f"{path}: every row of `data` needs a value for each of `columns`")
        rows = [dict(zip(names, row, strict=True)) for row in document["data"]]
        return _indexed(rows, document.get("index", []))
    if kinds == {dict} and not _wraps(document):
        inner = list(dict.fromkeys(chain.from_iterable(document.values())))
        # The index is the side with numbers for keys, or else the longer side.
        sides = [(all(map(str.isdecimal, keys)), len(keys)) for keys in (inner, document)]
        if sides[0] < sides[1]:
            return _indexed(list(document.values()), list(document))
        return _indexed([{n: cells.get(i) for n, cells in document.items()} for i in inner], inner)
    lists = {n: v for n, v in document.items() if isinstance(v, list) and v and type(v[0]) is dict}
    wrapper = next((name for name in WRAPPERS if name in lists), None)
    by_column = kinds == {list} and len(set(map(len, document.values()))) == 1
    if by_column and len(lists) < len(document) and not wrapper:
        columns = zip(*document.values(), strict=True)
        return [dict(zip(document, cells, strict=True)) for cells in columns]
    if wrapper or len(lists) == 1:
        rows = lists[wrapper or next(iter(lists))]
        return _questions(path, rows) if "paragraphs" in rows[0] and _is_squad(rows[0]) else rows
    if lists:
        raise FoldwiseError(
            f"{path} holds several lists of rows, {shown(', '.join(lists))}: save each as a file"
        )
    inside = next((document[n] for n in WRAPPERS if isinstance(document.get(n), dict | list)), None)
    return [document] if inside is None else _unwrapped(path, inside, expected)


def _wraps(objects: dict[str, Object]) -> bool:
    """A key such as `data` is a wrapper, unless it is one column among others of the same rows."""
    alike = len(objects) > 1 and len({frozenset(cells) for cells in objects.values()}) == 1
    return bool(objects.keys() & {*WRAPPERS}) and not alike


def _indexed(rows: list[Object], index: list[Any]) -> list[Object]:
    """The index becomes the id, unless it only counts the rows or they have an id."""
    keys = list(map(str, index))
    counted = keys == [str(i) for i in range(len(rows))]
    if counted or len(set(keys)) != len(rows) or "id" in map(folded, rows[0]):
        return rows
    return [{**row, "id": key} for row, key in zip(rows, keys, strict=True)]


def _is_squad(article: Object) -> bool:
    first = article["paragraphs"][:1] if isinstance(article["paragraphs"], list) else []
    return any(isinstance(paragraph, dict) and "qas" in paragraph for paragraph in first)


def _questions(path: Path, articles: list[Object]) -> Iterator[Object]:
    """SQuAD nests questions in paragraphs in articles. Each question becomes a row."""
    try:
        for paragraph in chain.from_iterable(article["paragraphs"] for article in articles):
            for asked in paragraph["qas"]:
                row = {"id": asked["id"], "context": paragraph["context"]}
                row["question"] = asked["question"]
                if "answers" in asked:
                    keys = ("text", "answer_start")
                    row["answers"] = {key: [a[key] for a in asked["answers"]] for key in keys}
                yield row
    except (KeyError, TypeError) as error:
        raise FoldwiseError(f"{path} is laid out like SQuAD, but an entry lacks {error}") from error
