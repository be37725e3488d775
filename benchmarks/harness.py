"""One row of `make bench`: ours and the peer in turn, each in a new process."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Setup:
    data: Path  # the folder with quora.zip, fnc-1.zip and the other archives
    scale: float  # 1 is the size that the row names; less makes a quick try
    encoder: str


# A side prepares its input untimed, and returns the work to time. That may return a score.
Side = Callable[[Setup], Callable[[], float | None]]


@dataclass(frozen=True)
class Row:
    """Sides are module-level functions. A module lists its rows as `ROWS`."""

    name: str  # for the command line
    work: str
    peer_name: str
    ours: Side
    peer: Side


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    score: float | None


def _time(side: Side, setup: Setup) -> Timing:
    work = side(setup)
    started = time.perf_counter()
    score = work()
    seconds = time.perf_counter() - started
    whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return Timing(seconds, max(resource.getrusage(who).ru_maxrss for who in whose) / 1024, score)


def measure(side: Side, setup: Setup) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_time, side, setup).result()
