"""A hash of the code that a run uses, blind to comments, layout and notebook outputs."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.files import digest
from pipeline.models import MODELS
from pipeline.paths import ROOT
from pipeline.settings.run import Run

# Settings are hashed by value, and the others cannot change what a model learns.
_NO_EFFECT = (
    "features.errors",
    "pipeline.checksums",
    "pipeline.encoders",
    "pipeline.errors",
    "pipeline.files",
    "pipeline.jobs.job",
    "pipeline.jobs.workers",
    "pipeline.models",
    "pipeline.notebook",
    "pipeline.notebook_words",
    "pipeline.paths",
    "pipeline.progress",
    "pipeline.results",
)


def _unused(run: Run) -> set[str]:
    """Modules that are imported only under a key which this run leaves off."""
    switches = {
        "pipeline.jobs.cleaning": run.clean,
        "pipeline.jobs.teaching": run.teachers,
        "features.augment": run.augment,
        "pipeline.neural.judging": getattr(run.settings, "choose_epoch", 0),
        "pipeline.neural.tagging": getattr(run.settings, "crf", False),
    }
    return {module for module, on in switches.items() if not on}


def _source(module: str) -> Path | None:
    path = ROOT.joinpath(*module.split("."))
    return next((p for p in (path.with_suffix(".py"), path / "__init__.py") if p.is_file()), None)


def _imports(tree: ast.AST, path: Path) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            module = ".".join(filter(None, [*package, node.module]))
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _without_docstrings(tree: ast.AST) -> str:
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            node.body.pop(0)
    return ast.unparse(tree)


def modules_used(run: Run) -> dict[str, str]:
    """The code of the run's model, and of every module in the workspace that it leads to."""
    code: dict[str, str] = {}
    seen = {*_NO_EFFECT, *_unused(run)}
    waiting = [MODELS[run.model].module, "pipeline.jobs.execute"]
    for cell in _cells(run):
        with suppress(SyntaxError):  # IPython's own syntax
            waiting += _imports(ast.parse(cell), ROOT)
    while waiting:
        module = waiting.pop()
        if module in seen or module.startswith("pipeline.settings"):
            continue
        seen.add(module)
        if path := _source(module):
            tree = ast.parse(path.read_bytes(), path)
            waiting += _imports(tree, path)
            code[module] = _without_docstrings(tree)
    return code


def notebook_of(run: Run) -> Path | None:
    name = MODELS[run.model].notebook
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
    return digest(MODELS[run.model].model, modules_used(run), _cells(run))
