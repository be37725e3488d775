"""The workspace files that a piece of code depends on, found without running it."""

import ast
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pipeline.files import digest, digest_file


def module_file(module: str, root: Path) -> Path | None:
    """None for a module that is installed, or that does not exist."""
    path = root.joinpath(*module.split("."))
    return next((p for p in (path / "__init__.py", path.with_suffix(".py")) if p.is_file()), None)


def module_name(file: Path, root: Path) -> str:
    return ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")


@lru_cache(maxsize=1024)
def _nodes(source: bytes) -> list[ast.Import | ast.ImportFrom | ast.Constant]:
    with suppress(SyntaxError, ValueError):  # running the code reports these better
        wanted = (ast.Import, ast.ImportFrom, ast.Constant)
        return [node for node in ast.walk(ast.parse(source)) if isinstance(node, wanted)]
    return []


def imported_by(source: bytes, package: tuple[str, ...] = ()) -> Iterator[str]:
    """Every name that may be a module, also from imports inside functions."""
    for node in _nodes(source):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join(filter(None, [*base, node.module]))
            yield from (f"{module}.{alias.name}".lstrip(".") for alias in node.names)


def reachable(
    files: Iterable[Path], root: Path, skip: Callable[[str], bool] = lambda module: False
) -> list[Path]:
    """These files, and the modules under `root` that they import, directly or through others."""
    found, seen = set(files), set()
    waiting = list(found)
    while waiting:
        file = waiting.pop()
        for module in imported_by(file.read_bytes(), file.relative_to(root).parent.parts):
            while module and module not in seen:  # importing a.b.c also runs a.b and a
                seen.add(module)
                if not skip(module) and (path := module_file(module, root)) and path not in found:
                    found.add(path)
                    waiting.append(path)
                module = module.rpartition(".")[0]
    return sorted(found)


def data_files(modules: Iterable[Path], root: Path) -> list[Path]:
    """Files, such as word lists, that these modules name in a string.

    A name may be relative to `root`, to the module, or to a folder that another string names.
    """
    found = set()
    for module in modules:
        values = (n.value for n in _nodes(module.read_bytes()) if isinstance(n, ast.Constant))
        strings = {
            re.sub("^~(?=/)", lambda _: str(Path.home()), value)
            for value in values
            if isinstance(value, str) and value.strip("./")
        }
        named = [base / string for base in (root, module.parent) for string in strings]
        folders = {root, module.parent, *filter(os.path.isdir, named)}
        paths = (folder / string for folder in folders for string in strings if "." in string)
        # Unlike Path's tests, those of os.path take any string, however long.
        found |= {Path(os.path.normpath(path)) for path in filter(os.path.isfile, paths)}
    return sorted(found)


def sources(file: Path, root: Path) -> list[Path]:
    """A user's file, the workspace modules that it imports, and the data files that they name."""
    modules = reachable([file], root)
    return sorted({*modules, *data_files(modules, root)})


def digest_sources(file: Path, root: Path) -> str:
    return digest([digest_file(source) for source in sources(file, root)])
