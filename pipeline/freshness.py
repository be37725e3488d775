"""Whether saved models and a saved blend belong together.

`dvc repro` may stop, or be run for one stage, after renewing only a part of them.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.files import digest, digest_file, read_json, write_json
from pipeline.paths import Paths
from pipeline.results import RunResult
from pipeline.settings.competition import Data
from pipeline.settings.run import Run

FILE = "made-from.json"


def meaning(data: Data) -> str:
    """Of the keys that say what a model reads, and what its outputs stand for."""
    return digest(data.task, data.text, data.side, data.labels)


def record(folder: Path, sources: Iterable[Path], **more: Any) -> None:
    hashes = {source.as_posix(): digest_file(source) for source in sources}
    write_json(folder / FILE, {"sources": hashes, **more})


def require(name: str, data: Data, runs: dict[str, Run]) -> None:
    blend = Paths(name).blend
    if read_json(blend / FILE)["meaning"] != meaning(data):
        raise UserError(f"{name}'s task, columns or labels changed since training: run `dvc repro`")
    for folder in [*(RunResult.of(*run).folder for run in runs.items()), blend]:
        for source, known in read_json(folder / FILE)["sources"].items():
            if not Path(source).exists() or digest_file(Path(source)) != known:
                raise UserError(f"{source} changed since {folder} was made: run `dvc repro`")
