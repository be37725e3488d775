"""Jobs on this machine: neural ones inside their notebook, the others directly."""

import logging
import sys
import tempfile
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.jobs.code import notebook_of
from foldwise.jobs.job import Job, save_plan
from foldwise.jobs.workers import train


def executed_notebook(job: Job) -> Path:
    return job.paths.reports / "notebooks" / f"{job.name}.ipynb"


def run(jobs: list[Job]) -> None:
    notebook = notebook_of(jobs[0].run)
    if notebook is None:
        train(jobs)
        return
    import papermill
    from nbclient.exceptions import DeadKernelError

    logging.getLogger("papermill").addHandler(logging.NullHandler())
    executed = executed_notebook(jobs[0])
    executed.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        save_plan(plan := Path(folder, "plan.json"), jobs)
        try:
            papermill.execute_notebook(
                notebook,
                executed,
                {"workspace": str(Path.cwd()), "plan": str(plan)},
                progress_bar=False,
                log_output=True,
                stdout_file=sys.stdout,
                start_timeout=300,
                extra_arguments=["--log-level=ERROR"],
            )
        except papermill.PapermillExecutionError as error:
            plain = error.ename in ("FoldwiseError", "FoldwiseError")
            cause = error.evalue if plain else f"{error.ename}: {error.evalue} (see {executed})"
            raise FoldwiseError(f"{jobs[0].name}: {cause}") from error
        except DeadKernelError as error:
            raise FoldwiseError(
                f"{jobs[0].name}: the notebook's process was killed, most likely for memory: "
                "lower `batch_size` or `max_length`; finished jobs are kept"
            ) from error
    if unfinished := [job for job in jobs if not job.done]:
        raise FoldwiseError(f"{notebook} ended without finishing {unfinished[0]}: see {executed}")
