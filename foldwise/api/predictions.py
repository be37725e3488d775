"""Stored predictions as tables, in the columns that `model: imported` reads."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.api.typed import typed, typed_labels
from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.files import read_arrays
from foldwise.core.paths import Paths
from foldwise.core.task import Unit
from foldwise.data.prepared import Prepared
from foldwise.data.readers.table import folded
from foldwise.ensemble.blend import Blend
from foldwise.jobs.plan import plan
from foldwise.jobs.results import RunResult
from foldwise.params import Params


def run_named(params: Params, name: str, run: str) -> str:
    """A run may be named without its competition: `gbm` for `spooky-gbm`."""
    runs = params.runs_of(name)
    full = run if run in runs else f"{name}-{run}"
    if full not in runs:
        raise FoldwiseError(f"{name} has no run '{run}'; {nearest(full, runs)}")
    return full


def predictions_frame(
    params: Params, name: str, run: str | None, part: str, same_rows: bool = False
) -> pd.DataFrame:
    """One run's predictions or the blend's. For `train`: the validated rows, out of fold.

    `same_rows` says that the prepared rows are known to be those that were trained on.
    """
    params.competition(name)
    paths, run = Paths(name), run and run_named(params, name, run)
    if not (RunResult.of(run, params.run(run)).folder if run else paths.blend).is_dir():
        raise FoldwiseError(f"{run or name} is not trained yet: run `foldwise run {name}`")
    prepared = Prepared(paths.prepared)
    if part not in prepared.parts:
        raise FoldwiseError(f"{name} has no {part} rows; {nearest(part, prepared.parts)}")
    rows = prepared.rows(part)
    index = np.arange(len(rows))
    if part == "train":
        index = np.flatnonzero(rows.frame["fold"].isin(prepared.scored))
    if not same_rows:
        _require_current(params, name, run)
    if run:
        predictions = RunResult.of(run, params.run(run)).predictions[part][rows.units(index)]
    else:
        predictions = _blended(params, rows, paths, part)
    rows = rows.take(index)
    columns: dict[str, Any] = {"id": typed(rows.frame["id"])}
    targets, outputs = COLUMNS[rows.task.unit]
    if part == "train":
        columns |= {"fold": rows.frame["fold"].to_numpy(np.int64), **targets(rows)}
    return pd.DataFrame(columns | outputs(rows, predictions))


def _require_current(params: Params, name: str, run: str | None) -> None:
    """Predictions are matched to rows by position, so they must come from these very rows."""
    for each in [run] if run else Blend.load(Paths(name).blend).members:
        result = RunResult.of(each, params.run(each))
        stored = {job["hash"] for job in result.jobs} if result.manifest.exists() else set()
        if not stored.issuperset(job.hash for job in plan(params, each)):
            raise FoldwiseError(f"{each}'s params, data or code changed: run `foldwise run {name}`")


def _blended(params: Params, rows: Dataset, paths: Paths, part: str) -> Predictions:
    """For `train` they are nested: a fold's weights and calibration come from the other folds."""
    if part == "train":
        logits = read_arrays(paths.blend / "logits.safetensors")["train"]
    else:
        blend = Blend.load(paths.blend)
        results = {run: RunResult.of(run, params.run(run)) for run in blend.members}
        logits = blend.mix({run: r.answered(part, blend.folds) for run, r in results.items()})
    return rows.task.link.predictions(logits).astype(np.float32)


def _row_targets(rows: Dataset) -> dict[str, Any]:
    task, y = rows.task, rows.targets
    hard = task.link.probabilistic and np.array_equal(y, rows.hard_targets)
    if task.has_classes and hard:
        labels = list(typed_labels(task).values())
        return {"target": [labels[number] for number in rows.classes]}
    # Through text, so that a float32's 0.1 is 0.1.
    values = y.astype(np.int64) if hard else y.astype(str).astype(np.float64)
    if task.width == 1:
        return {"target": values[:, 0]}
    return {f"target:{name}": values[:, i] for i, name in enumerate(task.output_names)}


def _row_outputs(rows: Dataset, predictions: Predictions) -> dict[str, Any]:
    if rows.task.width == 1:
        return {"prediction": predictions[:, 0]}
    names = rows.task.output_names
    if any(folded(name) in ("id", "fold", "target", "") or ":" in name for name in names):
        names = [f"prediction:{name}" for name in names]
    return dict(zip(names, predictions.T, strict=True))


def _character_targets(rows: Dataset) -> dict[str, Any]:
    """Each row's substring, or its spans as [start, end] pairs."""
    answers = rows.frame["answer"]
    return {
        "target": [a if isinstance(a, str) else np.reshape(a, (-1, 2)).tolist() for a in answers]
    }


def _character_outputs(rows: Dataset, predictions: Predictions) -> dict[str, Any]:
    """For each row, an array with the probabilities of its characters."""
    arrays = np.split(predictions[:, 0] if rows.task.width == 1 else predictions, rows.starts[1:-1])
    return {"prediction": pd.Series(arrays, dtype=object)}


COLUMNS = {
    Unit.ROW: (_row_targets, _row_outputs),
    Unit.CHARACTER: (_character_targets, _character_outputs),
}
