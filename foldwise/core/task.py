"""What every kind of task must say about itself. `foldwise/tasks/` has a module for each kind.

The defaults here suit a task with one 0-or-1 target for each row and output. Nothing outside a
task's own module and the answer formats compares `kind`: other code asks the task instead.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foldwise.core.links import Array, Link

if TYPE_CHECKING:
    from foldwise.core.dataset import Dataset


class Unit(Enum):
    """What one row of a matrix of targets or predictions stands for."""

    ROW = "row"
    CHARACTER = "character"  # where models with different tokenizers meet


Keys = dict[str, Any]  # a run's entry in `params.yaml`
KINDS: dict[str, type["Task"]] = {}  # importing `foldwise.tasks` fills this


@dataclass(frozen=True)
class Task(ABC):
    kind: ClassVar[str]  # its name in `data.task`
    link: ClassVar[Link]
    unit: ClassVar[Unit] = Unit.ROW
    has_classes: ClassVar[bool] = False  # whether each row belongs to exactly one of `labels`
    continuous: ClassVar[bool] = False  # whether targets are numbers, and not classes or marks
    can_resample: ClassVar[bool] = False  # whether `oversample` and `augment` can level `classes`
    can_gate: ClassVar[bool] = False  # whether other runs can decide one class, or pick sentences
    can_split_sentences: ClassVar[bool] = False  # whether a run may have a `view`
    extra_metrics: ClassVar[tuple[str, ...]] = ()  # metrics that suit it without listing its kind

    metric: str
    # Classes (for binary: negative, positive), or the target columns of multilabel and regression.
    labels: tuple[str, ...] = ()
    fields: tuple[str, ...] = ("text",)  # the names of the text fields
    english: bool = True

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    @classmethod
    def label_names(
        cls, labels: tuple[str, ...], target: tuple[str, ...], listed: bool
    ) -> tuple[str, ...]:
        """The task's `labels`, from `data.labels` and `data.target`.

        `listed` says that one cell lists several labels (`data.label_list`).
        """
        return labels if cls.has_classes or listed else target

    @property
    def width(self) -> int:
        """The number of outputs for each unit."""
        return len(self.labels)

    @property
    def output_names(self) -> list[str]:
        return list(self.labels[-self.width :])

    @property
    def text_columns(self) -> list[str]:
        """The column of a dataset's frame that holds each text field."""
        return [f"text:{name}" for name in self.fields]

    @property
    def per_character(self) -> bool:
        return self.unit is Unit.CHARACTER

    @property
    def is_pair(self) -> bool:
        return len(self.fields) == 2

    @property
    def is_classification(self) -> bool:
        """Whether whole rows get classes or labels, rather than numbers or spans."""
        return not self.continuous and self.unit is Unit.ROW

    @property
    def has_positive_class(self) -> bool:
        """Whether the one output is the probability of the last of two classes."""
        return self.has_classes and not self.link.exclusive

    # Targets

    def hard_targets(self, y: Array) -> Array:
        """(units, width) the targets as metrics see them: soft labels become 0 and 1."""
        if self.continuous or not ((y > 0) & (y < 1)).any():
            return y
        if self.link.exclusive:
            return (y.argmax(axis=1)[:, None] == np.arange(y.shape[1])).astype(np.float32)
        return (y >= 0.5).astype(np.float32)

    def classes(self, rows: "Dataset") -> Array:
        """(rows,) each row's class, for a task that `has_classes` or `can_resample`."""
        y = rows.targets
        return y.argmax(axis=1) if self.link.exclusive else (y[:, 0] >= 0.5).astype(np.int64)

    def truth(self, rows: "Dataset") -> Array:
        """The right answers as metrics take them, with one entry for each row."""
        return rows.classes if self.has_classes else rows.hard_targets

    def label_counts(self, rows: "Dataset") -> list[int]:
        """The number of rows that have each of `labels`, for a classification."""
        return list(np.count_nonzero(rows.hard_targets, axis=0).tolist())

    def strata(self, rows: "Dataset") -> Any:
        """A sparse (rows, strata) array of the counts that folds should share equally."""
        from scipy import sparse  # a network's machine need not have SciPy

        y = rows.hard_targets
        unlabelled = ~y.any(axis=1, keepdims=True)
        return sparse.hstack([sparse.csr_array(y), sparse.csr_array(unlabelled)]).tocsr()

    # Answers

    @abstractmethod
    def decision(self, wants: str) -> type[Any]:
        """The `Decision` that turns logits into answers, for a metric that `wants` these."""

    def for_user_metric(self, values: Array) -> Any:
        """The truth or the answers, as scikit-learn's metrics take them."""
        return (values[:, 0] if values.shape[1:] == (1,) else values).copy()

    def untuned_answers(self, predictions: Array) -> Array:
        """The most likely classes or labels, shaped like `truth`. A regression keeps its values."""
        if self.continuous:
            return predictions
        if self.link.exclusive:
            return predictions.argmax(axis=1)
        flags = (predictions >= 0.5).astype(np.int64)
        return flags[:, 0] if self.has_classes else flags

    # Error analysis. `y` holds hard targets, and `p` predictions of the same shape.

    def error_scale(self, y: Array, p: Array) -> Array:
        """(width,) the size of error that counts as 1 in each output."""
        return np.ones(self.width)

    def mistakes(self, y: Array, p: Array, answers: Array | None) -> dict[str, Array]:
        """For each type of mistake, by title, (units,) values that are above 0 where it was made.

        `answers` are the blend's labels, or None where the metric reads the predictions.
        """
        errors = p - y
        errors *= np.abs(errors) > 0.5 if answers is None else answers.reshape(y.shape) != y
        return {"False positives": errors.max(1), "False negatives": -errors.min(1)}

    def contradicted(self, y: Array, p: Array, errors: Array) -> Array:
        """(units, width) where a run is confident that the label is wrong. `errors` are scaled.

        As in Northcutt's confident learning, the run must be as sure of the other answer as it is,
        on average, of the rows that have that answer.
        """
        positive, negative = ((p * has).sum(0) / np.maximum(has.sum(0), 1) for has in (y, 1 - y))
        found = (p >= positive) & (y < 0.5)
        if not self.link.exclusive:  # otherwise another class is contradicted in its place
            found |= (p <= negative) & (y > 0.5)
        return found & (errors > 0.5)

    def describe_label(self, y: Array, column: int) -> str:
        """One unit's (width,) targets in words. `column` is the output in question."""
        return "not " * int(y[column] <= 0.5) + self.output_names[column]

    def describe_prediction(self, p: Array, column: int) -> str:
        confidence = p.max() if self.link.exclusive else max(p[column], 1 - p[column])
        return f"{self.describe_label(p, column)} ({confidence:.{int(confidence > 0.99)}%})"

    # Default runs. `foldwise.presets` proposes what suits most tasks, and the task adapts it.

    def quick_runs(self, runs: dict[str, Keys]) -> dict[str, Keys]:
        """The `quick` preset's runs, by short name."""
        return runs

    def encoder_keys(self, preset: str, keys: Keys, rows: int) -> Keys:
        """A transformer's keys in the preset `small` or `best`, for so many training rows."""
        return keys


def positional_name(position: int) -> str:
    """A text field's name whatever its column is called: `text`, `text2` and so on.

    Stored models and the user's feature functions know the fields by these names.
    """
    return f"text{position + 1}" if position else "text"
