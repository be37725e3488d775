"""The code behind a run, for its jobs' hashes.

The library's code counts by version numbers, so a release that changes no arithmetic trains
nothing again. The user's code counts by its source, with all that it imports from the workspace.
"""

import ast
import json
import os
import re
from pathlib import Path
from typing import Any

from foldwise.config.run import Run
from foldwise.core import imports
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, digest_file
from foldwise.core.paths import CUSTOM_METRICS
from foldwise.core.task import Task
from foldwise.core.template import own_or_template
from foldwise.core.workspace import located, root
from foldwise.jobs import fold_model
from foldwise.metrics.builtin import metric_named
from foldwise.models import model_named

# Digests of the code cells of every notebook that a release has shipped. These cells only call the
# library, so they do not count. Add to this list when a template changes, and never remove from it.
# Comparing with the template itself would not do: in a checkout, the user edits that very file.
TEMPLATE_NOTEBOOKS = {
    "811f52f991b24d6dedff",  # bimpm
    "8b0c09bd6664c65bd6b3",  # birnn
    "50786a2354f931fe16fb",  # lstm_gru
    "8aa5c7eaf466c7807dd5",  # reader
    "474a727091b15d43ed24",  # transformer
}


def notebook_of(run: Run) -> Path | None:
    name = model_named(run.model).notebook
    return own_or_template(f"notebooks/{name}.ipynb") if name else None


def user_sources(run: Run) -> list[Path]:
    """The workspace's files that the run's jobs may execute or read as part of their code."""
    notebook = notebook_of(run)
    own = [notebook] if notebook and notebook == located(f"notebooks/{notebook.name}") else []
    return sorted({*own, *_sources(run, with_metric=run.chooses_epoch)})


def fingerprint(run: Run, task: Task) -> dict[str, Any]:
    """It is blind to a module's comments and layout, and to a notebook's text and outputs."""
    with_metric = run.chooses_epoch and metric_named(task.metric).own
    sources = (_source_digest(file) for file in _sources(run, with_metric))
    return {
        # A workspace's model inherits the version of a built-in model that it extends.
        "versions": [fold_model.VERSION, model_named(run.model).version],
        "sources": sorted(filter(None, sources)),
        "cells": _edited_cells(run),
    }


def code_cells(notebook: Path) -> list[str]:
    """All but the cell of parameters, whose values the runner replaces."""
    try:
        sources = [
            "".join(cell["source"]).strip()
            for cell in json.loads(notebook.read_bytes())["cells"]
            if cell["cell_type"] == "code" and "parameters" not in cell["metadata"].get("tags", [])
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FoldwiseError(f"cannot read {notebook} as a notebook: {error}") from error
    return [source for source in sources if source]


def _edited_cells(run: Run) -> list[str]:
    cells = code_cells(notebook) if (notebook := notebook_of(run)) else []
    return [] if digest(cells) in TEMPLATE_NOTEBOOKS else cells


def _sources(run: Run, with_metric: bool) -> list[Path]:
    # IPython's own syntax would hide a cell's imports from Python's parser.
    cells = (re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", cell) for cell in _edited_cells(run))
    modules = [name for cell in cells for name in imports.imported_by(cell.encode())]
    if (model := model_named(run.model)).user_file:
        modules.append(f"pipeline.models.{model.user_file.stem}")
    if with_metric:
        modules.append(imports.module_name(CUSTOM_METRICS, Path()))
    files = imports.module_files(modules, root())
    return sorted({source for file in files for source in imports.sources(file, root())})


def _source_digest(file: Path) -> str | None:
    """None for a module without statements, such as most `__init__.py`."""
    path = Path(os.path.relpath(file, root()))
    name = file.name if ".." in path.parts else path.as_posix()  # the workspace may move
    if file.suffix != ".py":
        return digest(name, digest_file(file))
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # running the code reports these better
        return digest_file(file)
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            node.body.pop(0)
    return digest(name, ast.unparse(tree)) if tree.body else None
