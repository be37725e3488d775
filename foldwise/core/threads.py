"""Folds side by side in threads. LightGBM, SciPy, Arrow and Polars work outside Python's lock."""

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


def count_for(prepared: Path, width: int) -> int:
    """Threads for the prepared rows of a task with `width` outputs.

    There are more threads than cores, so that the last folds do not leave a core idle.
    """
    size = sum(file.stat().st_size for file in prepared.glob("train.*"))
    # That ratio holds for three classes. Weights grow with more, until they become sparse.
    texts = (prepared / "train.parquet").stat().st_size
    size += texts * (max(3, min(width, 32)) - 3) // 3
    return max(1, min(2 * pyarrow.cpu_count() - 1, BYTES // size))


def each(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    threads = min(threads, len(items))
    if threads < 2:
        return list(map(work, items))
    from threadpoolctl import threadpool_limits  # a bare GPU machine lacks it, and never gets here

    cores = max(1, pyarrow.cpu_count() // threads)  # OpenMP's limit holds for one thread
    limit = partial(threadpool_limits, cores, "openmp")
    with ThreadPoolExecutor(threads, initializer=limit) as pool:
        try:
            return list(pool.map(work, items))
        except KeyboardInterrupt:
            print("Finishing the folds that have started...", flush=True)
            raise
