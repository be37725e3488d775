"""What the tasks that mark characters have in common."""

from typing import Any

import numpy as np

from foldwise.core.dataset import Dataset
from foldwise.core.links import SIGMOID, Array
from foldwise.core.ragged import offsets
from foldwise.core.task import Keys, Task, Unit


class Tagging(Task):
    """A character's one output is the probability that it is part of the answer."""

    link = SIGMOID
    unit = Unit.CHARACTER

    @classmethod
    def label_names(
        cls, labels: tuple[str, ...], target: tuple[str, ...], listed: bool
    ) -> tuple[str, ...]:
        return ()

    @property
    def width(self) -> int:
        return 1

    @property
    def output_names(self) -> list[str]:
        return ["marked"]

    def classes(self, rows: Dataset) -> Array:
        """1 for a row that has any marked character."""
        marked = offsets(rows.targets[:, 0] >= 0.5)
        return (np.diff(marked[rows.starts]) > 0).astype(np.int64)

    def truth(self, rows: Dataset) -> Array:
        return rows.frame["answer"].to_numpy(object)

    def strata(self, rows: Dataset) -> Any:
        """Marked characters, unmarked characters, and rows with nothing marked."""
        from scipy import sparse

        totals = np.append(0, np.cumsum(rows.hard_targets[:, 0], dtype=np.int64))
        marked = np.diff(totals[rows.starts])
        return sparse.csr_array(np.column_stack([marked, rows.sizes - marked, marked == 0]))

    def mistakes(self, y: Array, p: Array, answers: Array | None) -> dict[str, Array]:
        """Words are judged by their probabilities, since answers are not given word by word."""
        return super().mistakes(y, p, None)

    def quick_runs(self, runs: dict[str, Keys]) -> dict[str, Keys]:
        # Tokens are many and their neighbours are much alike, so each one may count for little.
        trees = {"trees": 40, "learning_rate": 0.1, "min_leaf": 300}
        return {
            "linear": {"model": "linear", "strength": 0.05, "steps": 20},
            "gbm": {"model": "gbm", "inputs": ["linear"], **trees},
        }
