"""What the training notebooks call: their jobs, `train`, and the tables and plots around it."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_arrays, read_json
from foldwise.core.task import Unit
from foldwise.core.workspace import opened
from foldwise.data.prepared import Prepared
from foldwise.jobs.job import Job, load_plan
from foldwise.jobs.parts import REFIT, place
from foldwise.jobs.workers import train
from foldwise.models import model_named
from foldwise.runners.local import IN_PROCESS
from foldwise.stages import STAGES, run_stage

__all__ = ["curves", "finished", "jobs", "sample", "settings", "train", "worst_errors"]

SHOWN = 10
_workspace = ExitStack()  # a notebook's workspace stays open from one cell to the next


class TextTable(pd.DataFrame):
    """Displays long texts in full, and does not typeset what lies between two dollar signs."""

    def _repr_html_(self) -> str | None:
        with pd.option_context("display.max_colwidth", 200, "display.html.use_mathjax", False):
            return super()._repr_html_()


def jobs(notebook: str, workspace: str = "", run: str = "", plan: str = "") -> list[Job]:
    """Open the workspace, and return the jobs to train.

    A runner passes them in the file `plan`. By hand, they are the jobs of `run`, or of the first
    run that trains in this notebook, and the stages that they depend on are run first.
    """
    if not IN_PROCESS.get():  # otherwise the caller has the workspace open
        _workspace.close()
        _workspace.enter_context(opened(_workspace_folder(workspace)))
    return load_plan(Path(plan)) if plan else _plan_by_hand(notebook, run)


def _workspace_folder(given: str) -> Path:
    if given:
        return Path(given).expanduser().absolute()
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "params.yaml").is_file():
            return folder
    raise FoldwiseError(f"{Path.cwd()} is in no workspace: set `workspace` in the first cell")


def _plan_by_hand(notebook: str, run: str) -> list[Job]:
    from foldwise import params  # a runner's machine need not have what reads params.yaml
    from foldwise.jobs.plan import plan

    loaded = params.load()
    matching = (n for n, r in loaded.runs.items() if model_named(r.model).notebook == notebook)
    run = run or next(matching, "")
    if not run:
        print(f"No run in params.yaml trains in the {notebook} notebook yet.")
        return []
    for stage in STAGES[: STAGES.index("train")]:
        run_stage(stage, loaded, loaded.run(run).competition)
    for parent in loaded.run(run).parents:
        run_stage("train", loaded, parent)
    return plan(loaded, run)


def sample(jobs: list[Job]) -> pd.DataFrame | None:
    if not jobs:
        return None
    rows = Prepared(jobs[0].paths.prepared).rows("train")
    median = rows.text.str.len().median()
    print(f"{len(rows)} training rows, {rows.task.kind}; median text {median:.0f} characters")
    return TextTable(rows.frame.sample(min(5, len(rows)), random_state=0))


def settings(jobs: list[Job]) -> pd.DataFrame | None:
    return pd.Series(asdict(jobs[0].run.settings), name=jobs[0].name).to_frame() if jobs else None


def finished(jobs: list[Job]) -> list[Job]:
    """A Kaggle session that runs out of time leaves some for the next."""
    return [job for job in jobs if job.done]


def validated(jobs: list[Job]) -> list[Job]:
    """The finished jobs that have validation rows, which a refit has not."""
    return [job for job in finished(jobs) if job.fold != REFIT]


def curves(jobs: list[Job]) -> None:
    from matplotlib import pyplot

    if not (jobs := finished(jobs)):
        return
    _, axes = pyplot.subplots(figsize=(7, 3))
    axes.set(xlabel="step", ylabel="training loss")
    for job in jobs:
        history = pd.DataFrame(read_json(job.about_file)["notes"]["history"])
        axes.plot(history["step"], history["loss"], label=f"{place(job.fold)}, seed {job.seed}")
        axes.legend()
    pyplot.show()


def worst_errors(jobs: list[Job]) -> pd.DataFrame | None:
    """The first job's validation rows whose predictions lie furthest from their targets."""
    if not (jobs := validated(jobs)):
        return None
    rows = Prepared(jobs[0].paths.prepared).rows("train")
    rows = rows.take(rows.validated_in(jobs[0].fold))
    predictions = read_arrays(jobs[0].predictions_file)["train"]
    row_of_unit = np.repeat(np.arange(len(rows)), rows.sizes)
    errors = np.bincount(row_of_unit, np.abs(predictions - rows.targets).mean(axis=1), len(rows))
    table = rows.frame[["id", *rows.text_columns]].assign(error=errors / np.maximum(rows.sizes, 1))
    worst = table.nlargest(SHOWN, "error")
    if rows.task.unit is not Unit.ROW:  # the row has no single target to show
        return TextTable(worst)
    both = {"target": rows.targets, "prediction": predictions}
    columns = {k: v[worst.index].astype(float).round(2).tolist() for k, v in both.items()}
    return TextTable(worst.assign(**columns))
