"""One of several classes for each row."""

import numpy as np

from foldwise.core.links import SOFTMAX, Array
from foldwise.core.task import Keys
from foldwise.tasks.classification import Classification


class Multiclass(Classification):
    kind = "multiclass"
    link = SOFTMAX
    has_classes = True
    can_resample = True
    can_gate = True

    def mistakes(self, y: Array, p: Array, answers: Array | None) -> dict[str, Array]:
        """The wrong answers among the rows of each of the four commonest classes."""
        truth = y.argmax(1)
        errors = (y - p).max(1) * ((p.argmax(1) if answers is None else answers) != truth)
        commonest = np.argsort(-y.sum(0), kind="stable")[:4]
        return {f"Labelled {self.labels[c]}": errors * (truth == c) for c in commonest}

    def describe_label(self, y: Array, column: int) -> str:
        return self.labels[y.argmax()]

    def quick_runs(self, runs: dict[str, Keys]) -> dict[str, Keys]:
        if self.is_pair:
            return runs
        # The evidence is spread over more weights, so each needs less regularisation.
        return runs | {"linear": runs["linear"] | {"strength": 4.0}, "bayes": {"model": "bayes"}}
