"""Whether saved models and a saved blend belong together.

`dvc repro` may stop, or be run for one stage, after renewing only a part of them.
"""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pipeline.competitions import layout_of
from pipeline.errors import UserError
from pipeline.files import digest, digest_file, read_json, write_json
from pipeline.params import Params
from pipeline.paths import Paths
from pipeline.predictor import Predictor
from pipeline.results import RunResult
from pipeline.rows import Prepared
from pipeline.scoring.blend import saved_answers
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


def require_models(params: Params, name: str) -> Predictor:
    """The saved models, if they can be trusted with new rows."""
    predictor = Predictor(name, params.runs_of(name))
    require(name, params.competition(name).data, predictor.runs)
    return predictor


def require_submission(params: Params, name: str) -> None:
    """Refuse a submission file other than the one that the saved CV score belongs to."""
    competition, paths = params.competition(name), Paths(name)
    submission = Path(competition.submission)
    if not (submission.is_file() and paths.blend.is_dir()):
        raise UserError(f"{name} has no submission yet: run `dvc repro`")
    require(name, competition.data, {})
    rows = Prepared(paths.prepared).rows("test")
    with TemporaryDirectory() as folder:
        expected = Path(folder, submission.name)
        layout_of(competition).write(expected, [(rows, saved_answers(paths.blend, "test"))])
        if digest_file(expected) != digest_file(submission):
            raise UserError(
                f"{submission} does not hold the saved blend's answers, so the CV score is not "
                "its score: run `dvc repro`"
            )
