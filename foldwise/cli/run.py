"""`foldwise run`: every stage in one process, with neither git nor DVC."""

import os
from argparse import Namespace
from pathlib import Path

from foldwise import params
from foldwise.adding.request import Request
from foldwise.api.session import competition_for, create_if_missing
from foldwise.cli.add import flags_of
from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import default_workspace, opened
from foldwise.stages import everything


def run(args: Namespace) -> None:
    flags = flags_of(args)
    if args.source is None:
        if flags:
            flag = next(iter(flags)).replace("_", "-")
            raise FoldwiseError(f"--{flag} is for adding a competition: give its SOURCE too")
        settings = params.load()
        if not settings.competitions:
            raise FoldwiseError(f"{params.FILE} has no competition yet: run `foldwise run SOURCE`")
        for name in settings.competitions:
            everything.run(settings, name)
        return
    request, workspace = Request.of(args.source, args.cwd, flags), default_workspace(args.cwd)
    create_if_missing(workspace, request)
    os.chdir(workspace)  # as for every command, so that messages name short paths
    with opened(Path()):
        name = competition_for(request, flags, name_first=True)
        everything.run(params.load(), name)
