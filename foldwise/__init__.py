"""From a text competition's files to a submission, with a CV score that holds.

>>> spooky = foldwise.fit("spooky.zip", metric="log-loss", preset="quick")
>>> spooky.cv, spooky.submission()
"""

import os
from typing import TYPE_CHECKING, Any

from foldwise.core.errors import FoldwiseError
from foldwise.core.version import VERSION

if TYPE_CHECKING:
    from foldwise.api import Result, fit, load

__all__ = ["FoldwiseError", "Result", "__version__", "fit", "load"]
__version__ = VERSION

# PyTorch reads this once, as it loads. Without huge pages, a CPU spends up to a quarter of a
# training step on page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# OpenMP reads this as it loads. By default a waiting thread spins for milliseconds, on a core that
# the thread it waits for may need, so one other busy process slows training severalfold.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def __getattr__(name: str) -> Any:
    """The API loads pandas and more, so it is imported on first use."""
    if name not in __all__:
        raise AttributeError(f"module 'foldwise' has no attribute '{name}'")
    import foldwise.api

    return getattr(foldwise.api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
