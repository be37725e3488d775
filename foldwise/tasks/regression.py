"""One or more numbers for each row."""

from typing import Any

import numpy as np

from foldwise.core.dataset import Dataset
from foldwise.core.links import IDENTITY
from foldwise.core.task import Task


class Regression(Task):
    kind = "regression"
    link = IDENTITY

    def strata(self, rows: Dataset) -> Any:
        """The deciles of the mean standardised target."""
        from scipy import sparse

        y = rows.targets
        level = ((y - y.mean(axis=0)) / (y.std(axis=0) + 1e-12)).mean(axis=1)
        decile = np.searchsorted(np.quantile(level, np.arange(1, 10) / 10), level)
        return sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), decile)))
