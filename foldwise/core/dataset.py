"""A dataset: the rows of one task, with their texts, targets and features.

Predictions and targets are float32 matrices of shape (units, `task.width`). A unit is a row or,
for spans and substrings, a character of the concatenated texts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_arrays, read_json, write_arrays, write_json
from foldwise.core.ragged import offsets, ranges
from foldwise.core.task import Task

Predictions = NDArray[np.float32]
Index = NDArray[np.int64]
# What is submitted, per row: class numbers (rows,), 0/1 flags or floats (rows, width),
# an array of [start, end) pairs for spans, or a string for substrings.
Answers = NDArray[Any] | list[Index] | list[str]

SIDE = "side:"  # the prefix of side columns in a frame


@dataclass(frozen=True)
class Features:
    """Hand-crafted features: one matrix row per dataset row, or per token for span tasks."""

    names: tuple[str, ...]
    values: NDArray[np.float32]  # (rows or tokens, names)
    counts: Index  # (rows,) how many matrix rows each dataset row has

    def take(self, index: Index) -> "Features":
        counts = self.counts[index]
        positions = ranges(offsets(self.counts)[index], counts)
        return Features(self.names, self.values[positions], counts)

    def named(self, names: Sequence[str]) -> "Features":
        """Only these. A saved model asks by name, so features that came later do not disturb it."""
        if tuple(names) == self.names:
            return self
        if gone := [name for name in names if name not in self.names]:
            raise FoldwiseError(
                f"features are gone since training ({', '.join(gone)}): run `dvc repro`"
            )
        columns = [self.names.index(name) for name in names]
        return Features(tuple(names), self.values[:, columns], self.counts)

    @staticmethod
    def files(folder: Path, part: str) -> list[Path]:
        return [folder / "names.json", folder / f"{part}.safetensors"]

    def save(self, folder: Path, part: str) -> None:
        names, arrays = self.files(folder, part)
        write_json(names, {"names": self.names})
        write_arrays(arrays, {"values": self.values, "counts": self.counts})

    @classmethod
    def load(cls, folder: Path, part: str) -> Self:
        names, arrays = cls.files(folder, part)
        return cls(tuple(read_json(names)["names"]), **read_arrays(arrays))


@dataclass(frozen=True)
class Dataset:
    """Rows of one task. The frame has a plain 0..n index and these columns:

    id           a string, exactly as in the source
    the texts    one column of strings for each field, named by `task.text_columns`; the second
                 text of a pair is categorical, since bodies repeat
    side:NAME    a side column, as strings
    answer       labelled spans (a flat list: start, end, start, ...) or the labelled substring
    group        training rows: a number shared by rows that must stay in one fold
    fold         training rows: the fold that validates the row; -1 if it only trains
    excluded_fold  training rows: one more fold that must not train on the row, or -1
    labelled     test rows, where only some have a usable label: whether the row has one
    """

    task: Task
    frame: pd.DataFrame
    y: Predictions | None = None  # (units, width); for multiclass, one-hot or probabilities
    features: Features | None = None
    inputs: Predictions | None = None  # (units, runs * width): the parent runs' predictions

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def targets(self) -> Predictions:
        if self.y is None:
            raise ValueError("these rows have no labels")
        return self.y

    @cached_property
    def hard_targets(self) -> Predictions:
        """The targets as metrics see them: soft labels become 0 and 1."""
        return self.task.hard_targets(self.targets)

    @property
    def labelled(self) -> Index:
        """The rows that can be scored."""
        if "labelled" in self.frame:
            return np.flatnonzero(self.frame["labelled"])
        return np.arange(0 if self.y is None else len(self))

    @property
    def feature_matrix(self) -> Features:
        """`features`, for code that cannot do without them."""
        if self.features is None:
            raise ValueError("these rows have no features")
        return self.features

    @property
    def text_columns(self) -> list[str]:
        return self.task.text_columns

    @property
    def texts(self) -> list[pd.Series]:
        """Each text field, in the order of `task.fields`."""
        return [self.frame[column] for column in self.text_columns]

    @property
    def text(self) -> pd.Series:
        """The first text field. Spans and substrings lie in this one."""
        return self.frame[self.text_columns[0]]

    @property
    def side_columns(self) -> list[str]:
        return [column for column in self.frame.columns if column.startswith(SIDE)]

    @cached_property
    def sizes(self) -> Index:
        """(rows,) units in each row."""
        if not self.task.per_character:
            return np.ones(len(self), np.int64)
        return np.asarray(self.text.str.len(), np.int64)

    @cached_property
    def starts(self) -> Index:
        """(rows + 1,) row i holds units `starts[i]` up to `starts[i + 1]`."""
        return offsets(self.sizes)

    @cached_property
    def classes(self) -> Index:
        """(rows,) the class of a binary or multiclass row; for spans, 1 if the row has any."""
        return self.task.classes(self)

    def units(self, index: Index) -> Index:
        """Where the rows at `index` lie in a matrix of predictions."""
        return ranges(self.starts[index], self.sizes[index]) if self.task.per_character else index

    def take(self, index: Index) -> "Dataset":
        units = self.units(index)
        return Dataset(
            self.task,
            self.frame.iloc[index].reset_index(drop=True),
            None if self.y is None else self.y[units],
            None if self.features is None else self.features.take(index),
            None if self.inputs is None else self.inputs[units],
        )

    def unlabelled(self) -> "Dataset":
        frame = self.frame.drop(columns="answer") if "answer" in self.frame else self.frame
        return replace(self, frame=frame.copy(deep=False), y=None)

    def trained_in(self, fold: int) -> Index:
        return np.flatnonzero((self.frame["fold"] != fold) & (self.frame["excluded_fold"] != fold))

    def validated_in(self, fold: int) -> Index:
        return np.flatnonzero(self.frame["fold"] == fold)
