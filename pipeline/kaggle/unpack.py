import atexit
import glob
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

# This file's text starts every kernel, so it imports nothing of the workspace.
KAGGLE = Path("/kaggle") if Path("/kaggle/input").is_dir() else Path.cwd().parent


def attached(kaggle: Path, pattern: str) -> list[Path]:
    """Attached files by name, nearest first. Kaggle has changed where it mounts them before."""
    found = glob.glob(f"**/{pattern}", root_dir=kaggle / "input", recursive=True)  # noqa: PTH207
    return [kaggle / "input" / name for name in sorted(found, key=lambda name: (len(name), name))]


def unpack(bundles: list[str]) -> Path:
    """A workspace made of the attached bundles, outside the folder that is kept as output."""
    workspace = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, workspace, ignore_errors=True)
    for name in bundles:
        if not (found := attached(KAGGLE, name)):
            raise FileNotFoundError(f"{name} is in no attached dataset: add it under Input")
        with zipfile.ZipFile(found[0]) as archive:
            archive.extractall(workspace)
    sys.path.insert(0, str(workspace))
    return workspace
