"""The Python API. It shares its workspace and store of jobs with `foldwise run` and `dvc repro`."""

from pathlib import Path
from typing import Any

from foldwise import params
from foldwise.adding.request import Request
from foldwise.api import frames
from foldwise.api.result import Result
from foldwise.api.session import competition_for, create_if_missing, inside
from foldwise.core.errors import FoldwiseError, as_foldwise_errors
from foldwise.core.files import digest_file
from foldwise.core.workspace import default_workspace
from foldwise.stages import everything

__all__ = ["Result", "fit", "load"]


def fit(source: Any = None, *, workspace: str | Path | None = None, **flags: Any) -> Result:
    """Add a competition to a workspace, run every stage, and return the result.

    `source` is a folder, an archive, one labelled file or DataFrame, a Kaggle slug, or the name of
    a competition that the workspace has. The other keywords are the flags of `foldwise add`, such
    as `name`, `metric`, `preset`, `text`, `target`, `folds` and `group`. With or without a source,
    `train`, `test`, `sample`, `dev` and `extra` may be DataFrames or paths.

    The workspace is made if it is not there. By default it is the one that the working directory
    lies in, or else `foldwise-workspace`, or the working directory itself if that is empty.

    Calling this again repeats no finished job, and keeps your edits to `params.yaml`. With other
    data under the same name, or other flags after such edits, it asks for `replace=True`.
    """
    if frames.is_frame(source) and flags.get("train") is None:
        source, flags = None, {**flags, "train": source}
    if not isinstance(source, str | Path | None):
        raise FoldwiseError(f"the source must be a path or a slug, not a {type(source).__name__}")
    for flag in ("text", "target", "side", "id", "group"):
        if hasattr(flags.get(flag), "iloc"):
            raise FoldwiseError(f"`{flag}` takes the name of a column of `train`, not its values")
    with as_foldwise_errors(), frames.scratch_folder() as scratch:
        base, folder = Path.cwd(), _folder(workspace)
        flags = frames.as_files(flags, scratch, base if source is None else None)
        if source is None and flags.get("name") is None:
            flags["name"] = (
                f"train-{digest_file(scratch)[:6]}"  # other rows are another competition
            )
        request = Request.of(str(scratch if source is None else source), base, flags)
        if source is None and flags.get("train") is None:
            raise FoldwiseError("there is nothing to train on: pass a source, or `train`")
        create_if_missing(folder, request)
        with inside(folder):
            name = competition_for(request, flags)
    with inside(folder):
        everything.run(params.load(), name)
    return Result(name, folder, just_trained=True)


def load(name: str | None = None, workspace: str | Path | None = None) -> Result:
    """A competition that is trained already. Where the workspace has only one, it needs no name."""
    folder = _folder(workspace)
    if name is None:
        with inside(folder):
            names = list(params.load().competitions)
        if len(names) != 1:
            raise FoldwiseError(
                f"name a competition of {folder}: {', '.join(names) or 'it has none'}"
            )
        name = names[0]
    return Result(name, folder)


def _folder(workspace: str | Path | None) -> Path:
    folder = default_workspace(Path.cwd()) if workspace is None else Path(workspace)
    return folder.expanduser().resolve()
