"""`foldwise init`: a new workspace, as a git and DVC repository."""

import shlex
import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.workspace.create import NO_GIT, create


def run(args: Namespace) -> None:
    folder: Path = args.folder
    names = create(folder)
    if shutil.which("git"):
        _start_history(folder, names)
    else:
        print("There is no git here, so `dvc exp` and `dvc metrics diff` will not work.")
    print(f"Made a workspace. Next: cd {shlex.quote(str(folder))}, foldwise add SOURCE, dvc repro")


def _start_history(folder: Path, names: list[str]) -> None:
    def git(*words: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["git", "-C", folder, *words], capture_output=True, check=False)

    had_history = (folder / ".git").exists()
    if (made := git("init")).returncode:
        raise FoldwiseError(f"`git init` failed in {folder}: {made.stderr.decode().strip()}")
    if not had_history:
        (folder / NO_GIT).unlink()
    git("add", "--", *names)
    if had_history or git("commit", "-m", "Start a Foldwise workspace").returncode:
        print("Commit the new files with git before you use `dvc exp`.")
