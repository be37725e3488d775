"""The steps of `prepare@N`: the organisers' files in, datasets with folds out."""

import shutil
from pathlib import Path

from foldwise.config.competition import Competition
from foldwise.core.dataset import Dataset
from foldwise.core.files import digest_file, replacing, replacing_folder, write_json
from foldwise.core.paths import Paths
from foldwise.core.workspace import located
from foldwise.data.folds import Split
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared


def read(competition: Competition) -> dict[str, Dataset]:
    """The source's parts by name: `train`, and `test` and `dev` where it has them."""
    _keep_editable(located(competition.source))
    return layout_of(competition).read()


def save(name: str, competition: Competition, parts: dict[str, Dataset], split: Split) -> None:
    """Write `work/N/prepared`. The training rows are those of `split`, which have their folds."""
    parts = parts | {"train": split.rows}
    with replacing_folder(Paths(name).prepared) as folder:
        Prepared(folder).save(parts, split.folds, split.scored)
        # Later stages then see a change in any file of the source, such as imported predictions.
        write_json(folder / "source.json", {"hash": digest_file(located(competition.source))})
    counts = ", ".join(f"{len(rows):,} {part}" for part, rows in parts.items())
    print(f"{name}: {counts} rows; {len(split.folds)} folds")


def _keep_editable(source: Path) -> None:
    """DVC turns a changed file into a read-only link to its cache, but people correct data."""
    for file in [file for file in source.rglob("*") if file.is_file()]:
        facts = file.stat()
        if facts.st_nlink > 1 and not facts.st_mode & 0o200:
            with replacing(file) as draft:
                shutil.copyfile(file, draft)
