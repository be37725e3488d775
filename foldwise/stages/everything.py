"""Every stage of one competition in this process, with neither DVC nor papermill."""

import json
import tempfile
from pathlib import Path
from typing import Any

from foldwise.core.errors import FoldwiseError
from foldwise.jobs import workers
from foldwise.jobs.code import notebook_of
from foldwise.jobs.job import Job, save_plan
from foldwise.params import Params
from foldwise.stages import blend, run_stage, train


def run(params: Params, name: str, with_report: bool = True) -> None:
    """Leaves the files that `dvc repro` would. Finished jobs are not repeated."""
    run_stage("prepare", params, name)
    run_stage("features", params, name)
    for run_name, settings in params.runs_of(name).items():
        train.run(params, run_name, _train_here if settings.runner == "local" else None)
    blend.run(params, name)
    run_stage("submit", params, name)
    if with_report:
        from foldwise.stages import report  # it loads the plotting libraries

        report.run(params, name)


def _train_here(jobs: list[Job]) -> None:
    """A notebook's code is in its jobs' hashes, so its cells run, up to the one that trains."""
    notebook = notebook_of(jobs[0].run)
    if notebook is None:
        workers.train(jobs)
        return
    namespace: dict[str, Any] = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder:
        save_plan(plan := Path(folder, "plan.json"), jobs)
        for number, cell in enumerate(json.loads(notebook.read_bytes())["cells"], 1):
            if cell["cell_type"] != "code":
                continue
            _execute("".join(cell["source"]), f"{notebook.name}, cell {number}", namespace)
            if "parameters" in cell["metadata"].get("tags", []):
                namespace.update(workspace=str(Path.cwd()), plan=str(plan))
            if all(job.done for job in jobs):
                return
    raise FoldwiseError(f"{notebook} ended without finishing the jobs of {jobs[0].name}")


def _execute(source: str, where: str, namespace: dict[str, Any]) -> None:
    try:
        code = compile(source, where, "exec")
    except SyntaxError as error:
        raise FoldwiseError(
            f"{where} is not plain Python ({error.msg}), and it runs here without IPython: "
            "take out its `%` and `!` lines"
        ) from error
    exec(code, namespace)
