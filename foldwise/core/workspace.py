"""The workspace in use: where its files lie, and how its owner's modules are imported.

Paths in `params.yaml` and in stored files are relative to the workspace, so nothing needs to
change the working directory. With no workspace open, the working directory is taken for one.
"""

import importlib
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from foldwise.core import relative_paths
from foldwise.core.errors import FoldwiseError


class _Uncached(SourceFileLoader):
    """Cached bytecode misses an edit that keeps a file's size within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        relative_paths.refuse_other_file(Path(self.path), source, root())
        return self.source_to_code(source, self.path)


class _Workspace(MetaPathFinder):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        files = [*folder.glob("*.py"), *folder.glob("*/*.py"), *folder.glob("pipeline/*/*.py")]
        tops = {file.relative_to(folder).parts[0].removesuffix(".py") for file in files}
        tops -= {"foldwise", *sys.stdlib_module_names}
        self.packages = {top for top in tops if not self._yields(top)}

    def _yields(self, top: str) -> bool:
        """As in Python, a plain folder such as `datasets/` does not hide an installed package."""
        own = self.folder / f"{top}.py", self.folder / top / "__init__.py"
        if top in ("features", "pipeline") or any(file.exists() for file in own):
            return False
        spec = PathFinder.find_spec(top)
        return bool(spec and spec.origin)

    def owns(self, module: str) -> bool:
        return module.partition(".")[0] in self.packages

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self.owns(name):
            return None
        spec = PathFinder.find_spec(name, path or [str(self.folder.absolute())])
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Uncached(name, spec.loader.path)
        return spec

    def take_modules(self) -> dict[str, ModuleType]:
        tops = tuple(self.packages)  # a quick first test, since thousands of modules are loaded
        names = [name for name in list(sys.modules) if name.startswith(tops) and self.owns(name)]
        return {name: sys.modules.pop(name) for name in names}


_open: list[_Workspace] = []
_one_at_a_time = threading.RLock()


def root() -> Path:
    return _open[-1].folder if _open else Path()


def located(path: str | Path) -> Path:
    """A path from `params.yaml` or a stored file, ready to open."""
    return root() / Path(path).expanduser()


def relative(path: Path) -> str:
    """A path inside the workspace, as it is stored."""
    return path.relative_to(root()).as_posix()


@contextmanager
def opened(folder: Path) -> Iterator[None]:
    """Work in this workspace, in every thread. Its modules are imported afresh each time."""
    with _one_at_a_time:
        workspace = _Workspace(folder)
        hidden = workspace.take_modules()  # another workspace's, or the caller's own
        importlib.invalidate_caches()
        sys.meta_path.insert(0, workspace)
        _open.append(workspace)
        try:
            yield
        except Exception as error:
            relative_paths.explain_missing_file(error, folder)
            raise
        finally:
            _open.pop()
            sys.meta_path.remove(workspace)
            workspace.take_modules()
            sys.modules.update(hidden)


def user_module(name: str) -> ModuleType | None:
    """A module of the workspace, such as `features.custom`, or None if it has no such file."""
    file = root().joinpath(*name.split(".")).with_suffix(".py")
    if not file.is_file():
        return None
    with nullcontext() if _open else opened(root()):
        try:
            return importlib.import_module(name)
        except (FoldwiseError, MemoryError):
            raise
        except Exception as error:
            raise FoldwiseError(_import_failure(file, error)) from error


def _import_failure(file: Path, error: Exception) -> str:
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    lines = [f", line {line}" for name, line in places if Path(name).resolve() == file.resolve()]
    return f"{relative(file)}{''.join(lines[-1:])}: {type(error).__name__}: {error}"


def default_workspace(start: Path) -> Path:
    """The workspace that `start` lies in, or else where one is to be made for it.

    That is `start` itself if it is empty, and otherwise a subfolder, so as not to clutter it.
    """
    for folder in (start, *start.parents):
        if (folder / "params.yaml").is_file():
            return folder
    return start / "foldwise-workspace" if any(start.glob("[!.]*")) else start
