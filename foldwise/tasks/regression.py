"""One or more numbers for each row."""

from typing import Any, ClassVar

import numpy as np

from foldwise.core.dataset import Dataset
from foldwise.core.links import IDENTITY, Array, Link
from foldwise.core.task import Keys, Task
from foldwise.tasks.decisions import Decision, Grades, Values


class Regression(Task):
    kind = "regression"
    link: ClassVar[Link] = IDENTITY
    continuous = True

    def strata(self, rows: Dataset) -> Any:
        """The deciles of the mean standardised target."""
        from scipy import sparse

        y = rows.targets
        level = ((y - y.mean(axis=0)) / (y.std(axis=0) + 1e-12)).mean(axis=1)
        decile = np.searchsorted(np.quantile(level, np.arange(1, 10) / 10), level)
        return sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), decile)))

    def decision(self, wants: str) -> type[Decision]:
        return Values if wants == "score" else Grades

    def error_scale(self, y: Array, p: Array) -> Array:
        rmse = np.sqrt(((p - y) ** 2).mean(0))
        return np.where(rmse > 0, rmse, 1)

    def mistakes(self, y: Array, p: Array, answers: Array | None) -> dict[str, Array]:
        errors = (p - y) / self.error_scale(y, p)
        return {"Predicted too high": errors.max(1), "Predicted too low": -errors.min(1)}

    def contradicted(self, y: Array, p: Array, errors: Array) -> Array:
        return errors > 2.5

    def describe_label(self, y: Array, column: int) -> str:
        return f"{self.labels[column]} " * (len(y) > 1) + f"{y[column]:.4g}"

    def describe_prediction(self, p: Array, column: int) -> str:
        return f"{p[column]:.4g}"

    def encoder_keys(self, preset: str, keys: Keys, rows: int) -> Keys:
        """Predicted values shift once dropout is turned off for inference, so there is none."""
        return keys | {"encoder_dropout": False, "dropout": 0.0}
