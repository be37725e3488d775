"""`add --minutes`: the most folds, seeds and epochs that this machine trains in that time."""

import contextlib
import io
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from foldwise.config.run import Run
from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.core.progress import duration
from foldwise.data.folds import Split
from foldwise.jobs.fold_model import FoldModel

TRIAL_SECONDS = 4  # a trial grows until it takes this much longer than one that only starts up
INFERENCE = 1 / 3  # the cost of a forward pass, as a fraction of a training step


@dataclass(frozen=True)
class Effort:
    folds: int
    one_fold: bool
    held: float  # the fraction of the training rows that a fold validates
    seeds: int
    fewer_epochs: int

    def epochs(self, run: Run) -> int:
        return max(1, int(run.settings.epochs) - self.fewer_epochs)


@dataclass(frozen=True)
class Pace:
    """Seconds of one run on this machine."""

    start: float  # for each job
    row: float  # for a row in one epoch

    def seconds(self, run: Run, effort: Effort, train: int, others: int) -> float:
        held = train * effort.held
        rows = (train - held) * effort.epochs(run)
        # Undersampling made the trial's rows cheaper, but every row is predicted.
        rows += (held + others) * INFERENCE / getattr(run.settings, "undersample", 1)
        jobs = effort.seeds * (1 if effort.one_fold else effort.folds)
        return jobs * (self.start + self.row * rows)


def _efforts(epochs: int, split: Split | None) -> Iterator[Effort]:
    """Strongest first. Seeds go first, then folds, then epochs; last, all folds but one."""
    shapes = [(5, False, 1 / 5), (3, False, 1 / 3), (5, True, 1 / 5)]
    if split:
        held = split.rows.frame["fold"].isin(split.scored).mean() / len(split.scored)
        shapes = [(len(split.folds), len(split.scored) == 1, held)] * 2
    for seeds in (3, 2, 1):
        yield Effort(*shapes[0], seeds, 0)
    for shape, fewer in product(shapes[1:], range(epochs)):
        yield Effort(*shape, 1, fewer)


def measure(run: Run, rows: Dataset) -> Pace:
    """By training the run's own model on more and more random rows."""
    run = replace(run, clean=(), settings=replace(run.settings, epochs=1))
    order = np.random.default_rng(0).permutation(len(rows))
    # Behind a gate, a trial needs a row that passes.
    first = order[np.unique(rows.classes[order], return_index=True)[1][:2] if run.gate else [0]]

    def trial(count: int) -> float:
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            some = rows.take(np.union1d(first, order[:count]))
            FoldModel(run, 0, Path(folder)).fit(some, {}, Path(folder))
        return time.monotonic() - started

    trial(0)  # imports and downloads
    start, count = trial(0), 1
    while True:
        count = min(4 * count, len(rows))
        if (seconds := trial(count) - start) > TRIAL_SECONDS or count == len(rows):
            return Pace(start, max(seconds, 0) / count)


def choose(
    runs: Mapping[str, Run],
    parts: Mapping[str, Dataset],
    minutes: float,
    split: Split | None,
    refit: bool = False,
) -> tuple[Effort, float]:
    """The effort for the neural `runs`, and its minutes. A `split` that the user chose is kept."""
    paces = {name: measure(run, parts["train"]) for name, run in runs.items()}
    train, others = len(parts["train"]), sum(len(r) for p, r in parts.items() if p != "train")
    needed = 0.0
    for effort in _efforts(max(run.settings.epochs for run in runs.values()), split):
        work = [(effort, others)]
        if refit:  # one more job for each seed, which holds no row out and alone answers the rest
            work = [(effort, 0), (replace(effort, one_fold=True, held=0), others)]
        seconds = (paces[n].seconds(r, e, train, rows) for n, r in runs.items() for e, rows in work)
        needed = sum(seconds) / 60
        if needed <= minutes:
            return effort, needed
    raise FoldwiseError(
        f"the least training takes about {duration(60 * needed)} here, over --minutes {minutes:g}: "
        "allow more, or choose a smaller --preset"
    )
