"""A model with all that its run puts around it: sentence view, gate, resampling and cleaning."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.config.run import Run
from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.jobs import gates, resampling
from foldwise.jobs.cleaning import cleaned
from foldwise.jobs.isolation import isolated
from foldwise.jobs.sentences import sentence_labels, sentence_rows
from foldwise.models import model_named
from foldwise.models.base import Model

# Every job is hashed by this. Raise it when a change alters what reaches a model or what becomes of
# its predictions: here, or in `execute`, `gates`, `resampling`, `sentences` or `teaching`.
VERSION = 1
CLEANER = "cleaner"  # in the model's folder: a copy of the one that `preprocess` fitted


class FoldModel:
    """It always predicts from its saved files, so that `foldwise predict` repeats the submission.

    The model is loaded for each call, unless it is `kept` in memory.
    """

    def __init__(self, run: Run, seed: int, folder: Path, kept: bool = False) -> None:
        self.run, self.seed, self.folder, self.kept = run, seed, folder, kept
        self._model: Model[Any] | None = None

    def _new_model(self, rows: Dataset) -> Model[Any]:
        return model_named(self.run.model)(rows.task, self.run.settings, self.seed)

    def _with_inputs(self, rows: Dataset, parents: Mapping[str, Predictions]) -> Dataset:
        inputs = [parents[name] for name in self.run.inputs]
        return replace(rows, inputs=np.hstack(inputs)) if inputs else rows

    @isolated
    def fit(
        self,
        rows: Dataset,
        parents: Mapping[str, Predictions],
        scratch: Path,
        cleaner: Path | None = None,
    ) -> dict[str, Any]:
        """Fit and save into the folder. Returns the model's notes."""
        run = self.run
        rows = self._with_inputs(rows, parents)
        if run.view != "whole":
            rows = sentence_rows(rows)
        if run.view == "sentence-labels":
            rows = sentence_labels(rows)
        if run.gate:
            rows = gates.rows_behind(run, rows)
        if run.inputs and not model_named(run.model).takes_extra_rows:
            rows = rows.take(np.flatnonzero(rows.frame["fold"] >= 0))
        if not len(rows):
            raise FoldwiseError("a fold has no rows to train on: use fewer folds, or no `gate`")
        if run.augment:
            rows = resampling.augment(rows, run.augment, str(run.synonyms), self.seed)
        if run.oversample:
            rows = resampling.oversample(rows, self.seed)
        if cleaner:
            rows = cleaned(rows, shutil.copytree(cleaner, self.folder / CLEANER))
        model = self._new_model(rows)
        model.fit(rows, scratch)
        model.save(self.folder)
        return model.notes

    def predict(self, rows: Dataset, parents: Mapping[str, Predictions]) -> Predictions:
        run = self.run
        rows = self._with_inputs(rows.unlabelled(), parents)
        if run.view != "whole":
            rows = sentence_rows(rows)
        if run.view == "sentence-labels":
            return np.repeat(self._predict(sentence_labels(rows)), rows.sizes, axis=0)
        if run.gate:
            gate_predictions = np.stack([parents[name] for name in run.gate])
            return gates.predict_behind(run, rows, gate_predictions, self._predict)
        return self._predict(rows)

    @isolated
    def _predict(self, rows: Dataset) -> Predictions:
        if not rows.starts[-1]:
            return np.zeros((0, rows.task.width), np.float32)
        if (model := self._model) is None:
            model = self._new_model(rows)
            model.load(self.folder)
            self._model = model if self.kept else None
        if self.run.clean:
            rows = cleaned(rows, self.folder / CLEANER)
        return model.checked_predictions(rows)
