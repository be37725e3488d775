"""Runs the functions of `features/custom.py`, and checks what they return."""

import inspect
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import user_module
from foldwise.text.arrays import Columns, Floats

PROBES = 5  # rows that are also computed alone
_ONE_AT_A_TIME = threading.Lock()  # folds run in threads, which a user's function need not expect


def custom_features(frame: pd.DataFrame) -> Columns:
    columns, custom = {}, user_module("features.custom")
    if custom is None:
        return {}
    for name, function in inspect.getmembers(custom, inspect.isfunction):
        if function.__module__ != custom.__name__ or name.startswith("_"):
            continue
        if (values := _call(function, frame)) is None:
            continue
        for row in np.linspace(0, len(frame) - 1, min(PROBES, len(frame)), dtype=int):
            alone = _call(function, frame.iloc[[row]].reset_index(drop=True))
            if alone is None or not np.allclose(alone, values[row], equal_nan=True):
                raise _error(
                    function,
                    f"a row gets {values[row]:g} among others and {alone} alone, so test rows "
                    "would get other values than training rows: use nothing but the row itself",
                )
        columns[name] = values
    return columns


def _error(function: Callable[..., Any], problem: str) -> FoldwiseError:
    return FoldwiseError(f"features/custom.py, {function.__name__}(): {problem}")


def _call(function: Callable[..., Any], frame: pd.DataFrame) -> Floats | None:
    try:
        with _ONE_AT_A_TIME:
            result = function(frame.copy())
    except MemoryError:
        raise
    except Exception as error:
        raise _error(
            function, f"it raised {error!r}; its frame has the columns {', '.join(frame.columns)}"
        ) from error
    if result is None:
        return None
    if np.shape(result) != (len(frame),):
        raise _error(
            function, f"it returned shape {np.shape(result)} for {len(frame)} rows: give one each"
        )
    try:
        return pd.Series(result).to_numpy(np.float32, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise _error(function, f"{error}: return numbers") from error
