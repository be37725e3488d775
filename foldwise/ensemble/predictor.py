"""New rows through the saved features, fold models and blend, as the test rows went."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.config.files import named_files
from foldwise.config.run import Run, parents_first
from foldwise.core.dataset import Answers, Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import Paths
from foldwise.core.workspace import located
from foldwise.data.memory import available
from foldwise.ensemble.blend import Blend
from foldwise.jobs.fold_model import FoldModel
from foldwise.jobs.results import RunResult
from foldwise.models import model_named

MOST_BYTES = 4_000_000_000  # of loaded models, so that a GPU of 8 GB still has room to predict
EXPANSION = 3  # half-precision weights double as they load, and vocabularies become dicts
NEURAL_BYTES = 300_000_000  # at least, as a frozen encoder from the hub is not among the files


def needed_runs(members: list[str], runs: dict[str, Run]) -> dict[str, Run]:
    """The blend's members and all that they feed on, parents first."""
    if gone := [name for name in members if name not in runs]:
        raise FoldwiseError(f"the saved blend uses {gone[0]}, which is no run now: run `dvc repro`")
    needed = set(members)
    ordered = list(parents_first(runs).items())
    for name, run in reversed(ordered):
        if name in needed:
            needed.update(run.feeds)
    return {name: run for name, run in ordered if name in needed}


def _bytes_when_loaded(model: FoldModel) -> int:
    """An estimate from the model's files, and from those that it reads as it loads."""
    paths = [model.folder, *(located(path) for path, _ in named_files(model.run))]
    files = (file for path in paths for file in [path, *path.rglob("*")] if file.is_file())
    size = EXPANSION * sum(file.stat().st_size for file in files)
    return max(size, NEURAL_BYTES) if model_named(model.run.model).neural else size


class Predictor:
    """Models stay loaded between calls as far as `memory` bytes allow. The rest load each time.

    Every call uses every model in the same order, so evicting the least recently used one would
    keep none. The smallest are kept instead.
    """

    def __init__(self, name: str, runs: dict[str, Run], memory: int | None = None) -> None:
        self.paths = Paths(name)
        if not self.paths.blend.is_dir():
            raise FoldwiseError(f"{name} has no trained models here: run `dvc repro` or `dvc pull`")
        self.blend = Blend.load(self.paths.blend)
        # Models are opened with the settings that they were trained with, whatever params says now.
        results = {run: RunResult.of(run, settings) for run, settings in runs.items()}
        trained = {run: result.run for run, result in results.items() if result.manifest.exists()}
        self.runs = needed_runs(list(self.blend.members), trained)
        if len({results[run].is_refit for run in self.runs}) > 1:
            raise FoldwiseError(
                f"only some of {name}'s runs are trained as `blend.refit` says: run `dvc repro`"
            )
        self.folds: dict[int, dict[str, list[FoldModel]]] = {}
        for run, settings in self.runs.items():
            if not settings.keep_models:
                raise FoldwiseError(
                    f"{run} kept no models: set `keep_models: true` and `dvc repro`"
                )
            for job in results[run].answering_jobs(self.blend.folds):
                seeds = self.folds.setdefault(job["fold"], {}).setdefault(run, [])
                seeds.append(FoldModel(settings, job["seed"], results[run].job_model(job)))
        self._featurizer: Any = None
        self._all_neural = all(model_named(run.model).neural for run in self.runs.values())
        self._keep_loaded(min(available() // 4, MOST_BYTES) if memory is None else memory)

    def _keep_loaded(self, memory: int) -> None:
        models = [m for runs in self.folds.values() for seeds in runs.values() for m in seeds]
        sizes = {model: _bytes_when_loaded(model) for model in models}
        for model in sorted(models, key=sizes.__getitem__):
            memory -= sizes[model]
            model.kept = memory >= 0

    def _with_features(self, rows: Dataset) -> Dataset:
        if not any(run.uses_features for run in self.runs.values()):
            return rows
        from foldwise.features.featurizer import Featurizer

        if self._featurizer is None:
            self._featurizer = Featurizer.load(self.paths.featurizer, rows.task)
        return replace(rows, features=self._featurizer.transform(rows))

    def answers(self, rows: Dataset) -> Answers:
        if self._all_neural:
            return self._answers(rows)
        from foldwise.text.pools import sharing  # networks do without its libraries

        with sharing(lambda: rows.texts):
            return self._answers(rows)

    def _answers(self, rows: Dataset) -> Answers:
        rows = self._with_features(rows)
        folds = []
        for models in self.folds.values():
            predictions: dict[str, Predictions] = {}
            for run, seeds in models.items():
                predictions[run] = np.mean(
                    [model.predict(rows, predictions) for model in seeds], axis=0
                )
            folds.append(predictions)
        means = {run: np.mean([fold[run] for fold in folds], axis=0) for run in self.blend.members}
        return self.blend.answers(rows, means)
