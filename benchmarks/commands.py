"""The time of each command and API call, with `quick`: `python -m benchmarks.commands`.

Commands that need Kaggle's servers are left out, and so is `upgrade`.
"""

import argparse
import io
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import pandas as pd

import foldwise
from benchmarks.inputs import INPUTS, Input
from benchmarks.workspaces import HOME
from foldwise.core.files import remove

Step = tuple[str, Callable[[], object]]
REPEATS = 20  # of the one-row prediction


def _commands(case: Input, folder: Path) -> Iterator[Step]:
    def command(label: str, line: str, where: Path = folder / "w") -> Step:
        words = ["foldwise", *line.split()]
        run = partial(subprocess.run, words, cwd=where, check=True, stdout=subprocess.DEVNULL)
        return f"`foldwise {label}`", run

    yield command("init", "init w", folder)
    yield command("add", f"add ../source --name c --metric {case.metric} --preset quick")
    yield command("run", "run")
    yield "`foldwise run` again", command("run", "run")[1]
    yield command("predict", f"predict c ../source/test.{case.suffix} --output ../again.csv")
    yield command("oof", "oof c --output ../oof.csv")
    yield command("score", "score c submissions/c.csv --gold ../gold.csv")
    if len(runs := sorted(path.name for path in folder.glob("w/work/c/runs/*"))) > 1:
        yield command("compare", f"compare c {' '.join(runs)}")
    yield command("gc", "gc")


def _calls(case: Input, folder: Path) -> Iterator[Step]:
    workspace = folder / "w"
    test = getattr(pd, f"read_{case.suffix}")(folder / "source" / f"test.{case.suffix}")
    result = foldwise.load("c", workspace)
    yield "`load`", partial(foldwise.load, "c", workspace)
    yield "`oof`", result.oof
    yield "`submission`", result.submission
    yield "`report`", result.report
    yield "`predict`, first row", partial(result.predict, test[:1])
    rows = [test[number : number + 1] for number in range(1, 1 + REPEATS)]
    yield f"`predict`, {REPEATS} more rows singly", lambda: list(map(result.predict, rows))
    yield "`predict`, test rows", partial(result.predict, test)
    yield "`fit` again", partial(foldwise.fit, "c", workspace=workspace)


def _core_seconds() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("inputs", nargs="*", help=f"default: {', '.join(INPUTS)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the archives")
    parser.add_argument("--size", choices=("small", "large"), help="default: both")
    parser.add_argument("--cpu", action="store_true", help="core-seconds, for a busy machine")
    args = parser.parse_args()
    if unknown := set(args.inputs) - INPUTS.keys():
        parser.error(f"no input {', '.join(sorted(unknown))}; choose from {', '.join(INPUTS)}")
    clock = _core_seconds if args.cpu else time.perf_counter
    table: dict[str, dict[str, str]] = {}
    for name in args.inputs or INPUTS:
        for size in [args.size] if args.size else ["small", "large"]:
            case, folder = INPUTS[name], (HOME / f"{name}-{size}").absolute()
            remove(folder)
            case.write(args.data, size, folder)
            column = table[f"{name}, {case.sizes[size]:,} rows"] = {}
            with redirect_stdout(io.StringIO()):
                for steps in (_commands, _calls):
                    for label, work in steps(case, folder):
                        started = clock()
                        work()
                        column[label] = f"{clock() - started:.2f} s"
    frame = pd.DataFrame(table).fillna("")
    for cells in (["", *frame], ["---"] * (1 + len(table)), *frame.itertuples()):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
