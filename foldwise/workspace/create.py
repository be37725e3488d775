"""A new workspace: the template's files, and empty params."""

from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.workspace.record import RECORD, release_files, write_file, write_record

PARAMS = b"""\
# `foldwise add` writes entries here, and after that they are yours to edit.
competitions: {}

runs: {}
"""
NO_GIT = Path(".dvc", "config.local")  # it lets DVC work outside a git repository


def create(folder: Path) -> list[str]:
    """Write the files, without running git or DVC, and return their paths in the workspace.

    The folder may hold other files, such as data or notebooks. None is overwritten.
    """
    files = release_files()
    if (folder / "params.yaml").exists():
        raise FoldwiseError(
            f"{folder} already has params.yaml: name a new folder, "
            "or run `foldwise upgrade` in it if it is a workspace"
        )
    for name, content in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise FoldwiseError(f"{folder} already has {name}: name a new folder")
    for name, content in files.items():
        write_file(folder / name, content)
    (folder / "submissions").mkdir(exist_ok=True)
    if not (folder / NO_GIT).exists() and not (folder / ".git").exists():
        write_file(folder / NO_GIT, b"[core]\n    no_scm = true\n")
    write_record(folder, files)
    write_file(folder / "params.yaml", PARAMS)  # last, since it marks the folder as a workspace
    return [*files, RECORD.as_posix(), "params.yaml"]
