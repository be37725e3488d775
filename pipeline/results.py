"""What `train@RUN` leaves for the runs above it, the blend, the report and `predict`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.files import read_arrays, read_json
from pipeline.paths import Paths
from pipeline.rows import Scores
from pipeline.settings.run import Run


@dataclass(frozen=True)
class RunResult:
    folder: Path

    @classmethod
    def of(cls, name: str, run: Run) -> "RunResult":
        return cls(Paths(run.competition).level(run.level) / name)

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """By part: `train` is out of fold, NaN where not validated; the rest are fold means."""
        return read_arrays(self.folder / "scores.safetensors")

    @cached_property
    def jobs(self) -> list[dict[str, Any]]:
        """Each job's `fold`, `seed`, `hash`, `scoring` (hash), `seconds` and model's `notes`."""
        return list(read_json(self.folder / "run.json")["jobs"])

    def job_folder(self, job: dict[str, Any]) -> Path:
        return self.folder / "jobs" / str(job["hash"])
