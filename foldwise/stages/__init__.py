"""The steps of each stage. A workspace's `pipeline/STAGE.py` puts them in order."""

import runpy
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from foldwise.core.template import own_or_template
from foldwise.core.workspace import user_module

if TYPE_CHECKING:
    from foldwise.params import Params

STAGES = ("prepare", "preprocess", "features", "train", "blend", "submit", "report")


def script_of(stage: str) -> str:
    return f"pipeline/{stage}.py"


def run_stage(stage: str, params: "Params", name: str, **options: Any) -> None:
    """Run the workspace's script for a stage. `name` is a competition, or for `train` a run."""
    own = user_module(f"pipeline.{stage}")
    script = vars(own) if own else runpy.run_path(str(own_or_template(script_of(stage))))
    with _blas_limit(stage):
        script["run"](params, name, **options)


def _blas_limit(stage: str) -> AbstractContextManager[Any]:
    """These stages make many small products, at each of which BLAS's threads wait for each other.

    Beside other busy processes, FNC-1's blend took 22 seconds with two threads and 6 with one.
    """
    if stage not in ("features", "blend", "report"):
        return nullcontext()
    from threadpoolctl import threadpool_limits  # a bare GPU machine lacks it, and only trains

    limit: AbstractContextManager[Any] = threadpool_limits(1, "blas")
    return limit
