"""A competition's datasets on disk, as `prepare@N` leaves them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.dataset import Dataset
from foldwise.core.files import read_arrays, read_json, reading, write_arrays, write_json
from foldwise.core.task import Task
from foldwise.tasks import task_named


@dataclass(frozen=True)
class Prepared:
    """A competition's rows on disk, in parts: train, test, and dev where the data has one.

    Labels of test or dev rows are for the report alone.
    """

    folder: Path

    def save(self, parts: dict[str, Dataset], folds: list[int], scored: list[int]) -> None:
        for part, rows in parts.items():
            rows.frame.to_parquet(self.folder / f"{part}.parquet", index=False)
            if rows.y is not None:
                write_arrays(self.folder / f"{part}.safetensors", {"y": rows.y})
        task = {"kind": parts["train"].task.kind, **asdict(parts["train"].task)}
        about = {"task": task, "parts": list(parts), "folds": folds, "scored": scored}
        write_json(self.folder / "about.json", about)

    @cached_property
    def _about(self) -> dict[str, Any]:
        return read_json(self.folder / "about.json")

    @property
    def task(self) -> Task:
        task = self._about["task"]
        labels, fields = tuple(task["labels"]), tuple(task["fields"])
        return task_named(task["kind"])(task["metric"], labels, fields, task["english"])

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

    def rows(self, part: str) -> Dataset:
        labels = self.folder / f"{part}.safetensors"
        y = read_arrays(labels)["y"] if labels.exists() else None
        with reading(self.folder / f"{part}.parquet") as path:
            return Dataset(self.task, pd.read_parquet(path), y)

    def __iter__(self) -> Iterator[tuple[str, Dataset]]:
        return ((part, self.rows(part)) for part in self.parts)
