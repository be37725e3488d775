"""A hash of the code that a run uses, blind to comments, layout and notebook outputs."""

import ast
import json
import re
from pathlib import Path

from foldwise.config.run import Run
from foldwise.core import imports
from foldwise.core.files import digest, digest_file
from foldwise.core.paths import CUSTOM_METRICS, ROOT
from foldwise.models import model_named

# Settings are hashed by value, and the others cannot change what a model learns.
_NO_EFFECT = (
    "foldwise.core.errors",
    "foldwise.core.checksums",
    "foldwise.nn.encoders",
    "foldwise.core.errors",
    "foldwise.core.files",
    "foldwise.jobs.isolation",
    "foldwise.jobs.job",
    "foldwise.jobs.spread",
    "foldwise.jobs.workers",
    "foldwise.models",
    "foldwise.notebooks.training",
    "foldwise.notebooks.words",
    "foldwise.core.paths",
    "foldwise.core.progress",
    "foldwise.jobs.results",
)


def _unused(run: Run) -> set[str]:
    """Modules that are imported only under a key which this run leaves off."""
    switches = {
        "foldwise.jobs.cleaning": run.clean,
        "foldwise.jobs.teaching": run.teachers,
        "foldwise.features.augment": run.augment,
        "foldwise.nn.judging": getattr(run.settings, "choose_epoch", 0),
        "foldwise.nn.tagging": getattr(run.settings, "crf", False),
    }
    return {module for module, on in switches.items() if not on}


def _without_docstrings(tree: ast.AST) -> str:
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            node.body.pop(0)
    return ast.unparse(tree)


def entry_modules(run: Run) -> list[str]:
    """What a job of the run starts from: its model, and whatever its notebook imports."""
    # IPython's own syntax would hide a cell's imports from Python's parser.
    cells = (re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", cell) for cell in _cells(run))
    imported = (name for cell in cells for name in imports.imported_by(cell.encode()))
    return [model_named(run.model).__module__, "foldwise.jobs.execute", *imported]


def modules_used(run: Run) -> dict[str, str]:
    """The code of the run's model, and of every module in the workspace that it leads to."""
    skipped = {*_NO_EFFECT, *_unused(run)}

    def skip(module: str) -> bool:
        return module in skipped or module.startswith("foldwise.core.keys")

    entries = imports.module_files(entry_modules(run), ROOT)
    return {
        imports.module_name(file, ROOT): _without_docstrings(ast.parse(file.read_bytes(), file))
        for file in imports.reachable(entries, ROOT, skip)
    }


def notebook_of(run: Run) -> Path | None:
    name = model_named(run.model).notebook
    return ROOT / "notebooks" / f"{name}.ipynb" if name else None


def _cells(run: Run) -> list[str]:
    notebook = notebook_of(run)
    cells = json.loads(notebook.read_bytes())["cells"] if notebook else []
    sources = [
        "".join(cell["source"]).strip()
        for cell in cells
        if cell["cell_type"] == "code" and "parameters" not in cell["metadata"].get("tags", [])
    ]
    return [source for source in sources if source]


def code_digest(run: Run) -> str:
    modules = modules_used(run)
    # A run that chooses its epoch by the user's metric also depends on the files that this reads.
    metrics = imports.module_name(ROOT / CUSTOM_METRICS, ROOT) in modules
    read = imports.data_files(imports.reachable([ROOT / CUSTOM_METRICS] * metrics, ROOT), ROOT)
    return digest(model_named(run.model).name, modules, _cells(run), list(map(digest_file, read)))
