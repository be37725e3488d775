"""One of two classes for each row. The one output is the probability of the positive class."""

from foldwise.core.dataset import Dataset
from foldwise.core.links import SIGMOID
from foldwise.core.task import Task


class Binary(Task):
    kind = "binary"
    link = SIGMOID
    has_classes = True
    can_resample = True

    @property
    def width(self) -> int:
        return 1

    def label_counts(self, rows: Dataset) -> list[int]:
        (positives,) = super().label_counts(rows)
        return [len(rows) - positives, positives]
