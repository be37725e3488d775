"""Runs side by side, and what their jobs noted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.metrics.definition import Floats
from foldwise.report.charts import Chart, Line
from foldwise.report.evidence import Evidence

RUNS = 12  # in the table of correlations, and with charts of their own
FEATURES = 15


@dataclass(frozen=True)
class RunFigures:
    name: str
    model: str
    seconds: float
    score: float | None  # None: it diverged
    folds: list[float]
    weight: float
    loss_without: float | None
    truncated: float | None
    coverage: float | None


def table(e: Evidence) -> list[RunFigures]:
    def model(name: str) -> str:
        run = e.runs[name]
        return str(run.settings.encoder if run.model == "transformer" else run.model)

    def mean(run: str, note: str) -> float | None:
        return float(np.mean(values)) if (values := e.noted(run, note)) else None

    return [
        RunFigures(
            run,
            model(run),
            sum(job["seconds"] for job in e.results[run].jobs),
            e.summary["runs"].get(run),
            e.summary["run_folds"].get(run, []),
            e.summary["weights"].get(run, 0.0),
            e.summary["loss_without"].get(run),
            mean(run, "truncated"),
            mean(run, "coverage"),
        )
        for run in dict.fromkeys([*e.ranked, *e.runs])
    ]


def correlations(e: Evidence) -> tuple[list[str], Floats] | None:
    """Names, and the correlations between the runs' errors.

    Errors are taken within each label: across labels, any two runs would seem nearly the same.
    """
    if len(names := e.ranked[:RUNS]) < 2:
        return None
    y = e.sample.y[e.some]
    errors = pd.DataFrame({run: (e.by_run[run][e.some] - y).ravel() for run in names})
    if not e.task.continuous:
        errors -= errors.groupby((2 * np.arange(y.shape[1]) + (y > 0.5)).ravel()).transform("mean")
    return names, errors.corr().fillna(0).to_numpy()


def learning(e: Evidence) -> list[Chart]:
    charts = []
    for run in list(dict.fromkeys([*e.ranked, *e.runs]))[:RUNS]:
        histories = [pd.DataFrame(history) for history in e.noted(run, "history")[:10] if history]
        lines = []
        for history in histories:
            smooth = history.astype(float).groupby(history.index * 60 // len(history)).mean()
            lines.append(Line.of("", smooth["step"], smooth["loss"]))
        if lines:
            charts.append(Chart(run, "step", "training loss", lines, one_colour=True))
    return charts


def importance(e: Evidence) -> dict[str, dict[str, float]]:
    """By run, the leading features' shares of the gain."""
    found = {}
    for run in e.ranked[:RUNS]:
        gains = pd.DataFrame(e.noted(run, "importance")).sum()
        if gains.sum() > 0:
            found[run] = (gains[gains > 0].nlargest(FEATURES) / gains.sum()).to_dict()
    return found
