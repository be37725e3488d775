"""Renamed methods, such as `Model.score`, in the user's subclasses of the library's classes."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

Renames = Mapping[str, Mapping[str, str]]  # by class: each method's old name to its new one


def families(trees: Iterable[ast.AST], library: Renames) -> Renames:
    """The renames for each of the user's classes, by its name.

    They hold for a subclass however deep, and for a mixin beside a library class. An override
    that kept its old name would silently never be called.
    """
    nodes = [node for tree in trees for node in ast.walk(tree)]
    aliases = {n.asname: n.name for n in nodes if isinstance(n, ast.alias)}
    bases: dict[str, set[str]] = {}
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            names = (ast.unparse(base).partition("[")[0].rpartition(".")[2] for base in node.bases)
            bases.setdefault(node.name, set()).update(aliases.get(name, name) for name in names)
    found: dict[str, Mapping[str, str]] = {}
    for suffix, methods in library.items():
        family = {name for name in bases if any(_is_library(b, suffix) for b in bases[name])}
        for _ in bases:  # no line of descent is longer than this
            family |= {name for name in bases if bases[name] & family}
            family |= {base for name in family for base in bases[name] if base in bases}
        found |= dict.fromkeys(family, methods)
    return found


def _is_library(base: str, suffix: str) -> bool:
    """Pydantic's `BaseModel` and transformers' `PreTrainedModel` only end like the library's."""
    return base.endswith(suffix) and not base.startswith(("Base", "PreTrained"))


def renamed(source: str, classes: Renames) -> str:
    """The definitions in these classes, and the calls on `self`, `super()` or a class."""
    lines = source.split("\n")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ClassDef):
            for old, new in _steps(node, classes.get(node.name, {})):
                owners = "|".join(["self", r"super\(\)", *map(ast.unparse, _plain(node.bases))])
                pattern = rf"(\bdef |\b(?:{owners})\.){old}(?=\()"
                for number in range(node.lineno - 1, node.end_lineno or 0):
                    lines[number] = re.sub(pattern, rf"\g<1>{new}", lines[number])
    return "\n".join(lines)


def _plain(bases: list[ast.expr]) -> list[ast.Name]:
    return [base for base in bases if isinstance(base, ast.Name)]


def _steps(node: ast.ClassDef, methods: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    defined = {getattr(member, "name", None) for member in node.body}
    for old, new in methods.items():
        if {old, new} <= defined:  # its own method of the new name makes way
            yield new, f"_own_{new}"
        yield old, new


def doubtful_calls(tree: ast.AST) -> list[int]:
    """Lines that call `score` with one argument, on an object that may or may not be a model."""
    calls = (n for n in ast.walk(tree) if isinstance(n, ast.Call) and len(n.args) == 1)
    return sorted({call.lineno for call in calls if getattr(call.func, "attr", None) == "score"})
