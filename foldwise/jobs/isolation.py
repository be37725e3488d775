"""Keeping torch and LightGBM in separate processes on macOS.

There each brings its own OpenMP runtime, and a process with both can crash. Whichever is loaded
first stays in this process, and work that needs the other goes to one child process.
"""

import os
import pickle
import sys
from collections.abc import Callable
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from foldwise.core.workspace import opened, root
from foldwise.models import model_named

Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])


def clashes(model: str) -> bool:
    """Whether loading this model here would bring the two libraries together."""
    if sys.platform != "darwin":
        return False
    if issubclass(model_named(model), model_named("gbm")):
        return sys.modules.get("torch") is not None
    return model_named(model).neural and sys.modules.get("lightgbm") is not None


@cache
def _child() -> Any:
    """Unlike multiprocessing's workers, loky's do not run the user's main script again."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1)


def _call_in(working_folder: Path, workspace: Path, call: bytes) -> Any:
    os.chdir(working_folder)
    with opened(workspace):  # first, as the call may hold the config of a workspace's model
        function, args = pickle.loads(call)
        return function(*args)


def in_child(function: Callable[..., Result], *args: Any) -> Result:
    """`function(*args)` in the child process, with this process's workspace open."""
    from joblib.externals.loky.backend.reduction import dumps

    call = bytes(dumps((function, args)))
    result: Result = _child().submit(_call_in, Path.cwd(), root(), call).result()
    return result


def isolated(method: Method) -> Method:
    """For a method of `FoldModel` that loads the run's model, and changes only files."""

    @wraps(method)
    def call(fold_model: Any, *args: Any, **options: Any) -> Any:
        if clashes(fold_model.run.model):
            return in_child(partial(getattr(fold_model, method.__name__), **options), *args)
        return method(fold_model, *args, **options)

    return cast(Method, call)
