"""Adds a competition to `params.yaml`. Only its own lines change, so the user's comments stay."""

import re
from collections.abc import Collection
from textwrap import indent
from typing import Any

import yaml

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import located
from foldwise.data.readers.table import shown
from foldwise.params import document

Entries = dict[str, Any]
LINE = re.compile(r"[^\n\x85\u2028\u2029]*[\n\x85\u2028\u2029]")  # as PyYAML counts lines


class Editor:
    """The file as it was when the editor was made, or the given text."""

    def __init__(self, text: str | None = None) -> None:
        self.text = text or located(params.FILE).read_text(encoding="utf-8-sig")
        self.values = document.parse(self.text)
        if not isinstance(self.values, dict):
            params.parse(self.values)  # says what is wrong
        self.competitions, self.runs = self._section("competitions"), self._section("runs")

    def _section(self, name: str) -> Entries:
        section = self.values.get(name) or {}
        if not isinstance(section, dict) or not all(isinstance(key, str) for key in section):
            params.parse(self.values)
        return section

    def runs_of(self, name: str) -> Entries:
        return {run: keys for run, keys in self.runs.items() if self._owner(run) == name}

    def _owner(self, run: str, seen: Collection[str] = ()) -> Any:
        keys = self.runs.get(run)
        if not isinstance(keys, dict) or run in seen:
            return None
        return keys.get("competition") or self._owner(str(keys.get("like")), (*seen, run))

    def with_competition(self, name: str, entry: Entries, runs: Entries) -> str:
        """The file's new text, checked. An older entry of that name goes, with its runs."""
        _refuse_variables([entry, runs])
        own = self.runs_of(name)
        if taken := [run for run in runs if run in self.runs and run not in own]:
            raise FoldwiseError(
                f"{params.FILE} has another run '{taken[0]}': choose another --name"
            )
        text = _edited(self.text, "competitions", [name], {name: entry})
        text = _edited(text, "runs", own, runs)
        params.parse(document.parse(text))
        return text


def _refuse_variables(value: Any) -> None:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _refuse_variables(item)
    elif isinstance(value, str) and re.search(r"\$\{.*\}", value):
        raise FoldwiseError(f"DVC would take {shown(value)} for a variable: rename it in the files")


def _edited(text: str, section: str, removed: Collection[str], added: Entries) -> str:
    """Within one top-level section, delete some entries and append others."""
    values = document.parse(text)
    kept = {key: keys for key, keys in (values.get(section) or {}).items() if key not in removed}
    text = text.removesuffix("\n") + "\n"
    top, lines = yaml.compose(text, document.Loader), LINE.findall(text)
    if top.flow_style:  # the file is JSON, which has no lines of its own to keep
        return document.dump(values | {section: kept | added})
    sections = _line_ranges(top, lines, len(lines))
    if section not in sections:
        return text + document.dump({section: added})
    start, end = sections[section]
    node = next(value for key, value in top.value if key.value == section)
    if isinstance(node, yaml.MappingNode) and not node.flow_style:
        margin = " " * node.value[0][0].start_mark.column
        lines[end:end] = [indent(document.dump(added), margin)]
        for key, (first, last) in reversed(_line_ranges(node, lines, end).items()):
            if key in removed:
                del lines[first:last]
    else:
        comment = text[node.end_mark.index :].partition("\n")[0]
        lines[start:end] = [f"{section}:{comment}\n", indent(document.dump(kept | added), "  ")]
    edited = "".join(lines)
    try:
        document.parse(edited)
    except FoldwiseError as error:
        raise FoldwiseError(
            f"{params.FILE} refers by a YAML alias to an entry under `{section}` that would be "
            "replaced: write those keys out, or choose another --name"
        ) from error
    return edited


def _line_ranges(mapping: Any, lines: list[str], end: int) -> dict[str, tuple[int, int]]:
    """Each key's lines, without the blank lines and comments that come before the next key."""
    starts = [key.start_mark.line for key, _ in mapping.value]
    ranges = {}
    for (key, _), start, stop in zip(mapping.value, starts, [*starts[1:], end], strict=True):
        while stop > start + 1 and re.match(r"\s*(#|$)|\.\.\.\s", lines[stop - 1]):
            stop -= 1
        ranges[key.value] = start, stop
    return ranges
