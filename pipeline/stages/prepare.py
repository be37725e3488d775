"""`prepare@N`: the organisers' files as rows, with folds."""

from pathlib import Path

from pipeline import folds
from pipeline.competitions import layout_of
from pipeline.files import digest_file, replacing_folder, write_json
from pipeline.params import Params
from pipeline.paths import Paths
from pipeline.rows import Prepared


def run(params: Params, name: str) -> None:
    competition = params.competition(name)
    parts = layout_of(competition).read()
    split = folds.split(parts["train"], competition.validation)
    parts["train"] = split.rows
    with replacing_folder(Paths(name).prepared) as folder:
        Prepared(folder).save(parts, split.folds, split.scored)
        # DVC then sees a change in any file of the source that a run names, such as its scores.
        write_json(folder / "source.json", {"hash": digest_file(Path(competition.source))})
    counts = ", ".join(f"{len(rows):,} {part}" for part, rows in parts.items())
    print(f"{name}: {counts} rows; {len(split.folds)} folds")
