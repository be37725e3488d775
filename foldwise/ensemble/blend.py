"""A fitted blend, and what `blend@N` leaves on disk. Prediction needs nothing more."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.core.dataset import Answers, Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_arrays, read_json, write_arrays, write_json
from foldwise.ensemble.mix import Mix
from foldwise.metrics.spans import by_row, flattened
from foldwise.tasks.decisions import DECISIONS, Decision
from foldwise.tasks.sample import Batch


@dataclass(frozen=True)
class Blend:
    mix: Mix
    decision: Decision
    folds: int | None = None  # whose models answer; None for all

    @property
    def members(self) -> list[str]:
        """The runs that have weight."""
        return list(self.mix.weights)

    def answers(self, rows: Dataset, predictions: Mapping[str, Predictions]) -> Answers:
        for run in self.members:
            if not np.isfinite(predictions[run]).all():
                raise FoldwiseError(
                    f"run '{run}' gave NaN for some rows: train it again with a lower learning "
                    "rate, or name it under `blend.exclude`"
                )
        batch = Batch.of(rows, {run: predictions[run] for run in self.members})
        return self.decision(self.mix(batch.predictions), batch)

    def save(self, folder: Path) -> None:
        decision: Any = self.decision
        saved = {"mix": asdict(self.mix), "decision": {decision.stored_as: asdict(decision)}}
        write_json(folder / "blend.json", saved | {"folds": self.folds})

    @classmethod
    def load(cls, folder: Path) -> "Blend":
        saved = read_json(folder / "blend.json")
        ((name, values),) = saved["decision"].items()
        return cls(Mix.from_json(saved["mix"]), DECISIONS[name](**values), saved.get("folds"))


def save_answers(folder: Path, part: str, answers: Answers) -> None:
    arrays = folder / f"{part}.safetensors"
    if not isinstance(answers, list):
        write_arrays(arrays, {"answers": answers})
    elif all(isinstance(answer, str) for answer in answers):
        write_json(folder / f"{part}.json", {"answers": answers})
    else:
        write_arrays(arrays, {"spans": flattened(answers), "rows": np.array([len(answers)])})


def saved_answers(folder: Path, part: str) -> Answers:
    """For `train`, these are the nested answers for the validated rows alone."""
    if (folder / f"{part}.json").exists():
        return list(read_json(folder / f"{part}.json")["answers"])
    saved = read_arrays(folder / f"{part}.safetensors")
    return by_row(saved["spans"], saved["rows"][0]) if "spans" in saved else saved["answers"]


def saved_summary(folder: Path) -> dict[str, Any]:
    return read_json(folder / "summary.json")
