"""Folds side by side in threads. LightGBM, SciPy, Arrow and Polars work outside Python's lock."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow

Item = TypeVar("Item")
Result = TypeVar("Result")
# Of prepared files, over all threads. Work on a fold takes 20 to 40 times their size in memory.
BYTES = 150_000_000


class _SharedClock:
    """Each second is divided among the items that `each` is working on in that second."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running, self._reading, self._read_at = 0, 0.0, time.monotonic()

    def read(self, started: int = 0) -> float:
        with self._lock:
            now = time.monotonic()
            self._reading += (now - self._read_at) / max(self._running, 1)
            self._running, self._read_at = self._running + started, now
            return self._reading

    def running(self, work: Callable[[Item], Result], item: Item) -> Result:
        self.read(started=1)
        try:
            return work(item)
        finally:
            self.read(started=-1)


_clock = _SharedClock()


def clock() -> float:
    """Seconds for timing a job. The times of jobs that overlap add up to the time that passed."""
    return _clock.read()


def room_for(prepared: Path, width: int) -> int:
    """How many folds of a task with `width` outputs may be in memory at once, and at least one."""
    size = sum(file.stat().st_size for file in prepared.glob("train.*"))
    # That ratio holds for three classes. Weights grow with more, until they become sparse.
    texts = (prepared / "train.parquet").stat().st_size
    size += texts * (max(3, min(width, 32)) - 3) // 3
    return max(1, BYTES // size)


def count_for(prepared: Path, width: int) -> int:
    """There are more threads than cores, so that the last folds do not leave a core idle."""
    return min(2 * pyarrow.cpu_count() - 1, room_for(prepared, width))


def each(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    threads = min(threads, len(items))
    if threads < 2:
        return list(map(work, items))
    from threadpoolctl import threadpool_limits  # a bare GPU machine lacks it, and never gets here

    cores = max(1, pyarrow.cpu_count() // threads)  # OpenMP's limit holds for one thread
    limit = partial(threadpool_limits, cores, "openmp")
    # BLAS has one limit for the process. Its idle threads spin, on the cores that folds need.
    with threadpool_limits(cores, "blas"), ThreadPoolExecutor(threads, initializer=limit) as pool:
        try:
            return list(pool.map(partial(_clock.running, work), items))
        except KeyboardInterrupt:
            print("Finishing the folds that have started...", flush=True)
            raise
