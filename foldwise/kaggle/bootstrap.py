import atexit
import base64
import glob
import json
import lzma
import os
import shutil
import sys
import tempfile
import time
import zipfile
from pathlib import Path

# This file's text starts every kernel, so it imports nothing from Foldwise.
KAGGLE = Path("/kaggle") if Path("/kaggle/input").is_dir() else Path.cwd().parent
STARTED = time.monotonic()


def attached(kaggle: Path, pattern: str) -> list[Path]:
    """Attached files by name, nearest first. Kaggle has changed where it mounts them before."""
    found = glob.glob(f"**/{pattern}", root_dir=kaggle / "input", recursive=True)  # noqa: PTH207
    return [kaggle / "input" / name for name in sorted(found, key=lambda name: (len(name), name))]


def new_workspace() -> Path:
    """Move into an empty folder, outside the kernel's output, that imports look in first.

    The library that is unpacked there then takes the place of any installed Foldwise, in child
    processes too.
    """
    workspace = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, workspace, ignore_errors=True)
    os.chdir(workspace)
    sys.path.insert(0, str(workspace))
    search_path = filter(None, [str(workspace), os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(search_path)
    for module in [name for name in sys.modules if name.partition(".")[0] == "foldwise"]:
        del sys.modules[module]
    return workspace


def unpack_attached(bundles: list[str]) -> Path:
    """A workspace made of the attached bundles."""
    workspace = new_workspace()
    for name in bundles:
        if not (found := attached(KAGGLE, name)):
            raise FileNotFoundError(f"{name} is in no attached dataset: add it under Input")
        with zipfile.ZipFile(found[0]) as archive:
            archive.extractall(workspace)
    return workspace


def unpack_embedded(packed: str) -> Path:
    """A workspace made from a JSON object of paths and contents, compressed and in base64."""
    workspace = new_workspace()
    for name, text in json.loads(lzma.decompress(base64.b64decode(packed))).items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(text.encode("latin-1"))  # a character for each byte
    return workspace
