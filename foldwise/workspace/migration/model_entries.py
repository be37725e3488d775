"""The user's entries in the old `MODELS` table, which become attributes of their classes."""

import ast
from dataclasses import dataclass

from foldwise.core.errors import FoldwiseError
from foldwise.workspace.migration.old_code import REGISTRY, Files, OldCode

_ROW_TASKS = ("binary", "multiclass", "multilabel", "regression")
_ANY_TASK = (*_ROW_TASKS, "spans", "substring")


@dataclass(frozen=True)
class Entry:
    """As the old release declared it."""

    model: str
    settings: str
    notebook: str | None = None
    tasks: tuple[str, ...] = _ANY_TASK
    pairs_only: bool = False
    stacks: bool = False
    threads: bool = False


def added_entries(old: OldCode) -> dict[str, str]:
    """The source of each entry under a name that the release did not have."""
    if REGISTRY not in old.edited:
        return {}
    released = _entries(old.pristine[REGISTRY])
    return {n: entry for n, entry in _entries(old.edited[REGISTRY]).items() if n not in released}


def has_other_edits(old: OldCode) -> bool:
    """Whether the registry's file was edited in any way besides adding entries."""
    added, tree = added_entries(old), ast.parse(old.edited[REGISTRY])
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            kept = [n for n, key in enumerate(node.keys) if getattr(key, "value", 0) not in added]
            node.keys, node.values = [node.keys[n] for n in kept], [node.values[n] for n in kept]
    return ast.dump(tree) != ast.dump(ast.parse(old.pristine[REGISTRY]))


def _entries(registry: bytes) -> dict[str, str]:
    pairs: list[tuple[ast.expr | None, ast.expr]] = []
    for node in ast.walk(ast.parse(registry, REGISTRY)):
        if isinstance(node, ast.Dict):
            pairs += zip(node.keys, node.values, strict=True)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            pairs.append((node.targets[0].slice, node.value))
    sources = {str(k.value): ast.unparse(v) for k, v in pairs if isinstance(k, ast.Constant)}
    return {name: source for name, source in sources.items() if source.startswith("Entry(")}


def with_entries_on_classes(files: Files, entries: dict[str, str]) -> Files:
    """The user's files, with each model findable by its name. Imports keep their old names."""
    files = dict(files)
    for name, source in entries.items():
        names = {"Entry": Entry, "ROW_TASKS": _ROW_TASKS, "ANY_TASK": _ANY_TASK}
        try:
            entry: Entry = eval(source, names)  # the old release ran this line on every command
        except (NameError, TypeError) as error:
            raise FoldwiseError(f"{REGISTRY}: write out the entry '{name}' ({error})") from error
        module, _, class_name = entry.model.partition(":")
        path = f"pipeline/models/{name.replace('-', '_')}.py"
        if path not in files:  # the entry's name was not its file's
            files[path] = (
                f"from pipeline.models.{module} import {class_name} as _Model\n\n\n"
                f'class {class_name}(_Model):\n    """`model: {name}` finds this file."""\n'
            ).encode()
        files[path] = _with_options(path, files[path].decode(), entry).encode()
    return files


def _with_options(path: str, source: str, entry: Entry) -> str:
    class_name, (module, _, config) = entry.model.partition(":")[2], entry.settings.partition(":")
    body = ast.parse(source.removeprefix("\ufeff"), path).body
    model = next((n for n in body if isinstance(n, ast.ClassDef) and n.name == class_name), None)
    if model is None:
        raise FoldwiseError(f"a model is now found by its file's name: move {class_name} to {path}")
    options, imports = [], []
    if not any(ast.unparse(base).endswith(f"[{config}]") for base in model.bases):
        options.append(f"config = {config}")
        if path != f"pipeline/{module.replace('.', '/')}.py":
            imports = [f"from pipeline.{module} import {config}", "", ""]
    if entry.notebook:
        options.append(f'notebook = "{entry.notebook}"')
    options += [f"{o} = True" for o in ("pairs_only", "stacks", "threads") if getattr(entry, o)]
    if set(entry.tasks) != set(_ANY_TASK):
        options += ["", "@classmethod", "def supports(cls, task):"]
        options.append(f"    return task.kind in {tuple(entry.tasks)!r}")
    if not options:
        return source
    lines, first = source.split("\n"), model.body[0]
    after = (first.end_lineno or 0) if ast.get_docstring(model) else _first_line(first) - 1
    lines[after:after] = [line and " " * first.col_offset + line for line in ["", *options, ""]]
    lines[_first_line(model) - 1 : _first_line(model) - 1] = imports
    return "\n".join(lines)


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
