"""Edits to the text of `params.yaml`, which leave its comments and layout as they are."""

import re
from collections.abc import Iterator

import yaml

from foldwise.core.errors import FoldwiseError


def without_levels(text: str) -> str:
    """Delete each run's `level` and `below`."""
    while span := next(_level_spans(text), None):
        text = text[: span[0]] + text[span[1] :]
    return text


def with_near_copies_off(text: str, competition: str) -> str:
    entry = _child(_child(_root(text), "competitions"), competition)
    validation = _child(entry, "validation")
    if _child(validation, "near_copies"):  # competitions may share one entry through an anchor
        return text
    if isinstance(validation, yaml.MappingNode):
        return _with_first_key(text, validation, "near_copies: false")
    return _with_first_key(text, entry, "validation: {near_copies: false}")


def _root(text: str) -> yaml.Node | None:
    try:
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        problem = " ".join(str(error).split())
        raise FoldwiseError(f"params.yaml is not valid YAML: {problem}") from error


def _pairs(node: yaml.Node | None) -> list[tuple[yaml.Node, yaml.Node]]:
    """A mapping's keys and values, with those that it merges in by `<<`."""
    if isinstance(node, yaml.SequenceNode):
        return [pair for item in node.value for pair in _pairs(item)]
    own = node.value if isinstance(node, yaml.MappingNode) else []
    return own + [pair for key, value in own if key.value == "<<" for pair in _pairs(value)]


def _child(node: yaml.Node | None, name: str) -> yaml.Node | None:
    return next((value for key, value in _pairs(node) if key.value == name), None)


def _level_spans(text: str) -> Iterator[tuple[int, int]]:
    for _, run in _pairs(_child(_root(text), "runs")):
        for key, value in _pairs(run):
            if key.value in ("level", "below"):
                yield _span(text, key.start_mark.index, value.end_mark.index)


def _span(text: str, start: int, end: int) -> tuple[int, int]:
    """A key and value with their comma, or with their line if nothing else is on it."""
    if comma := re.match(r"[ \t]*,[ \t]*", text[end:]):
        end += comma.end()
    elif comma := re.search(r",[ \t]*\Z", text[:start]):
        return comma.start(), end
    line_start = text.rfind("\n", 0, start) + 1
    rest = re.match(r"[ \t]*(\r?\n|\Z)", text[end:])
    if rest and not text[line_start:start].strip():
        return line_start, end + rest.end()
    return start, len(text) - len(text[end:].lstrip(" \t"))


def _with_first_key(text: str, mapping: yaml.Node | None, line: str) -> str:
    assert isinstance(mapping, yaml.MappingNode)
    if not mapping.value:
        at = mapping.end_mark.index - 1
        return text[:at] + line + text[at:]
    first = mapping.value[0][0].start_mark
    newline = "\r\n" if "\r\n" in text else "\n"
    separator = ", " if mapping.flow_style else newline + " " * first.column
    return text[: first.index] + line + separator + text[first.index :]
