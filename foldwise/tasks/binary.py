"""One of two classes for each row. The one output is the probability of the positive class."""

from foldwise.core.dataset import Dataset
from foldwise.core.links import SIGMOID, Array
from foldwise.core.task import Keys
from foldwise.tasks.classification import Classification


class Binary(Classification):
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

    def describe_label(self, y: Array, column: int) -> str:
        return self.labels[int(y[0] > 0.5)]

    def encoder_keys(self, preset: str, keys: Keys, rows: int) -> Keys:
        if preset != "small" or self.is_pair or rows <= 20_000:
            return keys
        # Undersampling saves the time that freezing layers would.
        return {key: keys[key] for key in keys if key != "frozen_layers"} | {"undersample": 0.4}
