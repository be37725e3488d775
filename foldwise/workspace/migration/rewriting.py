"""The user's modules and notebooks, rewritten for the library's new names.

Edits are made at the positions that Python's parser reports, so comments and layout stay.
`renames.json` holds the old and new names.
"""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import accumulate
from typing import Any

from foldwise.workspace.migration import methods, text_columns

Edit = tuple[ast.stmt | ast.expr, str]  # a node, and the text that takes its place
_CELL_BREAK = "\n# <next cell>\n"
_MAGIC = "pass  # <magic>"


@cache
def renames() -> dict[str, Any]:
    return json.loads((files(__package__) / "renames.json").read_text(encoding="utf-8"))


def new_name(dotted: str) -> str | None:
    """Where an old module, or a name in one, is now. None if it is not the old library's."""
    table = renames()
    module, _, name = dotted.rpartition(".")
    if found := table["modules"].get(dotted) or table["names"].get(dotted):
        return str(found)
    return f"{table['modules'][module]}.{name}" if module in table["modules"] else None


def removed_names(content: bytes) -> list[str]:
    """The old library's names that a file seems to use, and that have no successor."""
    words = set(re.findall(r"[\w.]+", content.decode(errors="replace")))
    return [
        f"{module}.{name}"
        for module, names in renames()["removed"].items()
        for name in names
        if {module, name} <= words or f"{module}.{name}" in words
    ]


def rewrite(
    name: str, content: bytes, own_modules: set[str], others: Sequence[ast.AST] = ()
) -> bytes:
    """`others` are the user's other modules, which may hold the bases of this one's classes.

    Raises SyntaxError or ValueError for a file that Python or Jupyter could not read.
    """
    if not name.endswith(".ipynb"):
        return _rewrite_source(content.decode(), own_modules, name.split("/")[:-1], others).encode()
    notebook = json.loads(content)
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    cells = [cell for cell in cells if _parses(_without_magics(cell))]
    before = _CELL_BREAK.join(map(_without_magics, cells))
    if (after := _rewrite_source(before, own_modules, [], others)) == before:
        return content
    for cell, source in zip(cells, after.split(_CELL_BREAK), strict=True):
        cell["source"] = source.replace(_MAGIC, "").splitlines(keepends=True)
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def _without_magics(cell: dict[str, Any]) -> str:
    return re.sub(r"(?m)^([ \t]*)(?=[%!]+[A-Za-z./])", rf"\1{_MAGIC}", "".join(cell["source"]))


def _parses(source: str) -> bool:
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def uses_library(source: str) -> bool:
    """Without that, a `Model` or a `frame` in it is most likely another library's."""
    return bool(re.search(r"(?m)^\s*(from|import) (foldwise|pipeline|\.)", source))


def _rewrite_source(
    source: str, own_modules: set[str], package: list[str], others: Sequence[ast.AST]
) -> str:
    source = source.removeprefix("\ufeff")
    is_ours = uses_library(source) or package[:1] == ["pipeline"]
    source = _edited(source, list(_Imports(ast.parse(source), own_modules, package).edits()))
    source = _edited(source, list(_attribute_edits(ast.parse(source))))
    source = _edited(source, list(text_columns.edits(ast.parse(source), is_ours)))
    if uses_library(source) or (is_ours and others):  # a mixin's file may import nothing
        classes = methods.families([*others, ast.parse(source)], renames()["methods"])
        source = methods.renamed(source, classes)
    for pattern, replacement in renames()["patterns"].items():
        source = re.sub(pattern, replacement, source)
    return source


def _edited(source: str, edits: list[Edit]) -> str:
    """Where one edited node lies inside another, the outer edit stands."""
    text = source.encode()  # the parser's columns count bytes
    starts = [0, 0, *accumulate(map(len, text.splitlines(keepends=True)))]
    spans = [
        (starts[n.lineno] + n.col_offset, starts[n.end_lineno or 0] + (n.end_col_offset or 0), new)
        for n, new in edits
    ]
    pieces, done = [], 0
    for start, end, new in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [text[done:start], new.encode()]
            done = end
    return b"".join([*pieces, text[done:]]).decode()


class _Imports:
    """Edits to import statements, and to the uses of the names that they bind."""

    def __init__(self, tree: ast.AST, own_modules: set[str], package: list[str]) -> None:
        self.package = package
        self.nodes = list(ast.walk(tree))
        self.own_modules = own_modules
        self.renamed: dict[str, str] = {}  # local names that change
        self.modules: dict[str, str] = {}  # a local, perhaps dotted, name to its old module

    def edits(self) -> Iterator[Edit]:
        for node in self.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom) and (lines := self._statements(node)):
                yield node, f"\n{' ' * node.col_offset}".join(lines)
        for node in self.nodes:
            if isinstance(node, ast.Name) and node.id in self.renamed:
                yield node, self.renamed[node.id]
            elif isinstance(node, ast.Attribute) and (use := self._module_use(node)):
                yield node, use

    def _new_name(self, dotted: str) -> str | None:
        own = {dotted, dotted.rpartition(".")[0]} & self.own_modules
        return None if own else new_name(dotted)

    def _statements(self, node: ast.Import | ast.ImportFrom) -> list[str]:
        """What replaces an import, or nothing if it names no part of the old library."""
        prefix = ""
        if isinstance(node, ast.ImportFrom):
            parents = self.package[: len(self.package) + 1 - node.level] if node.level else []
            prefix = ".".join(filter(None, [*parents, node.module])) + "."
        found = {alias: self._new_name(prefix + alias.name) for alias in node.names}
        if not any(found.values()):
            return []
        plain, by_module = [], dict[str, list[str]]()
        for alias, new in found.items():
            old, local = prefix + alias.name, alias.asname or alias.name
            if new and old in renames()["modules"]:
                self.modules[local] = old
            if not prefix:
                plain.append(f"import {new or old}" + f" as {alias.asname}" * bool(alias.asname))
                if new and not alias.asname:
                    self.renamed[local] = new
                continue
            module, _, name = (new or old).rpartition(".")
            if not alias.asname and old not in renames()["modules"] and self._is_free(local, name):
                local = self.renamed[alias.name] = name
            by_module.setdefault(module, []).append(name if name == local else f"{name} as {local}")
        return plain + [f"from {m} import {', '.join(names)}" for m, names in by_module.items()]

    def _is_free(self, old: str, new: str) -> bool:
        """Whether `old` can become `new` throughout the file without meeting another meaning."""
        for node in self.nodes:
            declared = [getattr(node, field, None) for field in ("name", "asname", "arg")]
            if new in (*declared, getattr(node, "id", None)):
                return False
            quoted = isinstance(node, ast.Constant) and node.value == old
            if quoted or (old in declared and not isinstance(node, ast.alias)):
                return False
        return True

    def _module_use(self, node: ast.Attribute) -> str | None:
        """`module.name`, where the module or the name has moved."""
        local = ast.unparse(node.value)
        if local not in self.modules:
            return None
        old = self.modules[local]
        module, _, name = (self._new_name(f"{old}.{node.attr}") or "").rpartition(".")
        if module == renames()["modules"][old]:
            return f"{self.renamed.get(local, local)}.{name}"
        return f'__import__("importlib").import_module("{module}").{name}' if module else None


def _attribute_edits(tree: ast.AST) -> Iterator[Edit]:
    """A key such as `task.pair` is matched against the end of an attribute's dotted name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            dotted = ast.unparse(node)
            for old, new in renames()["attributes"].items():
                if re.search(rf"\b{re.escape(old)}$", dotted):
                    yield node, dotted.removesuffix(old) + new
