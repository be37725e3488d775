"""YAML text to plain values and back, with PyYAML, which Kaggle's image has.

DVC reads `params.yaml` as YAML 1.2, where `1e-5` is a number and `no` is text. PyYAML's own rules
are those of YAML 1.1, so its rules for plain scalars are replaced here.
"""

import re
from typing import Any, ClassVar

import yaml

from foldwise.core.errors import FoldwiseError

TAG = "tag:yaml.org,2002:"
SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?([0-9][0-9_]*|0b[01_]+|0o[0-7_]+|0x[0-9a-fA-F_]+)",
    "float": r"[-+]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}
# Anything else is quoted: some YAML readers take `no`, `007` and `1e5` for other types.
PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z][\w./-]*\Z", re.ASCII)


class Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[Any] = {
        None: [(TAG + kind, re.compile(rf"({pattern})\Z")) for kind, pattern in SCALARS.items()]
    }

    def compose_mapping_node(self, anchor: Any) -> Any:
        """PyYAML would let the later of two equal keys win in silence."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"found duplicate key {key.value!r}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _integer(loader: Loader, node: Any) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 10 if digits.lstrip("+-").isdecimal() else 0)  # 010 is ten, not octal


def _text(dumper: _Dumper, value: str) -> yaml.Node:
    return dumper.represent_scalar(TAG + "str", value, None if PLAIN.match(value) else '"')


def _list(dumper: _Dumper, values: Any) -> yaml.Node:
    return dumper.represent_sequence(TAG + "seq", values, flow_style=True)


Loader.add_constructor(TAG + "int", _integer)
_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _list)
_Dumper.add_representer(tuple, _list)


def parse(text: str, where: str = "params.yaml") -> Any:
    try:
        return yaml.load(text, Loader)
    except (yaml.YAMLError, ValueError) as error:
        problem = " ".join(str(error).split()).replace('in "<unicode string>", ', "at ")
        raise FoldwiseError(f"{where} is not valid YAML: {problem}") from error


def dump(values: dict[str, Any]) -> str:
    """Mappings as indented blocks and each list on one line."""
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
