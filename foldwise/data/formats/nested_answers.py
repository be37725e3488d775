"""Answers to questions as SQuAD and the data sets modelled on it store them: in lists."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from foldwise.data.readers.table import Table, strings

START = "answer_start"


def _first(cell: str) -> Any:
    """The first entry of a JSON list. An object of lists gives an object of first entries."""
    value = json.loads(cell.strip() or "[]")
    if isinstance(value, dict):
        return {key: _first(json.dumps(part)) for key, part in value.items()}
    return next(iter(value), "") if isinstance(value, list) else value


def with_first_answers(table: Table, names: Iterable[str]) -> Table:
    """Each of these columns that lists answers, with the first answer alone.

    Objects leave their `text` in the column NAME, and their offset in NAME.answer_start.
    """
    frame = table.frame
    for name in filter(None, map(table.find, names)):
        if not table.stripped(name).str.match(r"[\[{]|$").all():
            continue
        try:
            firsts = [_first(cell) for cell in table[name]]
        except (ValueError, RecursionError):
            continue  # plain text that starts with a bracket
        columns = {name: [one.get("text", "") if isinstance(one, dict) else one for one in firsts]}
        if any(isinstance(one, dict) and START in one for one in firsts):
            starts = [one.get(START, "") if isinstance(one, dict) else "" for one in firsts]
            columns[f"{name}.{START}"] = starts
        if all(isinstance(cell, str | int) for cell in columns[name]):
            frame = frame.assign(**{n: strings(list(map(str, c))) for n, c in columns.items()})
    return replace(table, frame=frame)
