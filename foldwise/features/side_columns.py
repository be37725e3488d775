"""Side columns as features: numbers as they are, and one-hot flags for frequent other values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from foldwise.text.arrays import Columns

FLAGS = 16  # rarer values are left to the linear model, which has a weight for each
MIN_COUNT = 3


def numbers(values: pd.Series) -> np.ndarray:
    """NaN for a cell that is not a finite number."""
    parsed = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(np.float64)
    return np.where(np.abs(parsed) < np.finfo(np.float32).max, parsed, np.nan)


@dataclass(frozen=True)
class SideColumn:
    numeric: bool
    common: list[str]  # among the cells that are not numbers
    varied: bool = False  # free text, such as a question: more distinct values than flags

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        counts = values.astype(str).value_counts().sort_index()
        non_numeric = counts[np.isnan(numbers(counts.index.to_series()))]
        # A few words, such as "NA" or "unknown", do not stop a column from being numeric.
        numeric = len(counts) - len(non_numeric) >= max(len(non_numeric) // 2, 1)
        counts = non_numeric if numeric else counts
        common = counts[counts >= MIN_COUNT].sort_values(ascending=False, kind="stable")
        return cls(numeric, common.index[:FLAGS].tolist(), not numeric and len(counts) > FLAGS)

    def features(self, name: str, values: pd.Series) -> Columns:
        codes, seen = pd.factorize(values)
        cells = pd.Series(seen).astype(str)
        columns = {f"{name} = {value}": (cells == value).to_numpy(bool) for value in self.common}
        if self.numeric:
            columns[name] = numbers(cells)
        else:
            columns[f"{name} length"] = cells.str.len().to_numpy(np.int64)
        return {feature: of_cells[codes] for feature, of_cells in columns.items()}
