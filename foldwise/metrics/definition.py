"""What a metric is, and the decorator that makes one of a user's function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from foldwise.core.dataset import Answers, Dataset
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.task import KINDS, Task

Array = NDArray[Any]
Floats = NDArray[np.float64]
Wants = Literal["label", "score"]


def truth_of(gold: Dataset) -> Array:
    """The right answers, an entry a row: class numbers, (rows, width) values, spans or strings."""
    return gold.task.truth(gold)


def as_array(answers: Answers) -> Array:
    """Answers that can be indexed by row, whatever the task."""
    return np.fromiter(answers, object, len(answers)) if isinstance(answers, list) else answers


@dataclass(frozen=True)
class Metric:
    """`total(tally(truth, answers, task))` is the score.

    Where a metric is `additive`, the tallies of two sets of rows add up to that of both, so the
    bootstrap reads each row once.
    """

    name: str
    tasks: tuple[str, ...]
    wants: Wants
    tally: Callable[[Array, Array, Task], Floats]
    total: Callable[[Floats], Any]
    higher_is_better: bool = True
    additive: bool = True
    own: bool = False  # the user's
    # Where all classes but this one earn the same, the most likely of them is the best answer, and
    # offsets among them would fit only noise.
    odd_class: str | None = None

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def suits(self, task: Task | type[Task]) -> bool:
        return task.kind in self.tasks or self.name in task.extra_metrics

    def measure(self, truth: Array, answers: Array, task: Task) -> float:
        return float(self.total(self.tally(truth, answers, task)))

    def score(self, gold: Dataset, answers: Answers) -> float:
        if len(answers) != len(gold):
            raise FoldwiseError(f"there are {len(answers):,} answers for {len(gold):,} rows")
        return self.measure(truth_of(gold), as_array(answers), gold.task)


def metric(
    *, tasks: Sequence[str], wants: Wants, higher_is_better: bool = True
) -> Callable[[Callable[[Any, Any], float]], Metric]:
    """Make a metric of `function(truth, answers)`. `custom.py` says what the two hold."""

    def define(function: Callable[[Any, Any], float]) -> Metric:
        name = function.__name__.replace("_", "-")
        where = f"pipeline/scoring/custom.py, {function.__name__}"
        kinds: Any = (tasks,) if isinstance(tasks, str) else tuple(tasks)
        for value, known in [(wants, get_args(Wants)), *((k, [*KINDS] or kinds) for k in kinds)]:
            if value not in known:
                raise FoldwiseError(f"{where}: '{value}' is unknown; {nearest(value, known)}")

        def tally(truth: Array, answers: Array, task: Task) -> Floats:
            try:
                return np.array([float(function(*map(task.for_user_metric, (truth, answers))))])
            except Exception as error:
                reason = " ".join(str(error).split())
                raise FoldwiseError(f"{where}: {type(error).__name__}: {reason}") from error

        return Metric(name, kinds, wants, tally, np.sum, higher_is_better, additive=False, own=True)

    return define
