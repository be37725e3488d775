"""What a model is. It knows nothing of folds, DVC or Kaggle."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Generic, TypeVar

from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.task import Task

Settings = TypeVar("Settings")


class Model(ABC, Generic[Settings]):
    """Rows carry `features` when the settings have a true `features` attribute."""

    def __init__(self, task: Task, settings: Settings, seed: int) -> None:
        self.task = task
        self.settings = settings
        self.seed = seed
        # What `fit` has to tell the report, as JSON: `history` (a list of {step, loss}),
        # `importance` (feature name to gain), `truncated` and `coverage` (shares).
        self.notes: dict[str, Any] = {}

    @abstractmethod
    def fit(self, rows: Dataset, scratch: Path) -> None:
        """Learn from `rows`. What is put in `scratch` is still there after a killed attempt."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs: safetensors, LightGBM text, Parquet or JSON."""

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    @abstractmethod
    def predict(self, rows: Dataset) -> Predictions:
        """(units, width) probabilities, or values for regression; the same in any batch."""
