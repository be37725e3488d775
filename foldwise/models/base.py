"""What a model is. It knows nothing of folds, DVC or Kaggle."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, get_args, get_origin

import numpy as np

from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task, Unit

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class NoSettings:
    """The config of a model that has no keys."""


class Model(ABC, Generic[Settings]):
    """Subclass `Model[Settings]`, where `Settings` is a dataclass of the model's keys.

    Rows carry `features` when the settings have a true `features` attribute.
    """

    name: ClassVar[str]  # its file's name, and `model:` in params.yaml
    config: ClassVar[Any] = NoSettings  # the class in the brackets of `Model[...]`
    # A built-in model's jobs are hashed by this. Raise it whenever its predictions change.
    version: ClassVar[int] = 1
    user_file: ClassVar[Path | None] = None  # a workspace's model is hashed by its source instead

    units: ClassVar[tuple[Unit, ...]] = (Unit.ROW, Unit.CHARACTER)  # what it can predict for
    pairs_only: ClassVar[bool] = False
    stacks: ClassVar[bool] = False  # whether it reads `Dataset.inputs`
    takes_extra_rows: ClassVar[bool] = False  # whether a stacker can use rows that have no inputs
    threads: ClassVar[bool] = False  # whether its jobs may run side by side in one process
    neural: ClassVar[bool] = False  # whether a GPU would help
    notebook: ClassVar[str | None] = None  # it trains inside notebooks/NAME.ipynb

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = cls.__module__.rpartition(".")[2].replace("_", "-")
        for base in vars(cls).get("__orig_bases__", ()):
            if Model in getattr(get_origin(base), "__mro__", ()) and "config" not in vars(cls):
                config = get_args(base)[0]
                if isinstance(config, type) and config not in (Any, type(None)):
                    cls.config = config

    @classmethod
    def supports(cls, task: Task) -> bool:
        return task.unit in cls.units

    @classmethod
    def problem(cls, config: Settings, task: Task) -> str | None:
        """Why the model cannot do this task with these keys, or None if it can."""
        if not cls.supports(task):
            return f"{cls.name} cannot do a {task.kind} task"
        if cls.pairs_only and not task.is_pair:
            return f"{cls.name} needs a pair of texts"
        return None

    @classmethod
    def load_libraries(cls) -> None:
        """Import what the methods import lazily. Only a loaded library's threads can be limited."""

    def __init__(self, task: Task, settings: Settings, seed: int) -> None:
        self.task = task
        self.settings = settings
        self.seed = seed
        # What `fit` has to tell the report, as JSON: `history` (a list of {step, loss}),
        # `importance` (feature name to gain), `truncated` and `coverage` (fractions).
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
        """(units, width) probabilities, or values for regression.

        A row's predictions depend neither on the other rows nor on earlier calls.
        """

    def checked_predictions(self, rows: Dataset) -> Predictions:
        """`predict` as a new float32 array, or an error if the task cannot use what it returns."""
        returned, shape = self.predict(rows), (int(rows.starts[-1]), self.task.width)
        start = f"`predict` of model '{self.name}' returned"
        need = (
            f"this task needs numbers of shape {shape}: "
            f"a row for each {self.task.unit.value} of the data, and a column for each output"
        )
        if returned is None:
            raise FoldwiseError(f"{start} None, and {need}")
        try:
            predictions = np.array(returned, np.float32)
        except (TypeError, ValueError) as error:
            raise FoldwiseError(f"{start} a {type(returned).__name__}, and {need}") from error
        if predictions.shape != shape:
            raise FoldwiseError(f"{start} shape {predictions.shape}, and {need}")
        return predictions
