"""The score on each value of `validation.leave_out`, from models that never saw the value."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from foldwise.config.run import Run
from foldwise.core.dataset import Dataset, Features, Index, Predictions
from foldwise.data.groups import LEAVE_OUT
from foldwise.jobs.cleaning import cleaner_folder
from foldwise.jobs.fold_model import FoldModel
from foldwise.metrics.definition import as_array
from foldwise.models import model_named
from foldwise.report.evidence import Evidence

VALUES = 10  # the commonest are left out


@dataclass(frozen=True)
class Group:
    value: str
    rows: int
    score: float  # by models that were fitted without the value
    seen: float  # on the same rows, by the same runs' fold models


@dataclass(frozen=True)
class LeftOut:
    column: str
    runs: list[str]  # those that were refitted
    groups: list[Group]

    @property
    def score(self) -> float:
        return float(np.mean([group.score for group in self.groups]))

    @property
    def seen(self) -> float:
        return float(np.mean([group.seen for group in self.groups]))

    @property
    def why_none(self) -> str:
        if not self.runs:
            return "no run is cheap to refit; add one with `model: linear`"
        return "no value leaves rows both to train on and to score"


def left_out(e: Evidence) -> LeftOut | None:
    column = e.competition.validation.leave_out
    if not column or LEAVE_OUT not in e.train.frame:
        return None
    runs = [name for name in e.ranked if _is_cheap(e.runs[name])]
    runs = [name for name in runs if e.summary["weights"][name]] or runs[:1]
    train, values = e.train, e.rows.frame[LEAVE_OUT]
    if any(e.runs[name].uses_features for name in runs):
        train = replace(train, features=Features.load(e.paths.features, "train"))
    counts = values[values != ""].value_counts().sort_index().nlargest(VALUES if runs else 0)
    groups = (_without(e, train, runs, str(value)) for value in counts.index)
    return LeftOut(column, runs, [group for group in groups if group])


def _is_cheap(run: Run) -> bool:
    """A classic model that feeds on no other run."""
    return model_named(run.model).threads and not run.parents


def _without(e: Evidence, train: Dataset, runs: list[str], value: str) -> Group | None:
    frame = train.frame
    # Copies of the held rows go with them. So would whole groups, but those may span all values.
    texts = frame.groupby(train.text_columns, observed=True).ngroup()
    tied = texts if e.competition.validation.group else frame["group"]
    fitted = np.flatnonzero(~tied.isin(tied[frame[LEAVE_OUT] == value]))
    is_held = (e.rows.frame[LEAVE_OUT] == value).to_numpy(bool)
    held, others = np.flatnonzero(is_held), np.flatnonzero(~is_held)
    if len(fitted) < 2 or len(others) < 2 or not e.can_score(held):
        return None
    rows = train.take(e.validated[held])
    predictions = {name: _refit(name, e.runs[name], train, fitted, rows) for name in runs}
    # Weights and thresholds come from the other values' rows too.
    blend, sample = e.fitter(e.sample, others).fit(runs), e.sample.take(held)
    new, seen = (
        e.metric.measure(sample.truth, as_array(answers), e.task)
        for answers in (
            blend.answers(rows.unlabelled(), predictions),
            blend.decision(blend.mix(sample.predictions), sample),
        )
    )
    return Group(value, len(held), new, seen) if np.isfinite([new, seen]).all() else None


def _refit(name: str, run: Run, train: Dataset, fitted: Index, held: Dataset) -> Predictions:
    with TemporaryDirectory() as folder, TemporaryDirectory() as scratch:
        model = FoldModel(run, run.seeds[0], Path(folder))
        model.fit(train.take(fitted), {}, Path(scratch), cleaner_folder(name, run))
        return model.predict(held, {})
