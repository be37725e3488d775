"""The columns `text` and `text2` of a dataset's frame, which now have their fields' names."""

import ast
from collections.abc import Iterator

_POSITIONS = {"text": 0, "text2": 1}
_UNCHANGED = ("id", "answer", "group", "fold", "index", "shape")


def edits(tree: ast.AST, uses_library: bool) -> Iterator[tuple[ast.expr, str]]:
    """Nodes, and the text that takes their place.

    A column that is read on the spot gets its new name. A frame that is copied, iterated or passed
    on cannot be followed, so it gets the old columns back.
    """
    for parent in ast.walk(tree):
        for node in ast.iter_child_nodes(parent):
            if not isinstance(node, ast.Attribute) or not (rows := _dataset(node, uses_library)):
                continue
            column = _column(parent, node)
            if column in _POSITIONS and isinstance(parent, ast.expr):
                yield parent, f"{rows}.frame[{rows}.text_columns[{_POSITIONS[column]}]]"
            elif column is None and not isinstance(getattr(parent, "ctx", None), ast.Store):
                yield node, f'{rows}.frame.assign(**dict(zip(("text", "text2"), {rows}.texts)))'


def _dataset(node: ast.Attribute, uses_library: bool) -> str | None:
    """The dataset whose frame this is. Other libraries' objects have a `frame` too."""
    if node.attr != "frame" or not isinstance(node.ctx, ast.Load):
        return None
    owner = ast.unparse(node.value)
    return owner if owner == "rows" or (uses_library and owner != "self") else None


def _column(parent: ast.AST, frame: ast.expr) -> str | None:
    """The one column that `parent` takes from the frame, if that is all it does."""
    if isinstance(parent, ast.Subscript) and parent.value is frame:
        return str(parent.slice.value) if isinstance(parent.slice, ast.Constant) else None
    if isinstance(parent, ast.Attribute) and parent.attr in (*_POSITIONS, *_UNCHANGED):
        return parent.attr
    return None


def replaced_at(tree: ast.AST) -> int | None:
    """The line that sets an old text column, in code that also builds a dataset from a frame.

    The column would now be one that no model reads, so the code would run and do nothing.
    """
    nodes = list(ast.walk(tree))
    calls = [(ast.unparse(n.func).rpartition(".")[2], n) for n in nodes if isinstance(n, ast.Call)]
    if not any(
        name == "Rows" or (name == "replace" and "frame" in (k.arg for k in call.keywords))
        for name, call in calls
    ):
        return None
    assigned = [k for name, call in calls if name == "assign" for k in call.keywords]
    lines = [keyword.lineno for keyword in assigned if keyword.arg in _POSITIONS]
    for node in nodes:
        keys: list[ast.expr | None] = []
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            keys = [*getattr(node.slice, "elts", [node.slice])]
        elif isinstance(node, ast.Dict):
            keys = node.keys
        lines += [k.lineno for k in keys if isinstance(k, ast.Constant) and k.value in _POSITIONS]
    return min(lines, default=None)
