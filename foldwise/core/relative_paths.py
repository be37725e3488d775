"""A user's code that opens a file by a path relative to the workspace.

That works under the commands, which run in the workspace. The API leaves the working directory
where it is, so there such a path finds no file or, worse, another one.
"""

import ast
import filecmp
import os
from pathlib import Path

from foldwise.core.errors import FoldwiseError


def refuse_other_file(module: Path, source: bytes, workspace: Path) -> None:
    """Refuse a module that would read a file of the working directory in place of its own.

    Its jobs would be stored under the hash of a file that they never read.
    """
    if b"__file__" in source or b"located(" in source:  # it builds its paths itself
        return
    nodes = (n for n in ast.walk(ast.parse(source, module)) if isinstance(n, ast.Constant))
    strings = (node.value for node in nodes if isinstance(node.value, str))
    # Unlike Path's tests, those of os.path take any string, however long.
    for name in filter(os.path.isfile, strings):
        own = workspace / name
        if own.is_file() and not own.samefile(name) and not filecmp.cmp(name, own, shallow=False):
            raise _error(f"{module} names {name}, which is another file", workspace)


def explain_missing_file(error: BaseException | None, workspace: Path) -> None:
    """Raise a clearer error if the cause is a file that the workspace has and this folder lacks."""
    while error is not None:
        if isinstance(error, FileNotFoundError):
            name = str(error.filename or str(error).removesuffix(" not found."))  # NumPy's words
            is_there, is_here = map(os.path.exists, (workspace / name, Path(name)))
            if is_there and not is_here:
                raise _error(f"your code opens {name}, which is not", workspace) from error
        error = error.__cause__


def _error(problem: str, workspace: Path) -> FoldwiseError:
    return FoldwiseError(
        f"{problem} in the working directory, {Path.cwd()}. Build the path from your module's own, "
        f"as in `Path(__file__).with_name(...)`, or call `os.chdir({str(workspace)!r})` first"
    )
