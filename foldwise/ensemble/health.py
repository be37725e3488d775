"""Finds runs with a model that diverged: its predictions are NaN, or the same for everything."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from foldwise.config.run import Run
from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.files import read_arrays
from foldwise.jobs.parts import PROBE, REFIT, index_of, place
from foldwise.jobs.results import RunResult
from foldwise.tasks.logits import to_logits

# Trees find no split in fewer rows, or characters, so a constant output there is no fault.
FEW_ROWS, FEW_CHARACTERS = 200, 10_000
FEWEST_TO_TELL = 5  # different texts, or characters


class Health:
    def __init__(self, train: Dataset, scored: Sequence[int], runs: Mapping[str, Run]) -> None:
        self.train, self.runs = train, runs
        self.results = {name: RunResult.of(name, run) for name, run in runs.items()}
        self.folds = {fold: train.validated_in(fold) for fold in scored}
        self.checked = self.folds | {REFIT: index_of(PROBE, train, REFIT, list(scored))}

    def check(self, name: str) -> tuple[bool, str | None]:
        """Whether a run may be blended, and what the user must be told."""
        fault = self._nan(name)
        if not fault and (fault := self._constant(name)) and self._tiny(name):
            return True, f"Run '{name}' gave {fault}: it may have too few rows to learn from."
        if not fault:
            return True, None
        return False, (
            f"Run '{name}' gave {fault}, and is left out of the blend: "
            "lower its learning rate, change its seed, or delete it."
        )

    def _tiny(self, name: str) -> bool:
        train, sizes = self.train, self.train.sizes
        if (label := self.runs[name].gate_label) in train.task.labels:
            sizes = sizes * (train.classes != train.task.labels.index(str(label)))
        least = min(sizes[train.trained_in(fold)].sum() for fold in self.folds)
        return bool(least < (FEW_CHARACTERS if train.task.per_character else FEW_ROWS))

    def _nan(self, name: str) -> str | None:
        parts = self.results[name].predictions
        for fold, index in self.folds.items():
            if not np.isfinite(parts["train"][self.train.units(index)]).all():
                return f"NaN predictions in fold {fold}"
        broken = (p for p in parts if p != "train" and not np.isfinite(parts[p]).all())
        return next((f"NaN predictions for the {part} rows" for part in broken), None)

    def _predictions(self, name: str, fold: int) -> Predictions:
        """For the rows that a fold's models are checked on."""
        if fold == REFIT:
            return self.results[name].seen_by(fold, PROBE)
        return self.results[name].predictions["train"][self.train.units(self.folds[fold])]

    def _each_job(self, name: str) -> Iterator[tuple[str, int, Predictions]]:
        """A mean over seeds would hide a seed that failed."""
        result = self.results[name]
        for job in (job for job in result.jobs if job["fold"] in self.checked):
            fold = job["fold"]
            where = f"its refit on {place(fold)}" if fold == REFIT else place(fold)
            if len(self.runs[name].seeds) == 1:
                yield where, fold, self._predictions(name, fold)
            else:
                stored = read_arrays(result.job_predictions(job))
                part = PROBE if fold == REFIT else "train"
                yield f"{where}, seed {job['seed']}", fold, stored[part]

    def _gates(self, run: Run, fold: int) -> Predictions:
        return np.mean([self._predictions(gate, fold) for gate in run.gate], 0)

    def _constant(self, name: str) -> str | None:
        task, run = self.train.task, self.runs[name]
        # A collapsed network's outputs still differ in their last digits.
        tolerance = 1e-3 * (1 if task.link.probabilistic else self.train.targets.std(0))
        for where, fold, predictions in self._each_job(name):
            index = self.checked[fold]
            if task.per_character:  # spaces and closed gates give 0, whatever the model says
                if run.gate and run.gate_rule == "product":
                    predictions = predictions / self._gates(run, fold).clip(min=1e-30)
                predictions = (
                    predictions[predictions[:, 0] > 0]
                    if run.gate or predictions.any()
                    else predictions
                )
            elif run.gate:  # only what the model adds to its gate counts
                gates = self._gates(run, fold)
                own = np.delete(predictions, task.labels.index(str(run.gate_label)), 1)
                passed = (predictions != gates).any(1) & (own.sum(1) > 0)
                index, predictions = index[passed], own[passed] / own[passed].sum(1, keepdims=True)
            if len(predictions) < FEWEST_TO_TELL:
                continue
            columns = np.asfortranarray(predictions)
            low, high = to_logits(task.link, np.array([columns.min(0), columns.max(0)]))
            if (high - low <= tolerance).all():
                texts = self.train.frame[self.train.text_columns].iloc[index].drop_duplicates()
                if task.per_character or len(texts) >= FEWEST_TO_TELL:
                    return f"the same prediction for everything in {where}"
        return None
