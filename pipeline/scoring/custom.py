"""Your own metrics. Write one function here, and name it as the competition's `metric`.

Its name is the function's, with `-` for `_`. It takes the truth and the answers, an entry a row:

    task         truth              wants="label"             wants="score"
    binary       0 or 1             0 or 1                    the probability of 1
    multiclass   class numbers      class numbers             (rows, classes) probabilities
    multilabel   (rows, labels)     (rows, labels) 0 or 1     (rows, labels) probabilities
    regression   values             values seen in training   any values
    spans        (spans, 2) arrays  the same
    substring    strings            the same

A class's number is its place in `data.labels`. The blend's decision step is tuned to the metric.
"""

from typing import Any

import numpy as np

from foldwise.metrics import metric


@metric(tasks=["regression"], wants="score", higher_is_better=False)
def mae(truth: Any, answers: Any) -> float:
    """An example: the mean absolute error."""
    return float(np.abs(truth - answers).mean())
