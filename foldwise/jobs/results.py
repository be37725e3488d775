"""What `train@RUN` leaves for the runs that feed on it, the blend, the report and `predict`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.config.run import Run
from foldwise.core.dataset import Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, read_arrays, read_json
from foldwise.core.paths import Paths
from foldwise.jobs.parts import REFIT
from foldwise.models.stored import run_from_json

MODEL = "model"  # in a job's folder


def predictions_name(scoring: str) -> str:
    return f"scores-{scoring}.safetensors"


@dataclass(frozen=True)
class RunResult:
    folder: Path

    @classmethod
    def of(cls, name: str, run: Run) -> "RunResult":
        return cls(Paths(run.competition).runs / name)

    @classmethod
    def on_disk(cls, competition: str) -> list["RunResult"]:
        """Also those of runs that params no longer has."""
        folders = sorted(Paths(competition).runs.glob("[!.]*"))
        return [result for result in map(cls, folders) if result.manifest.exists()]

    @property
    def predictions_file(self) -> Path:
        return self.folder / "scores.safetensors"

    @property
    def folds_file(self) -> Path:
        return self.folder / "folds.safetensors"

    @property
    def manifest(self) -> Path:
        return self.folder / "run.json"

    def seen_by(self, fold: int, part: str) -> Predictions:
        """A child job's view: out-of-fold predictions, or for other parts its own fold's."""
        if part == "train":
            return self.predictions[part]
        if (name := f"{part}-{fold}") not in self.by_fold:
            raise self.lacks_folds()
        return self.by_fold[name]

    def lacks_folds(self) -> FoldwiseError:
        """A new stacker needs more folds of this run, and its jobs were started by hand."""
        return FoldwiseError(
            f"{self.folder.name} has not predicted every fold that later runs need: run `dvc repro`"
        )

    @cached_property
    def by_fold(self) -> dict[str, Predictions]:
        """Each fold's predictions for the parts other than `train`, under `PART-FOLD`."""
        return read_arrays(self.folds_file)

    @cached_property
    def predictions(self) -> dict[str, Predictions]:
        """By part: `train` is out of fold, NaN where not validated.

        The rest are the means of the folds' models, or of the refit models if there are any.
        """
        return read_arrays(self.predictions_file)

    @cached_property
    def _about(self) -> dict[str, Any]:
        return read_json(self.manifest)

    def was_gathered_with(self, about: dict[str, Any]) -> bool:
        """Whether the manifest holds these entries."""
        return digest(about) == digest({name: self._about.get(name) for name in about})

    @property
    def run(self) -> Run:
        """The settings that the saved models were trained with."""
        return run_from_json(self._about["run"])

    @property
    def jobs(self) -> list[dict[str, Any]]:
        """Each job's `fold`, `seed`, `hash`, `scoring` (hash), `seconds` and model's `notes`."""
        return list(self._about["jobs"])

    @property
    def is_refit(self) -> bool:
        return any(job["fold"] == REFIT for job in self.jobs)

    def answering_folds(self, folds: int | None) -> list[int]:
        """Whose models answer test rows: the refit, or else the first scored `folds`, or all."""
        return [REFIT] if self.is_refit else list(self._about["scored"][:folds])

    def answering_jobs(self, folds: int | None) -> list[dict[str, Any]]:
        answering = self.answering_folds(folds)
        return [job for job in self.jobs if job["fold"] in answering]

    def answered(self, part: str, folds: int | None) -> Predictions:
        """Those jobs' mean predictions for test or dev rows."""
        if folds is None:
            return self.predictions[part]
        return np.mean([self.seen_by(fold, part) for fold in self.answering_folds(folds)], 0)

    def job_folder(self, job: dict[str, Any]) -> Path:
        return self.folder / "jobs" / str(job["hash"])

    def job_model(self, job: dict[str, Any]) -> Path:
        return self.job_folder(job) / MODEL

    def job_predictions(self, job: dict[str, Any]) -> Path:
        return self.job_folder(job) / predictions_name(job["scoring"])
