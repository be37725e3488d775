"""What the training notebooks show around their one call to `train`."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.files import read_arrays, read_json
from foldwise.data.prepared import Prepared
from foldwise.jobs.job import Job, load_plan
from foldwise.models import model_named
from foldwise.stages import run_stage

SHOWN = 10


def jobs(notebook: str, plan: str, run: str) -> list[Job]:
    """The jobs that a runner planned; opened by hand, those of `run` or the first that fits."""
    pd.set_option("display.max_colwidth", 200, "display.html.use_mathjax", False)
    if plan:
        return load_plan(Path(plan))
    from foldwise import params
    from foldwise.jobs.plan import plan as plan_jobs

    settings = params.load()
    fitting = (n for n, r in settings.runs.items() if model_named(r.model).notebook == notebook)
    run = run or next(fitting, "")
    if not run:
        print(f"No run in params.yaml trains in the {notebook} notebook yet.")
        return []

    def bring_up(stage: str, name: str) -> None:
        run_stage(stage, settings, name)

    def bring_up_parents(name: str) -> None:
        for parent in settings.run(name).parents:
            bring_up_parents(parent)
            bring_up("train", parent)

    bring_up("prepare", settings.run(run).competition)
    bring_up("features", settings.run(run).competition)
    bring_up_parents(run)
    return plan_jobs(settings, run)


def sample(jobs: list[Job]) -> pd.DataFrame | None:
    if not jobs:
        return None
    rows = Prepared(jobs[0].paths.prepared).rows("train")
    median = rows.frame["text"].str.len().median()
    print(f"{len(rows)} training rows, {rows.task.kind}; median text {median:.0f} characters")
    return rows.frame.sample(min(5, len(rows)), random_state=0)


def settings(jobs: list[Job]) -> pd.DataFrame | None:
    return pd.Series(asdict(jobs[0].run.settings), name=jobs[0].name).to_frame() if jobs else None


def finished(jobs: list[Job]) -> list[Job]:
    """A Kaggle session that runs out of time leaves some for the next."""
    return [job for job in jobs if job.done]


def curves(jobs: list[Job]) -> None:
    from matplotlib import pyplot

    if not (jobs := finished(jobs)):
        return
    _, axes = pyplot.subplots(figsize=(7, 3))
    axes.set(xlabel="step", ylabel="training loss")
    for job in jobs:
        history = pd.DataFrame(read_json(job.about_file)["notes"]["history"])
        axes.plot(history["step"], history["loss"], label=f"fold {job.fold}, seed {job.seed}")
        axes.legend()
    pyplot.show()


def worst_errors(jobs: list[Job]) -> pd.DataFrame | None:
    """The first job's validation rows whose scores lie furthest from their targets."""
    if not (jobs := finished(jobs)):
        return None
    rows = Prepared(jobs[0].paths.prepared).rows("train")
    rows = rows.take(rows.validated_in(jobs[0].fold))
    scores = read_arrays(jobs[0].predictions_file)["train"]
    owner = np.repeat(np.arange(len(rows)), rows.sizes)
    errors = np.bincount(owner, np.abs(scores - rows.targets).mean(axis=1), len(rows))
    table = rows.frame[["id", *rows.text_columns]].assign(error=errors / np.maximum(rows.sizes, 1))
    worst = table.nlargest(SHOWN, "error")
    if rows.task.per_character:
        return worst
    both = {"target": rows.targets, "score": scores}
    return worst.assign(
        **{k: v[worst.index].astype(float).round(2).tolist() for k, v in both.items()}
    )
