"""`prepare@N`: the organisers' files as rows, with folds."""

import shutil
from pathlib import Path

from foldwise.core.files import digest_file, replacing, replacing_folder, write_json
from foldwise.core.paths import Paths
from foldwise.data import folds
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.params import Params


def run(params: Params, name: str) -> None:
    competition = params.competition(name)
    _keep_editable(Path(competition.source))
    parts = layout_of(competition).read()
    split = folds.split(parts["train"], competition.validation)
    parts["train"] = split.rows
    with replacing_folder(Paths(name).prepared) as folder:
        Prepared(folder).save(parts, split.folds, split.scored)
        # DVC then sees a change in any file of the source that a run names, such as its scores.
        write_json(folder / "source.json", {"hash": digest_file(Path(competition.source))})
    counts = ", ".join(f"{len(rows):,} {part}" for part, rows in parts.items())
    print(f"{name}: {counts} rows; {len(split.folds)} folds")


def _keep_editable(source: Path) -> None:
    """DVC turns a changed file into a read-only link to its cache, but people correct data."""
    for file in [file for file in source.rglob("*") if file.is_file()]:
        facts = file.stat()
        if facts.st_nlink > 1 and not facts.st_mode & 0o200:
            with replacing(file) as draft:
                shutil.copyfile(file, draft)
