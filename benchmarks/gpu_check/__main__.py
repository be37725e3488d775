"""Hold each GPU path to its plain version, time fine-tuning beside `Trainer`, and write one file.

It needs torch, transformers, pandas and pyarrow, and for `Trainer` also accelerate. Without a GPU
it rehearses on the CPU, and measures nothing.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.gpu_check.cases import CHECKS, NOT_MEASURED, RACES, Result, Setup
from benchmarks.gpu_check.worker import MACHINE, Worker

CHECK_SECONDS = 90  # a check takes a few, so this only ends one that hangs


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu_check", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=[*CHECKS, *RACES], metavar="NAME", help="of: %(choices)s")
    add("--encoder", help="a folder or hub name to time; default: roberta-base's shape, untrained")
    add("--rows", type=Path, help="a CSV or Parquet file of short texts to time; default: made up")
    add("--text", default="text", help="its text column")
    add("--target", default="target", help="its column of classes")
    add("--minutes", type=float, default=7.5, help="when to stop; default: %(default)s")
    add("--output", type=Path, default=Path("gpu-check.json"), help="default: %(default)s")
    return parser


def _line(name: str, result: Result) -> str:
    said = [result[key] for key in ("device", "reason") if key in result]
    if isinstance(figures := result.get("figures"), dict) and "times" in figures:
        said.append(f"times as fast as `Trainer`: {figures['times']} (goal {result['goal']})")
    return f"{name:<14} {result['status']:<12} {'; '.join(said)}".rstrip()


def _verdict(machine: Result, results: list[Result]) -> str:
    """A missed goal is a figure, not a failure."""
    statuses = {result["status"] for result in [machine, *results]}
    if "failed" in statuses:
        return "failed"
    if statuses & {"out of time", "not run"}:
        return "unfinished"
    return "passed" if machine["gpu"] else "rehearsed without a GPU"


def main(words: list[str] | None = None) -> int:
    parser = _parser()
    args, started = parser.parse_args(words), time.monotonic()
    if args.output.is_dir() or not args.output.parent.is_dir():
        parser.error(f"--output must name a file in a folder that exists, not {args.output}")
    names = [name for name in (*CHECKS, *RACES) if name in (args.only or [name])]
    results: dict[str, Result] = {MACHINE: {"status": "not run"}}
    for name in names:
        goal = {"goal": RACES[name].goal} if name in RACES else {}
        results[name] = {"status": "not run", **goal, "figures": NOT_MEASURED}

    def write() -> dict[str, Any]:
        report = {
            "verdict": _verdict(results[MACHINE], [results[name] for name in names]),
            "seconds": round(time.monotonic() - started),
            MACHINE: results[MACHINE],
            "checks": {name: results[name] for name in names if name in CHECKS},
            "speed": {name: results[name] for name in names if name in RACES},
        }
        args.output.write_text(json.dumps(report, indent=1) + "\n", "utf-8")
        return report

    report = write()
    with TemporaryDirectory() as folder:
        worker = Worker(Setup(Path(folder), args.encoder, args.rows, args.text, args.target))
        try:
            for at, name in enumerate(results):
                left = started + 60 * args.minutes - time.monotonic()
                if left <= 0 or (at and results[MACHINE]["status"] != "ready"):
                    break
                if name in CHECKS:
                    left = min(left, CHECK_SECONDS)
                elif name in RACES:  # these come last, and share the time that is left
                    left /= len(results) - at
                results[name] |= worker.do(name, left)
                print(_line(name, results[name]), flush=True)
                report = write()
        finally:
            worker.stop()
    print(f"{report['verdict']} in {report['seconds']} s: see {args.output}")
    return int(report["verdict"] in ("failed", "unfinished"))


if __name__ == "__main__":
    sys.exit(main())
