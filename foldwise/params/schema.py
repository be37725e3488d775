"""Entries of `params.yaml` to their dataclasses, with errors that name the key."""

from dataclasses import fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from foldwise.core.errors import FoldwiseError, nearest

FILE = Path("params.yaml")


def error_at(where: str, problem: str) -> FoldwiseError:
    return FoldwiseError(f"{FILE}, {where}: {problem}")


def mapping(where: str, entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise error_at(where, f"expected keys and values, found {entry!r}")
    return entry


def check_keys(where: str, entry: Any, known: list[str]) -> None:
    for name in mapping(where, entry):
        if name not in known:
            raise error_at(where, f"unknown key '{name}'; {nearest(str(name), known)}")


def key_names(config: Any) -> list[str]:
    return [field.name for field in fields(config) if "description" in field.metadata]


@lru_cache(maxsize=64)  # a workspace's classes are new each time that it is opened
def _adapter(config: Any) -> TypeAdapter[Any]:
    return TypeAdapter(config)


def build(config: Any, where: str, entry: Any) -> Any:
    check_keys(where, entry, key_names(config))
    nested = {
        name: build(kind, f"{where}.{name}", entry[name])
        for name, kind in get_type_hints(config).items()
        if is_dataclass(kind) and name in entry
    }
    try:
        return _adapter(config).validate_python({**entry, **nested})
    except ValidationError as error:
        first = error.errors()[0]
        found = "" if first["type"] == "missing" else f", found {first['input']!r}"
        message = first["msg"].replace("a valid tuple", "a list").removeprefix("Value error, ")
        if not first["loc"]:  # raised by the class itself, about several keys
            raise error_at(where, message) from error
        raise error_at(f"{where}.{first['loc'][0]}", message + found) from error
