"""Each stage's time and memory on a grown competition: `python -m benchmarks.scale quora.zip`."""

import argparse
import multiprocessing
import os
import subprocess
import time
from pathlib import Path

from benchmarks.workspaces import ARCHIVES, HOME, fresh
from foldwise import params
from foldwise.core.files import remove

GROWN = HOME / "grown"


def timed(folder: Path, *words: str) -> tuple[float, float, float]:
    """Seconds, core-seconds and peak megabytes, also printed as a line of Markdown."""
    started = time.perf_counter()
    process = subprocess.Popen(["foldwise", *words], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed")
    cost = time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    _show(" ".join(words[:3]), *cost)
    return cost


def _show(label: str, seconds: float, work: float, megabytes: float) -> None:
    print(f"| {label} | {seconds:.1f} s | {work:.1f} core-s | {megabytes:.0f} MB |", flush=True)


def grow(archive: Path, share: float) -> None:
    from benchmarks.grown import GROWERS
    from foldwise.data.readers.sources import unpack

    for folder in (real := HOME / "real", GROWN):
        remove(folder)
    GROWN.mkdir(parents=True)
    unpack(archive, real)
    GROWERS[archive.stem](real, share, GROWN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help=", ".join(ARCHIVES.values()))
    parser.add_argument("--share", type=float, default=1.0, help="of the full size")
    args = parser.parse_args()
    if args.archive.name not in ARCHIVES.values():
        parser.error(f"name the archive one of {', '.join(ARCHIVES.values())}")
    # In a separate process, since a process's peak memory is never below that of its parent.
    with multiprocessing.Pool(1) as pool:
        pool.apply(grow, (args.archive, args.share))
    folder = fresh("scale", GROWN, "c")
    settings = params.load(folder / params.FILE)
    stages = ["prepare c", "preprocess c", "features c"]
    stages += [f"train {run}" for run in settings.runs_of("c")]
    stages += ["blend c", "submit c", "report c"]
    seconds, work, memory = zip(*(timed(folder, "stage", *s.split()) for s in stages), strict=True)
    _show("all stages", sum(seconds), sum(work), max(memory))
    test = Path("data", "c", str(settings.competition("c").data.test))
    timed(folder, "predict", "c", str(test), "--output", "again")


if __name__ == "__main__":
    main()
