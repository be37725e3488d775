"""Adds a competition to `params.yaml`, keeping the user's comments and layout."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.data.readers.table import shown

# Anything else is quoted: some YAML readers take `no`, `007` and `1e5` for other types.
PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z][\w./-]*\Z", re.ASCII)


def _styled(value: Any) -> Any:
    if isinstance(value, dict):
        return CommentedMap({_styled(key): _styled(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        items = CommentedSeq(map(_styled, value))
        items.fa.set_flow_style()
        return items
    if not isinstance(value, str) or PLAIN.match(value):
        return value
    if re.search(r"\$\{.*\}", value):
        raise FoldwiseError(f"DVC would take {shown(value)} for a variable: rename it in the files")
    return DoubleQuotedScalarString(value)


class Editor:
    def __init__(self) -> None:
        self.yaml = YAML()
        self.yaml.preserve_quotes, self.yaml.width = True, 4096
        try:
            self.document = self.yaml.load(params.FILE)
        except (OSError, YAMLError):
            params.load()  # says what is wrong
            raise
        if not isinstance(self.document, dict):
            params.load()

    @property
    def competitions(self) -> list[str]:
        return [str(name) for name in self._section("competitions")]

    def _section(self, name: str) -> Any:
        if not self.document.get(name):
            self.document[name] = CommentedMap()
        elif not isinstance(self.document[name], dict):
            params.load()
        return self.document[name]

    def with_competition(self, name: str, entry: dict[str, Any], runs: dict[str, Any]) -> str:
        """The file's new text, checked. An older entry of that name goes, with its runs."""
        section = self._section("runs")
        own = [
            k
            for k, run in section.items()
            if isinstance(run, dict) and run.get("competition") == name
        ]
        if taken := [key for key in runs if key in section and key not in own]:
            raise FoldwiseError(
                f"{params.FILE} has another run '{taken[0]}': choose another --name"
            )
        for key in own:
            del section[key]
        section.update(_styled(runs))
        self._section("competitions")[_styled(name)] = _styled(entry)
        for key in ("competitions", "runs"):
            self.document[key].fa.set_block_style()
        text = io.StringIO()
        self.yaml.dump(self.document, text)
        params.parse(YAML(typ="safe").load(text.getvalue()))
        return text.getvalue()
