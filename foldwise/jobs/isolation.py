"""Keeping torch and LightGBM in separate processes on macOS.

There each brings its own OpenMP runtime, and a process with both can crash. Whichever is loaded
first stays in this process, and work that needs the other goes to one child process.
"""

import os
import sys
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from foldwise.models import model_named

Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])


def clashes(model: str) -> bool:
    """Whether loading this model here would bring the two libraries together."""
    if sys.platform != "darwin" or not (model == "gbm" or model_named(model).neural):
        return False
    return sys.modules.get("torch" if model == "gbm" else "lightgbm") is not None


@cache
def _child() -> Any:
    """Unlike multiprocessing's workers, loky's do not run the user's main script again."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1)


def _call_in(folder: Path, function: Callable[..., Result], *args: Any) -> Result:
    os.chdir(folder)
    return function(*args)


def in_child(function: Callable[..., Result], *args: Any) -> Result:
    """`function(*args)` in the child process, from this one's working folder."""
    return _child().submit(_call_in, Path.cwd(), function, *args).result()


def isolated(method: Method) -> Method:
    """For a method of `FoldModel` that loads the run's model, and changes only files."""

    @wraps(method)
    def call(fold_model: Any, *args: Any) -> Any:
        if clashes(fold_model.run.model):
            return in_child(getattr(fold_model, method.__name__), *args)
        return method(fold_model, *args)

    return cast(Method, call)
