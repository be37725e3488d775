"""The shapes that everything else speaks in: a task, its rows and their scores.

Scores and targets are one float32 matrix of units by `task.width`. A unit is a row, or for
spans and substrings a character: the texts' characters in a line, one text after another.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from features.pieces import offsets, ranges
from pipeline.errors import UserError
from pipeline.files import read_arrays, read_json, reading, write_arrays, write_json

Kind = Literal["binary", "multiclass", "multilabel", "regression", "spans", "substring"]
Scores = NDArray[np.float32]
Index = NDArray[np.int64]
# What is submitted, per row: class numbers (rows,), 0/1 flags or floats (rows, width),
# an array of [start, end) pairs for spans, or a string for substrings.
Answers = NDArray[Any] | list[Index] | list[str]

SIDE = "side:"  # the prefix of side columns in a frame


@dataclass(frozen=True)
class Task:
    kind: Kind
    metric: str
    # Classes (for binary: negative, positive), or the target columns of multilabel and regression.
    labels: tuple[str, ...] = ()
    pair: bool = False
    english: bool = True

    @property
    def per_character(self) -> bool:
        return self.kind in ("spans", "substring")

    @property
    def width(self) -> int:
        """Columns of scores. Binary has one: the probability of the positive class."""
        return 1 if self.kind == "binary" or self.per_character else len(self.labels)


@dataclass(frozen=True)
class Features:
    """Hand-crafted features: a line per row, or per token where scores are per character."""

    names: tuple[str, ...]
    values: NDArray[np.float32]  # (lines, names)
    counts: Index  # (rows,) lines of each row

    def take(self, index: Index) -> "Features":
        counts = self.counts[index]
        lines = ranges(offsets(self.counts)[index], counts)
        return Features(self.names, self.values[lines], counts)

    def named(self, names: Sequence[str]) -> "Features":
        """Only these. A saved model asks by name, so features that came later do not disturb it."""
        if tuple(names) == self.names:
            return self
        if gone := [name for name in names if name not in self.names]:
            raise UserError(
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
class Rows:
    """Rows of one task. The frame has a plain 0..n index and these columns:

    id, text     strings, exactly as in the source
    text2        the second text of a pair (categorical, since bodies repeat)
    side:NAME    a side column, as strings
    answer       labelled spans (a flat list: start, end, start, ...) or the labelled substring
    group        training rows: a number shared by rows that must stay in one fold
    fold         training rows: the fold that validates the row; -1 if it only trains
    barred       training rows: one more fold that must not train on the row, or -1
    labelled     test rows, where only some have a usable label: whether the row has one
    """

    task: Task
    frame: pd.DataFrame
    y: Scores | None = None  # (units, width); for multiclass, one-hot or probabilities
    features: Features | None = None
    inputs: Scores | None = None  # (units, runs * width): what lower runs made of these rows

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def targets(self) -> Scores:
        if self.y is None:
            raise ValueError("these rows have no labels")
        return self.y

    @cached_property
    def hard_targets(self) -> Scores:
        """The targets as metrics see them: soft labels become 0 and 1."""
        y = self.targets
        if self.task.kind == "regression" or not ((y > 0) & (y < 1)).any():
            return y
        if self.task.kind == "multiclass":
            return (y.argmax(axis=1)[:, None] == np.arange(y.shape[1])).astype(np.float32)
        return (y >= 0.5).astype(np.float32)

    @property
    def labelled(self) -> Index:
        """The rows that can be scored."""
        if "labelled" in self.frame:
            return np.flatnonzero(self.frame["labelled"])
        return np.arange(0 if self.y is None else len(self))

    @property
    def described(self) -> Features:
        if self.features is None:
            raise ValueError("these rows have no features")
        return self.features

    @property
    def text_columns(self) -> list[str]:
        return ["text", "text2"] if self.task.pair else ["text"]

    @property
    def side_columns(self) -> list[str]:
        return [column for column in self.frame.columns if column.startswith(SIDE)]

    @cached_property
    def sizes(self) -> Index:
        """(rows,) units in each row."""
        if not self.task.per_character:
            return np.ones(len(self), np.int64)
        return np.asarray(self.frame["text"].str.len(), np.int64)

    @cached_property
    def starts(self) -> Index:
        """(rows + 1,) row i holds units `starts[i]` up to `starts[i + 1]`."""
        return offsets(self.sizes)

    @cached_property
    def classes(self) -> Index:
        """(rows,) the class of a binary or multiclass row; for spans, 1 if the row has any."""
        if self.task.kind == "multiclass":
            return self.targets.argmax(axis=1)
        marked = offsets(self.targets[:, 0] >= 0.5)
        return (np.diff(marked[self.starts]) > 0).astype(np.int64)

    def units(self, index: Index) -> Index:
        """Where the rows at `index` lie in a matrix of scores."""
        return ranges(self.starts[index], self.sizes[index]) if self.task.per_character else index

    def take(self, index: Index) -> "Rows":
        units = self.units(index)
        return Rows(
            self.task,
            self.frame.iloc[index].reset_index(drop=True),
            None if self.y is None else self.y[units],
            None if self.features is None else self.features.take(index),
            None if self.inputs is None else self.inputs[units],
        )

    def unlabelled(self) -> "Rows":
        return replace(self, frame=self.frame.drop(columns="answer", errors="ignore"), y=None)

    def trained_in(self, fold: int) -> Index:
        return np.flatnonzero((self.frame["fold"] != fold) & (self.frame["barred"] != fold))

    def validated_in(self, fold: int) -> Index:
        return np.flatnonzero(self.frame["fold"] == fold)


@dataclass(frozen=True)
class Prepared:
    """A competition's rows on disk, in parts: train, test, and dev where the data has one.

    Labels of test or dev rows are for the report alone.
    """

    folder: Path

    def save(self, parts: dict[str, Rows], folds: list[int], scored: list[int]) -> None:
        for part, rows in parts.items():
            rows.frame.to_parquet(self.folder / f"{part}.parquet", index=False)
            if rows.y is not None:
                write_arrays(self.folder / f"{part}.safetensors", {"y": rows.y})
        task = asdict(parts["train"].task)
        about = {"task": task, "parts": list(parts), "folds": folds, "scored": scored}
        write_json(self.folder / "about.json", about)

    @cached_property
    def _about(self) -> dict[str, Any]:
        return read_json(self.folder / "about.json")

    @property
    def task(self) -> Task:
        task = self._about["task"]
        return Task(**{**task, "labels": tuple(task["labels"])})

    @property
    def parts(self) -> list[str]:
        return list(self._about["parts"])

    @property
    def folds(self) -> list[int]:
        return list(self._about["folds"])

    @property
    def scored(self) -> list[int]:
        """The folds that the CV score is taken on: all, or one for a hold-out."""
        return list(self._about["scored"])

    def rows(self, part: str) -> Rows:
        labels = self.folder / f"{part}.safetensors"
        y = read_arrays(labels)["y"] if labels.exists() else None
        with reading(self.folder / f"{part}.parquet") as path:
            return Rows(self.task, pd.read_parquet(path), y)

    def __iter__(self) -> Iterator[tuple[str, Rows]]:
        return ((part, self.rows(part)) for part in self.parts)
