"""A job: what to fit, what it reads, and where its result lies."""

from dataclasses import asdict, dataclass
from pathlib import Path

from foldwise.config.files import named_files
from foldwise.config.run import Run
from foldwise.core import checksums
from foldwise.core.files import read_arrays, read_json, write_json
from foldwise.core.paths import Paths
from foldwise.core.workspace import located
from foldwise.data.prepared import Prepared
from foldwise.jobs.cleaning import cleaner_folder
from foldwise.jobs.parts import OWN, place
from foldwise.jobs.results import MODEL, RunResult, predictions_name
from foldwise.models.stored import run_from_json


@dataclass(frozen=True)
class Job:
    """Fitting has one hash and predicting another (`scoring`), so new test rows refit nothing.

    The job's folder holds `model/`, `about.json` once fitted, its predictions in
    `scores-SCORING.safetensors`, and the checksums of these.
    """

    name: str  # the run's
    run: Run
    fold: int  # `parts.REFIT` for the job that trains on all rows
    seed: int
    hash: str
    scoring: str
    parents: dict[str, str]  # the folder of each run that this one feeds on, within the workspace
    only_parts: tuple[str, ...] = ()  # with `blend.refit`, the parts that it predicts
    # A digest of what a fold's predictions depend on besides the model, for those parts that it
    # predicts with or without `blend.refit`. It is stored with them, and empty for most runs.
    basis: str = ""

    def __str__(self) -> str:
        return f"{self.name}, {place(self.fold)}, seed {self.seed}"

    @property
    def paths(self) -> Paths:
        return Paths(self.run.competition)

    @property
    def folder(self) -> Path:
        return self.paths.jobs / self.hash

    @property
    def model_folder(self) -> Path:
        return self.folder / MODEL

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def about_file(self) -> Path:
        return self.folder / "about.json"

    @property
    def predictions_file(self) -> Path:
        return self.folder / predictions_name(self.scoring)

    @property
    def fitted(self) -> bool:
        return self.model_folder.is_dir() and self.about_file.exists()

    @property
    def done(self) -> bool:
        return self.predictions_file.exists() and (self.fitted or not self.run.keep_models)

    @property
    def seconds(self) -> float:
        """How long a finished job took to fit and to predict."""
        predicting = float(read_arrays(self.predictions_file)["seconds"][0])
        return float(read_json(self.about_file)["seconds"]) + predicting

    @property
    def parent_results(self) -> dict[str, RunResult]:
        return {name: RunResult(located(folder)) for name, folder in self.parents.items()}

    @property
    def cleaner(self) -> Path | None:
        return cleaner_folder(self.name, self.run)

    def record_checksums(self) -> None:
        predictions = self.folder.glob(predictions_name("*"))
        checksums.record(self.folder, [self.model_folder, self.about_file, *predictions])

    def parts(self, prepared: Prepared) -> list[str]:
        """The parts of the data that the job predicts."""
        return list(self.only_parts) or prepared.parts + [OWN] * self.run.teaches

    def files(self) -> list[Path]:
        """The files and folders that the job reads, besides code."""
        parents = self.parent_results.values()
        return [
            self.paths.prepared,
            *([self.cleaner] if self.cleaner else []),
            *([self.paths.features] if self.run.uses_features else []),
            *(file for parent in parents for file in (parent.predictions_file, parent.folds_file)),
            *(located(path) for path, _ in named_files(self.run) if located(path).exists()),
        ]


def save_plan(path: Path, jobs: list[Job]) -> None:
    write_json(path, {"jobs": [asdict(job) for job in jobs]})


def load_plan(path: Path) -> list[Job]:
    return [
        Job(**job | {"run": run_from_json(job["run"]), "only_parts": tuple(job["only_parts"])})
        for job in read_json(path)["jobs"]
    ]
