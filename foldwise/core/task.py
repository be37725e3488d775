"""What every kind of task must say about itself. `foldwise/tasks/` has a module for each kind."""

from abc import ABC
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

from foldwise.core.links import Link


class Unit(Enum):
    """What one row of a matrix of targets or predictions stands for."""

    ROW = "row"
    CHARACTER = "character"  # where models with different tokenizers meet


@dataclass(frozen=True)
class Task(ABC):
    kind: ClassVar[str]  # its name in `data.task`
    link: ClassVar[Link]
    unit: ClassVar[Unit] = Unit.ROW
    has_classes: ClassVar[bool] = False  # whether each row belongs to exactly one of `labels`

    metric: str
    # Classes (for binary: negative, positive), or the target columns of multilabel and regression.
    labels: tuple[str, ...] = ()
    fields: tuple[str, ...] = ("text",)  # the names of the text fields
    english: bool = True

    @property
    def width(self) -> int:
        """The number of outputs for each unit."""
        return len(self.labels)

    @property
    def text_columns(self) -> list[str]:
        """The column of a dataset's frame that holds each text field."""
        return ["text", "text2"][: len(self.fields)]

    @property
    def per_character(self) -> bool:
        return self.unit is Unit.CHARACTER

    @property
    def is_pair(self) -> bool:
        return len(self.fields) == 2


def positional_name(position: int) -> str:
    """A text field's name whatever its column is called: `text`, `text2` and so on.

    Stored models and the user's feature functions know the fields by these names.
    """
    return f"text{position + 1}" if position else "text"
