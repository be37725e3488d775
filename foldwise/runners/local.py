"""Jobs on this machine: neural ones inside their notebook, the others directly."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.jobs.code import notebook_of
from foldwise.jobs.job import Job, save_plan
from foldwise.jobs.workers import train
from foldwise.runners.notebook import execute_here, execute_in_kernel, is_edited, is_plain_python

IN_PROCESS = ContextVar("in_process", default=False)


@contextmanager
def in_process() -> Iterator[None]:
    """Within this block, notebooks run in the calling process wherever that is safe."""
    token = IN_PROCESS.set(True)
    try:
        yield
    finally:
        IN_PROCESS.reset(token)


def executed_notebook(job: Job) -> Path:
    return job.paths.reports / "notebooks" / f"{job.name}.ipynb"


def run(jobs: list[Job]) -> None:
    notebook = notebook_of(jobs[0].run)
    if notebook is None:
        train(jobs)
        return
    with tempfile.TemporaryDirectory() as folder:
        save_plan(plan := Path(folder, "plan.json"), jobs)
        if IN_PROCESS.get() and _can_run_here(notebook):
            execute_here(notebook, plan, jobs)
            hint = "keep the cell that calls `training.train`"
        else:
            execute_in_kernel(notebook, plan, jobs[0].name, executed_notebook(jobs[0]))
            hint = f"see {executed_notebook(jobs[0])}"
    if unfinished := [job for job in jobs if not job.done]:
        raise FoldwiseError(f"{notebook} ended without finishing {unfinished[0]}: {hint}")


def _can_run_here(notebook: Path) -> bool:
    """An edited notebook gets its own process, as under `dvc repro`, if papermill is installed.

    Its cells may read relative paths, or change global state that would reach later runs.
    """
    if find_spec("papermill"):
        return is_plain_python(notebook) and not is_edited(notebook)
    if not is_plain_python(notebook):
        raise FoldwiseError(
            f"{notebook.name} is not plain Python, and papermill is not installed here: "
            "install it, or take out the notebook's `%` and `!` lines"
        )
    return True
