"""The code that another machine runs: the installed library and the workspace's own files.

The library is sent even where Foldwise is installed, since another release may train other models.
"""

import json
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from foldwise.config.run import Run
from foldwise.core import imports
from foldwise.core.errors import FoldwiseError
from foldwise.core.template import PACKAGE, template_files
from foldwise.core.workspace import located, root
from foldwise.jobs.code import notebook_of, user_sources
from foldwise.runners.bundle import Bundle, Files

CODE_FOLDERS = ("pipeline", "features")
# Kaggle's and Hugging Face's tokens, and Kaggle's older keys.
CREDENTIAL = r"KGAT_\w{16,}|\bhf_[A-Za-z0-9]{30,}|(?i:key)\W{1,8}[0-9a-f]{32}\b"
NOTEBOOK_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


def code_bundle(own_files: Files) -> Bundle:
    """The library, with these files from `workspace_files`."""
    for name, file in own_files.items():
        content = file.read_bytes() if isinstance(file, Path) else file
        refuse_credentials(name, content.decode(errors="replace"))
    return Bundle("code", _library_files() | own_files)


def _library_files() -> Files:
    """Laid out as a wheel installs it, with the template files that a workspace falls back on."""
    modules = (file for file in PACKAGE.rglob("*.py") if PACKAGE / "template" not in file.parents)
    files: Files = {file.relative_to(PACKAGE.parent).as_posix(): file for file in modules}
    fallbacks = {n: c for n, c in template_files().items() if n.partition("/")[0] in CODE_FOLDERS}
    files |= {f"foldwise/template/{name}": content for name, content in fallbacks.items()}
    return {name: file for name, file in files.items() if not _is_hidden(name)}


def workspace_files(runs: Collection[Run]) -> Files:
    """Stage scripts, custom code, cleaning maps and notebooks, with all that they import or name.

    Hidden files such as `.env` are never sent.
    """
    scripts = [file for folder in CODE_FOLDERS for file in located(folder).rglob("*.py")]
    modules = imports.reachable(filter(Path.is_file, scripts), root())
    paths = {
        *modules,
        *imports.data_files(modules, root()),
        *(located(name) for name in template_files() if name.partition("/")[0] in CODE_FOLDERS),
        *(path for run in runs for path in user_sources(run)),
    }
    files: Files = {}
    for path in sorted(filter(Path.is_file, paths)):
        if (name := name_in_workspace(path)) is None:
            print(
                f"{path} is outside the workspace, so it is not sent: if your code reads it, "
                "move it into the workspace",
                file=sys.stderr,
            )
        elif not _is_hidden(name):
            files[name] = path
    for notebook in filter(None, map(notebook_of, runs)):  # the template's, if it has none
        files[f"notebooks/{notebook.name}"] = json.dumps(without_outputs(notebook)).encode()
    return files


def name_in_workspace(path: Path) -> str | None:
    """The path relative to the workspace, or None if it is outside. Links are not followed."""
    name = Path(os.path.relpath(path, root()))
    return None if ".." in name.parts else name.as_posix()


def _is_hidden(name: str) -> bool:
    return "/." in f"/{name}"


def without_outputs(path: Path) -> dict[str, Any]:
    """A notebook without the outputs and metadata that running it by hand left in it."""
    notebook: dict[str, Any] = json.loads(path.read_bytes())
    notebook["metadata"] = NOTEBOOK_METADATA
    for number, cell in enumerate(notebook["cells"], 1):
        refuse_credentials(f"{path.name}, cell {number}", "".join(cell["source"]))
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def refuse_credentials(name: str, text: str) -> None:
    secrets = [
        re.escape(value)
        for variable, value in os.environ.items()
        if variable.endswith(("TOKEN", "_KEY", "SECRET", "PASSWORD")) and len(value) >= 16
    ]
    if found := re.search("|".join([CREDENTIAL, *secrets]), text):
        line = text.count("\n", 0, found.start()) + 1
        raise FoldwiseError(
            f"{name}, line {line}: this looks like a credential, so it was not sent"
        )
