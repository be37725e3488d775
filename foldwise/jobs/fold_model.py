"""A model with all that its run puts around it: sentence view, gate, resampling and cleaning."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.config.run import Run
from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.jobs import gates, resampling
from foldwise.jobs.isolation import isolated
from foldwise.jobs.sentences import sentence_labels, sentence_rows
from foldwise.models import model_named
from foldwise.models.base import Model


class FoldModel:
    """It always scores from its saved files, so that `predict` repeats the submission."""

    def __init__(self, run: Run, seed: int, folder: Path) -> None:
        self.run, self.seed, self.folder = run, seed, folder

    def _new_model(self, rows: Dataset) -> Model[Any]:
        return model_named(self.run.model)(rows.task, self.run.settings, self.seed)

    def _with_inputs(self, rows: Dataset, parents: Mapping[str, Predictions]) -> Dataset:
        inputs = [parents[name] for name in self.run.inputs]
        return replace(rows, inputs=np.hstack(inputs)) if inputs else rows

    @isolated
    def fit(
        self, rows: Dataset, parents: Mapping[str, Predictions], scratch: Path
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
        if run.inputs and not getattr(self._new_model(rows), "takes_extra_rows", False):
            rows = rows.take(np.flatnonzero(rows.frame["fold"] >= 0))
        if not len(rows):
            raise FoldwiseError("a fold has no rows to train on: use fewer folds, or no `gate`")
        if run.augment:
            rows = resampling.augment(rows, run.augment, str(run.synonyms), self.seed)
        if run.oversample:
            rows = resampling.oversample(rows, self.seed)
        if run.clean:
            from foldwise.jobs.cleaning import RowCleaner

            cleaner = RowCleaner.fit(run, rows)
            cleaner.save(self.folder / "cleaner")
            rows = cleaner.apply(rows)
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
            return np.repeat(self._score(sentence_labels(rows)), rows.sizes, axis=0)
        if run.gate:
            gate_scores = np.stack([parents[name] for name in run.gate])
            return gates.score_behind(run, rows, gate_scores, self._score)
        return self._score(rows)

    @isolated
    def _score(self, rows: Dataset) -> Predictions:
        if not rows.starts[-1]:
            return np.zeros((0, rows.task.width), np.float32)
        model = self._new_model(rows)
        model.load(self.folder)  # each time, since a blend's models may not fit in memory at once
        if self.run.clean:
            from foldwise.jobs.cleaning import RowCleaner

            rows = RowCleaner.load(self.folder / "cleaner").apply(rows)
        return np.asarray(model.predict(rows), np.float32)
