"""Files in a competition's source folder that the user's code reads, such as a word list.

A kernel builds that folder from Kaggle's files, which hold the hidden test rows. The local copies
therefore travel in another folder, and are used only for names that Kaggle does not have.
"""

import math
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from foldwise.config.competition import Competition
from foldwise.config.run import Run
from foldwise.core.workspace import located
from foldwise.kaggle.mounted import Mounted
from foldwise.runners.bundle import Bundle
from foldwise.runners.code import code_bundle, name_in_workspace, workspace_files

LOCAL_COPIES = "local-copies"


def source_in_kernel(name: str, competition: Competition) -> str:
    """The same folder as at home where possible, since the user's code may name it."""
    folder = name_in_workspace(located(competition.source))
    return f"data/{name}" if folder in (None, ".") else str(folder)


def kernel_code(
    runs: Collection[Run], competition: Competition, source: str, max_bytes: float = math.inf
) -> tuple[Bundle, list[str]]:
    """The code bundle, and the names within `source` of the files that the code reads there.

    The competition's own rows are never copied, nor is a file of more than `max_bytes`.
    """
    data, files, names = competition.data, workspace_files(runs), []
    tables = list(filter(None, [data.train, data.train_labels, data.test, data.sample, data.dev]))
    for path in [path for path in map(PurePosixPath, files) if path.is_relative_to(source)]:
        file, name = files.pop(str(path)), path.relative_to(source)
        names.append(str(name))
        holds_rows = any(name.is_relative_to(table) or name.match(table) for table in tables)
        if not holds_rows and located(str(path)).stat().st_size <= max_bytes:
            files[f"{LOCAL_COPIES}/{name}"] = file
    return code_bundle(files), names


def restore(mounted: Mounted, names: list[str]) -> None:
    """In the kernel: put each of these files in the source folder, preferring Kaggle's."""
    for name in names:
        copy, target = located(Path(LOCAL_COPIES, name)), mounted.source / name
        if not copy.exists():
            mounted.require(name)
        elif mounted.find(name) != name:
            target.parent.mkdir(parents=True, exist_ok=True)
            copy.rename(target)
