"""Workspaces for benchmarks, made with the commands that users type."""

import subprocess
from pathlib import Path

from foldwise.core.files import remove
from foldwise.core.paths import Paths
from foldwise.data.prepared import Prepared

HOME = Path("work", "benchmarks")
ARCHIVES = {"quora": "quora.zip", "fnc-1": "fnc-1.zip", "propaganda": "propaganda.tgz"}


def command(folder: Path, *words: object) -> None:
    subprocess.run(list(map(str, words)), cwd=folder, check=True, stdout=subprocess.DEVNULL)


def fresh(label: str, source: Path, name: str) -> Path:
    """A new workspace with one competition under `quick`."""
    folder = HOME / label
    remove(folder)
    command(Path(), "foldwise", "init", folder)
    command(folder, "foldwise", "add", source.resolve(), "--name", name, "--preset", "quick")
    return folder


def prepared(data: Path, name: str) -> Prepared:
    """From `data` itself if it is a workspace that has prepared them, or else from the archive."""
    for folder in (data, HOME / name):
        if (folder / Paths(name).prepared).is_dir():
            return Prepared(folder / Paths(name).prepared)
    command(fresh(name, data / ARCHIVES[name], name), "foldwise", "stage", "prepare", name)
    return prepared(data, name)
