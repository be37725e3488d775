"""What the API and `foldwise run` share: entering a workspace, and choosing a competition in it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foldwise import params
from foldwise.adding.add import add
from foldwise.adding.commit import recover
from foldwise.adding.request import Request
from foldwise.core.errors import FoldwiseError, as_foldwise_errors
from foldwise.core.paths import UNFINISHED_ADD
from foldwise.core.workspace import opened
from foldwise.params.editor import Editor
from foldwise.workspace.create import create
from foldwise.workspace.record import require_current


@contextmanager
def inside(workspace: Path) -> Iterator[None]:
    """Open a workspace by its absolute path. Errors read as they do on the command line."""
    if not (workspace / params.FILE).is_file():
        raise FoldwiseError(f"{workspace} is no workspace, as it has no {params.FILE}")
    try:
        with as_foldwise_errors():
            require_current(workspace)
            with opened(workspace):
                if (workspace / UNFINISHED_ADD).exists():
                    recover(track=True)
                yield
    except FoldwiseError as error:
        error.args = (str(error).replace(f"{workspace}{os.sep}", ""),)
        raise


def create_if_missing(workspace: Path, request: Request) -> None:
    if (workspace / params.FILE).is_file():
        return
    request.require_source()
    if workspace.is_relative_to(request.path.resolve()):
        raise FoldwiseError(
            f"the new workspace {workspace} would lie inside {request.source}: "
            "give a folder with only the data, or work from another folder"
        )
    create(workspace)
    print(f"Made the workspace {workspace}")


def competition_for(request: Request, flags: Mapping[str, Any], name_first: bool = False) -> str:
    """The name of the open workspace's competition for this request, which is added if it is new.

    A competition's name without flags stands for it, unless a path of that name exists.
    `name_first` takes it for the name even then.
    """
    is_name = request.source in Editor().competitions and all(v is None for v in flags.values())
    if is_name and (name_first or not request.path.exists()):
        print(f"Running {request.source} as {params.FILE} has it")
        return request.source
    name, summary = add(request, reuse=True)
    print(summary)
    return name
