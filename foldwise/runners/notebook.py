"""Executing a run's notebook: in a Jupyter kernel under papermill, or in this process."""

import ast
import json
import logging
import sys
from pathlib import Path
from typing import Any

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest
from foldwise.core.workspace import root
from foldwise.jobs.code import TEMPLATE_NOTEBOOKS, code_cells
from foldwise.jobs.job import Job


def is_parameters_cell(cell: dict[str, Any]) -> bool:
    return "parameters" in cell["metadata"].get("tags", [])


def is_plain_python(notebook: Path) -> bool:
    """False for a notebook with IPython's `%` or `!` lines."""
    try:
        for source in code_cells(notebook):
            ast.parse(source)
    except SyntaxError:
        return False
    return True


def is_edited(notebook: Path) -> bool:
    return digest(code_cells(notebook)) not in TEMPLATE_NOTEBOOKS


def _parameters(plan: Path) -> dict[str, str]:
    return {"workspace": str(root().absolute()), "plan": str(plan)}


def execute_here(notebook: Path, plan: Path, jobs: list[Job]) -> None:
    """Run the code cells as plain Python, up to the one that trains. Later cells only display."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    for number, cell in enumerate(json.loads(notebook.read_bytes())["cells"], 1):
        if cell["cell_type"] != "code":
            continue
        source, where = "".join(cell["source"]), f"{notebook.name}, cell {number}"
        exec(compile(source, where, "exec"), namespace)
        if is_parameters_cell(cell):
            namespace.update(_parameters(plan))
        if all(job.done for job in jobs):
            return


def execute_in_kernel(notebook: Path, plan: Path, run_name: str, executed: Path) -> None:
    """Run every cell in a new process, and save the notebook with its outputs as `executed`."""
    import papermill
    from nbclient.exceptions import DeadKernelError

    logging.getLogger("papermill").addHandler(logging.NullHandler())
    executed.parent.mkdir(parents=True, exist_ok=True)
    try:
        papermill.execute_notebook(
            notebook,
            executed,
            _parameters(plan),
            progress_bar=False,
            log_output=True,
            stdout_file=sys.stdout,
            start_timeout=300,
            extra_arguments=["--log-level=ERROR"],
            # The kernel starts in the workspace. Papermill's `cwd` would move this process too.
            resources={"metadata": {"path": str(root().absolute())}},
        )
    except papermill.PapermillExecutionError as error:
        ours = error.ename == FoldwiseError.__name__
        cause = error.evalue if ours else f"{error.ename}: {error.evalue} (see {executed})"
        raise FoldwiseError(f"{run_name}: {cause}") from error
    except DeadKernelError as error:
        raise FoldwiseError(
            f"{run_name}: the notebook's process was killed, most likely for memory: "
            "lower `batch_size` or `max_length`; finished jobs are kept"
        ) from error
