"""The rows that a job predicts: the competition's parts, and two selections of training rows."""

from collections.abc import Mapping

import numpy as np

from foldwise.config.run import Run
from foldwise.core.dataset import Dataset, Index
from foldwise.data.prepared import Prepared

# The `fold` of a refit job. No row is validated in it or excluded from it, so all rows train.
REFIT = -9

OWN = "own"  # for a run that `teaches`: the rows that a job's model trained on
# A refit model has no held-out rows, and there may be no test rows. Its predictions for these few
# training rows show whether it has collapsed, and later whether it still predicts as it did.
PROBE = "probe"
PROBE_ROWS = 256


def place(fold: int) -> str:
    return "all rows" if fold == REFIT else f"fold {fold}"


def evenly(index: Index, count: int) -> Index:
    return index[np.linspace(0, len(index) - 1, min(count, len(index)), dtype=np.int64)]


def source(part: str) -> str:
    """The part of the prepared rows that holds this one."""
    return "train" if part in (OWN, PROBE) else part


def index_of(part: str, rows: Dataset, fold: int, scored: list[int]) -> Index:
    """Which of its source's rows a job predicts."""
    if part == "train":
        return rows.validated_in(fold)
    if part == OWN:
        return rows.trained_in(fold)
    if part == PROBE:  # scored rows, as an imported run may have predictions for no others
        return evenly(rows.validated_in(scored[0]), PROBE_ROWS)
    return np.arange(len(rows))


def of_refit(run: Run, prepared: Prepared) -> tuple[str, ...]:
    return (*(part for part in prepared.parts if part != "train"), PROBE, *[OWN] * run.teaches)


def beside_refit(runs: Mapping[str, Run], name: str) -> tuple[str, ...]:
    """What a run's fold models still predict when refit models answer the test rows."""
    return ("train", *["test"] * _gives_pseudo_labels(runs, name), *[OWN] * runs[name].teaches)


def _gives_pseudo_labels(runs: Mapping[str, Run], name: str) -> bool:
    """A fold's pseudo-labels must come from that fold's models, which never saw its labels."""
    return any(
        name in run.teachers or (name in run.feeds and _gives_pseudo_labels(runs, other))
        for other, run in runs.items()
    )
