"""A folder of `.txt` files as a table: `pos/17.txt` is the row `pos/17`, with the label `pos`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.readers.opening import encoding_of, is_litter, text_lines
from foldwise.data.readers.table import Table, shown, table_of

NO_CLASS = re.compile("unsup(ervised)?|unlabell?ed", re.IGNORECASE)


def _texts(folder: Path, pattern: str) -> list[Path]:
    """In natural order, so that 2.txt comes before 10.txt."""

    def order(path: Path) -> tuple[str, str]:
        return re.sub("[0-9]+", lambda found: found[0].zfill(20), str(path)), str(path)

    found = (path for path in folder.glob(pattern) if path.suffix.lower() == ".txt")
    names = (path.relative_to(folder) for path in found if path.is_file())
    return [folder / name for name in sorted(names, key=order) if not is_litter(name.as_posix())]


def by_class(folder: Path) -> dict[str, list[Path]]:
    """The texts in each of the folder's class folders."""
    folders = sorted(
        path for path in folder.iterdir() if path.is_dir() and not is_litter(path.name)
    )
    return {path.name: texts for path in folders if (texts := _texts(path, "**/*"))}


def tables(folder: Path, data: Data, size: int) -> Iterator[Table]:
    classes, loose, notes = by_class(folder), _texts(folder, "*"), []
    if len(classes) > 1:
        unused = [name for name in classes if NO_CLASS.fullmatch(name)]
        rows = [(path, name) for name in classes if name not in unused for path in classes[name]]
        if unused := [*unused, *(path.name for path in loose)]:
            notes.append(f"not read, since they are no class: {shown(', '.join(unused))}")
    else:  # a single folder, such as test/unknown, names no class
        rows = [(path, "") for path in _texts(folder, "**/*")]
    if not rows:
        raise FoldwiseError(f"{folder} holds no .txt files: name a table, or a folder of texts")
    for start in range(0, len(rows), size):
        paths, labels = zip(*rows[start : start + size], strict=True)
        columns = {
            "id": [path.relative_to(folder).with_suffix("").as_posix() for path in paths],
            "text": ["".join(text_lines(p, encoding_of(p, data))).rstrip("\r\n") for p in paths],
        }
        if labels[0]:
            columns["label"] = list(labels)
        table = table_of(folder, list(columns), columns.values(), np.ones((len(paths), 2), int))
        yield replace(table, notes=tuple(notes), files=np.array(paths, object))
