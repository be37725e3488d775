import os
from pathlib import Path

import pytest

os.environ["DVC_NO_ANALYTICS"] = "1"
# Tests run in two processes, whose threads would otherwise spin waiting for each other's core.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def real_data():
    """The folder with the real competitions' archives, which are not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not here")
    return folder
