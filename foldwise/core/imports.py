"""The workspace files that a piece of code depends on, found without running it."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from foldwise.core.files import digest, digest_file


def module_files(modules: Iterable[str], root: Path) -> list[Path]:
    """The files under `root` that importing these modules runs: `a.b` runs `a` too.

    The library is never among them, although a checkout has it under `root`.
    """
    parts = [module.split(".") for module in modules if module.partition(".")[0] != "foldwise"]
    stems = {"/".join(names[: end + 1]) for names in parts for end in range(len(names))}
    # As strings: a workspace's code has thousands of candidates, and a Path is slow to make.
    files = (f"{root}/{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py"))
    return [Path(file) for file in sorted(filter(os.path.isfile, files))]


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


def reachable(files: Iterable[Path], root: Path) -> list[Path]:
    """These files, and the modules under `root` that they import, directly or through others."""
    found: set[Path] = set()
    waiting = list(files)
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported_files(file, root)
    return sorted(found)


def _imported_files(file: Path, root: Path) -> list[Path]:
    package = file.relative_to(root).parent.parts
    return module_files(imported_by(file.read_bytes(), package), root)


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
    modules = reachable([file] if file.is_file() else [], root)
    return sorted({*modules, *data_files(modules, root)})


def digest_sources(file: Path, root: Path) -> str:
    return digest(sorted(map(digest_file, sources(file, root))))
