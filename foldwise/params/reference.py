"""The tables in docs/params.md. `python -m foldwise.params.reference PAGE` rewrites them."""

import json
import sys
from dataclasses import MISSING, Field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from foldwise.config.competition import Competition
from foldwise.config.run import Run
from foldwise.models import model_named, model_names

START = "<!-- What follows is made by foldwise/params/reference.py. -->\n"


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return [f"`{choice}`" for choice in get_args(kind)]
    return [choice for inner in get_args(kind) for choice in _choices(inner)]


def _lines(field: Field[Any], prefix: str = "") -> list[str]:
    if is_dataclass(field.type):
        return [line for inner in fields(field.type) for line in _lines(inner, f"{field.name}.")]
    default = "required" if field.default is MISSING else f"`{json.dumps(field.default)}`"
    choices = f" From: {', '.join(found)}." if (found := _choices(field.type)) else ""
    return [f"| `{prefix}{field.name}` | {default} | {field.metadata['description']}{choices} |"]


def _table(title: str, keys: list[Field[Any]]) -> str:
    lines = [line for field in keys if "description" in field.metadata for line in _lines(field)]
    return "\n".join(
        [f"\n## {title}\n", "| Key | Default | Meaning |", "|---|---|---|", *lines, ""]
    )


def reference() -> str:
    """Keys that several models inherit stand once, under all their names."""
    users: dict[Field[Any], list[str]] = {}
    for name in model_names():
        for field in fields(model_named(name).config):
            users.setdefault(field, []).append(f"`{name}`")
    sections = {"A competition": list(fields(Competition)), "Every run": list(fields(Run))}
    for field, names in users.items():
        sections.setdefault(f"Runs of {', '.join(names)}", []).append(field)
    return START + "".join(_table(title, keys) for title, keys in sections.items())


if __name__ == "__main__":
    page = Path(sys.argv[1])
    opening = page.read_text(encoding="utf-8").partition(START)[0]
    page.write_text(opening + reference(), encoding="utf-8")
