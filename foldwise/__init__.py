"""The `foldwise` command: it finds a copy of the pipeline and hands over to it.

Inside a workspace that is the workspace's own copy, which its owner may have edited.
Anywhere else it is the installed release.
"""

import gc
import importlib
import sys
from pathlib import Path


def release() -> Path:
    """The folder with this release's `pipeline/`, `features/` and `notebooks/`."""
    package = Path(__file__).resolve().parent
    checkout = package.parent
    return checkout if (checkout / "dvc.yaml").is_file() else package / "release"


def main() -> int:
    here = Path.cwd()
    workspaces = (
        folder
        for folder in (here, *here.parents)
        if (folder / "params.yaml").is_file() and (folder / "pipeline" / "cli.py").is_file()
    )
    from_release = sys.argv[1:2] in (["init"], ["upgrade"])
    sys.path.insert(0, str(release() if from_release else next(workspaces, release())))
    # Each stage is a short process, which would spend a tenth of itself looking for garbage
    # among the objects that its libraries make, while they load and when it ends.
    gc.set_threshold(100_000)
    status: int = importlib.import_module("pipeline.cli").main()
    gc.freeze()
    return status
