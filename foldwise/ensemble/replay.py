"""Stored rows through today's code: they must get the features and predictions that they got.

This sees any change of behaviour, whether in the user's code, a helper, a library or a file of
word vectors, and it lets pass an edit that changes no value.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.dataset import Dataset, Features
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import Paths
from foldwise.core.ragged import offsets
from foldwise.data.prepared import Prepared
from foldwise.ensemble.predictor import Predictor
from foldwise.features.featurizer import Featurizer
from foldwise.jobs import provenance
from foldwise.jobs.parts import PROBE, REFIT, evenly, index_of
from foldwise.jobs.results import RunResult
from foldwise.models import model_named

ROWS = 32  # replayed through each run's models
FEATURE_ROWS = 256
# As a fraction of the largest prediction. A network's half precision differs between devices.
TOLERANCE, NEURAL_TOLERANCE = 1e-4, 0.02


def check(predictor: Predictor) -> None:
    paths = predictor.paths
    prepared = Prepared(paths.prepared)
    featurized = any(run.uses_features for run in predictor.runs.values())

    def stored(part: str) -> Dataset:
        rows = prepared.rows(part).unlabelled()
        return _with_stored_features(rows, paths, part) if featurized else rows

    part = "test" if "test" in prepared.parts else "train"
    rows = stored(part)
    if featurized:
        _check_features(rows, paths)
    if len(rows) < ROWS:  # a code competition's test file may have three rows
        part, rows = "train", stored("train")
    if part == "train" and REFIT in predictor.folds:
        part, rows = PROBE, rows.take(index_of(PROBE, rows, REFIT, prepared.scored))
    _check_models(predictor, part, rows)


def changed_features(names: list[str]) -> FoldwiseError:
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
    return FoldwiseError(
        f"features have other values now than the models were trained on ({listed}): "
        "undo the change to their code, or run `dvc repro`"
    )


def _other_rows(paths: Paths) -> FoldwiseError:
    return FoldwiseError(f"{paths.prepared} changed since the models were trained: run `dvc repro`")


def _with_stored_features(rows: Dataset, paths: Paths, part: str) -> Dataset:
    features = Features.load(paths.features, part)
    if len(features.counts) != len(rows):
        raise _other_rows(paths)
    return replace(rows, features=features)


def _same(now: NDArray[Any], before: NDArray[Any]) -> bool:
    return now.shape == before.shape and np.allclose(now, before, 1e-3, 1e-5, equal_nan=True)


def _check_features(every: Dataset, paths: Paths) -> None:
    """A feature that is gone is left to the models that ask for it."""
    featurizer = Featurizer.load(paths.featurizer, every.task)
    rows = every.take(evenly(np.arange(len(every)), FEATURE_ROWS))
    stored, fresh = rows.feature_matrix, featurizer.transform(rows)
    now = dict(zip(fresh.names, fresh.values.T, strict=True))
    before = dict(zip(stored.names, stored.values.T, strict=True))
    own = [name for name in before if name.startswith("custom:")]
    # Training rows got their built-in features from each fold's own lexicon, which is not kept.
    comparable = own if "fold" in rows.frame else list(before)
    changed = [name for name in comparable if name in now and not _same(now[name], before[name])]
    edited = own and provenance.recorded(paths.features).get("code") != provenance.feature_code()
    if changed := changed or (_changed_custom_features(featurizer, paths) if edited else []):
        raise changed_features(changed)


def _changed_custom_features(featurizer: Featurizer, paths: Paths) -> list[str]:
    """On every training row, since an edit may touch only a few of them."""
    train = _with_stored_features(Prepared(paths.prepared).rows("train"), paths, "train")
    stored = train.feature_matrix
    has_features = stored.counts > 0  # where features are per token, a row may have none
    firsts = offsets(stored.counts)[:-1][has_features]
    return [
        name
        for name, values in featurizer.custom(train.frame).items()
        if name in stored.names
        and not _same(values[has_features], stored.values[firsts, stored.names.index(name)])
    ]


def _check_models(predictor: Predictor, part: str, every: Dataset) -> None:
    """One fold's models of each run, on the stored features and predictions that they had."""
    fold, models = next(iter(predictor.folds.items()))
    results = {name: RunResult.of(name, run) for name, run in predictor.runs.items()}
    stored = {name: result.seen_by(fold, part) for name, result in results.items()}
    if any(len(predictions) != every.starts[-1] for predictions in stored.values()):
        raise _other_rows(predictor.paths)
    index = evenly(every.validated_in(fold) if part == "train" else np.arange(len(every)), ROWS)
    rows, units = every.take(index), every.units(index)
    before = {name: predictions[units] for name, predictions in stored.items()}
    for name, seeds in models.items() if len(units) else ():
        now = np.mean([model.predict(rows, before) for model in seeds], axis=0)
        if not _agree(now, before[name], model_named(predictor.runs[name].model).neural):
            raise FoldwiseError(
                f"{name}'s saved models no longer give their stored predictions, so their code, "
                "their rows or a file that they read has changed: undo that, or run `dvc repro`"
            )


def _agree(now: NDArray[Any], before: NDArray[Any], neural: bool) -> bool:
    if now.shape != before.shape:
        return False
    gaps, scale = np.abs(now - before).max(axis=1), np.abs(before).max()
    if neural:
        return bool(gaps.mean() <= NEURAL_TOLERANCE * max(scale, 1))
    return bool(gaps.max() <= TOLERANCE * scale)
