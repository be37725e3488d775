"""The time at which jobs stop of their own accord, on a machine that is about to be taken away."""

import math
import os
import time

# In the environment, so that it reaches each GPU's process. It cannot change a result.
VARIABLE = "FOLDWISE_DEADLINE"


class OutOfTime(Exception):
    """The job is unfinished, and its folder holds all that it needs in order to resume."""


def set_after(seconds: float) -> None:
    os.environ[VARIABLE] = str(time.time() + seconds)


def passed() -> bool:
    return time.time() >= float(os.environ.get(VARIABLE, math.inf))
