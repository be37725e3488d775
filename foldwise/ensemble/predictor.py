"""New rows through the saved features, fold models and blend, as the test rows went."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.config.run import Run, parents_first
from foldwise.core.dataset import Answers, Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import Paths
from foldwise.ensemble.blend import Blend
from foldwise.jobs.fold_model import FoldModel
from foldwise.jobs.results import RunResult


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


class Predictor:
    def __init__(self, name: str, runs: dict[str, Run]) -> None:
        self.paths = Paths(name)
        if not self.paths.blend.is_dir():
            raise FoldwiseError(f"{name} has no trained models here: run `dvc repro` or `dvc pull`")
        self.blend = Blend.load(self.paths.blend)
        # Models are opened with the settings that they were trained with, whatever params says now.
        results = {run: RunResult.of(run, settings) for run, settings in runs.items()}
        trained = {run: result.run for run, result in results.items() if result.manifest.exists()}
        self.runs = needed_runs(list(self.blend.members), trained)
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

    def _with_features(self, rows: Dataset) -> Dataset:
        if not any(run.uses_features for run in self.runs.values()):
            return rows
        from foldwise.features.featurizer import Featurizer

        if self._featurizer is None:
            self._featurizer = Featurizer.load(self.paths.featurizer, rows.task)
        return replace(rows, features=self._featurizer.transform(rows))

    def answers(self, rows: Dataset) -> Answers:
        rows = self._with_features(rows)
        folds = []
        for models in self.folds.values():
            scores: dict[str, Predictions] = {}
            for run, seeds in models.items():
                scores[run] = np.mean([model.predict(rows, scores) for model in seeds], axis=0)
            folds.append(scores)
        means = {run: np.mean([fold[run] for fold in folds], axis=0) for run in self.blend.members}
        return self.blend.answers(rows, means)
