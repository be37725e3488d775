"""`foldwise upgrade`: a three-way merge of the old release, the workspace and the new release."""

import shutil
import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.workspace.files import PRISTINE, release_files, remember, remembered, write_file


def run(args: Namespace) -> None:
    folder = next((p for p in (args.cwd, *args.cwd.parents) if (p / PRISTINE).is_file()), None)
    if folder is None:
        raise FoldwiseError("this is no workspace from `foldwise init`; update a clone with git")
    old, new = remembered(folder), release_files()
    changed = sorted(name for name in old | new if old.get(name) != new.get(name))
    for name in changed:
        print(f"{name}: {_upgrade(folder / name, old.get(name), new.get(name))}")
    remember(folder, new)
    print("Next: dvc repro" if changed else "The workspace has the installed release already.")


def _upgrade(path: Path, old: bytes | None, new: bytes | None) -> str:
    """Bring one file up, and say what was done. None stands for no file."""
    mine = path.read_bytes() if path.exists() else None
    if new is None:
        if mine not in (old, None):
            return "kept, as you edited it; the release no longer has it"
        path.unlink(missing_ok=True)
        return "deleted"
    if mine in (old, new):
        write_file(path, new)
        return "added" if old is None else "replaced"
    if mine is not None and old is not None and (merged := _merge(mine, old, new)) is not None:
        write_file(path, merged)
        return "merged with your edits"
    write_file(path.with_name(f"{path.name}.new"), new)
    return f"CONFLICT: yours is kept; merge {path.name}.new into it by hand"


def _merge(mine: bytes, old: bytes, new: bytes) -> bytes | None:
    if not shutil.which("git"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        versions = {"mine": mine, "old": old, "new": new}
        for name, content in versions.items():
            Path(folder, name).write_bytes(content)
        command = ["git", "merge-file", "--stdout", *versions]
        merged = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return None if merged.returncode else merged.stdout
