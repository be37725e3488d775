"""CV scores answers as the submission writes them: rounded, say, or cut to one span a row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise.core.dataset import Answers
from foldwise.core.task import Task
from foldwise.metrics.definition import Array, Floats, Metric, as_array


def after_submission(metric: Metric, as_submitted: Callable[[Answers], Answers]) -> Metric:
    """The metric of what a file keeps of the answers.

    A format that keeps everything returns the very answers that it is given. For any other, the
    decisions' shortcuts for built-in metrics do not hold, so it is tuned to as a user's metric is.
    """
    nothing = np.empty(0)
    if as_submitted(nothing) is nothing:
        return metric

    def tally(truth: Array, answers: Array, task: Task) -> Floats:
        return metric.tally(truth, as_array(as_submitted(answers)), task)

    return replace(metric, tally=tally, own=True)
