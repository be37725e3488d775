"""`foldwise init`: a git and DVC repository with its own copy of the code."""

import shlex
import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.workspace.files import release_files, remember, write_file

PARAMS = """\
# `foldwise add` writes entries here, and after that they are yours to edit.
competitions: {}

runs: {}
"""


def run(args: Namespace) -> None:
    folder: Path = args.folder
    files = release_files()
    contents = files | {"params.yaml": PARAMS.encode()}
    tops = sorted({Path(name).parts[0] for name in contents})
    if taken := [name for name in tops if (folder / name).exists()]:
        raise FoldwiseError(
            f"{folder} already has {taken[0]}: name a new folder, "
            "or run `foldwise upgrade` in it if it is a workspace"
        )
    for name, content in contents.items():
        write_file(folder / name, content)
    remember(folder, files)
    if shutil.which("git"):
        _start_history(folder, [*tops, ".foldwise"])
    else:
        write_file(folder / ".dvc" / "config.local", b"[core]\n    no_scm = true\n")
        print("There is no git here, so `dvc exp` and `dvc metrics diff` will not work.")
    print(f"Made a workspace. Next: cd {shlex.quote(str(folder))}, foldwise add SOURCE, dvc repro")


def _start_history(folder: Path, names: list[str]) -> None:
    def git(*words: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["git", "-C", folder, *words], capture_output=True, check=False)

    had_history = (folder / ".git").exists()
    if (made := git("init")).returncode:
        raise FoldwiseError(f"`git init` failed in {folder}: {made.stderr.decode().strip()}")
    git("add", "--", *names)
    if had_history or git("commit", "-m", "Start a Foldwise workspace").returncode:
        print("Commit the new files with git before you use `dvc exp`.")
