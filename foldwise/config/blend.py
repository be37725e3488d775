"""A competition's `blend:`."""

from dataclasses import dataclass
from typing import Literal

from foldwise.core.keys import key

Space = Literal["logit", "probability", "rank"]


@dataclass(frozen=True, kw_only=True)
class Blending:
    space: Space = key("logit", "What is averaged: the runs' logits, probabilities or ranks.")
    rounds: int = key(20, "Steps of greedy selection.", ge=1, le=1000)
    exclude: tuple[str, ...] = key((), "Runs that are scored but not blended.")
    weights: dict[str, float] | None = key(None, "Your own weights by run, in place of selection.")
    folds: int | None = key(
        None, "Answer with the models of only this many folds, for speed. Empty: all.", ge=1
    )
    refit: bool = key(
        False,
        "Train each run once more on all training rows, and answer with that model in place of "
        "the fold models. The weights, the decision and the CV score stay those of the folds.",
    )

    def __post_init__(self) -> None:
        if self.refit and self.folds:
            raise ValueError("with `refit`, no fold's model answers: delete `folds` or `refit`")
        if self.weights is None:
            return
        if not (all(0 <= w < float("inf") for w in self.weights.values()) and self.chosen):
            raise ValueError("`weights` must be 0 or more, and above 0 for a run not excluded")

    @property
    def chosen(self) -> dict[str, float]:
        """The user's weights that count."""
        return {run: w for run, w in (self.weights or {}).items() if w and run not in self.exclude}
