"""The command line. A command's module is imported only when it runs, so `--help` is instant."""

import argparse
import errno
import importlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from foldwise.adding import flags as add_flags
from foldwise.cli import kaggle_flags
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import UNFINISHED_ADD
from foldwise.core.workspace import opened

STAGES = ("watch", "prepare", "preprocess", "features", "train", "blend", "submit", "report")
OUT_OF_MEMORY = (
    "foldwise: out of memory; finished work is kept. Close other programs, or use fewer rows "
    "(`validation.subsample`) or a smaller model, and run this again"
)
# How torch, LightGBM, the system and the loader of shared libraries say it.
NO_MEMORY = re.compile(
    r"(can't|cannot) allocate memory|bad_alloc|failed to map segment|can't start new thread", re.I
)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="foldwise",
        description="From a text competition's files to a submission: add it, then `dvc repro`.",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    init = command("init", "make a new, empty workspace")
    init.add_argument("folder", type=Path, metavar="DIR")

    add = command("add", "add a competition to params.yaml")
    add.add_argument("source", metavar="SOURCE", help=add_flags.SOURCE)
    add_flags.declare(add)

    score = command("score", "score a submission against the right answers")
    score.add_argument("name", metavar="N", help="the competition")
    score.add_argument("submission", type=Path, metavar="SUBMISSION")
    score.add_argument("--gold", type=Path, required=True, help="in the submission's format")
    score.add_argument("--json", action="store_true", help="print a JSON object")

    predict = command("predict", "answer new rows with the saved fold models and blend")
    predict.add_argument("name", metavar="N", help="the competition")
    predict.add_argument("input", type=Path, metavar="INPUT", help="rows in the test set's format")
    predict.add_argument("--output", type=Path, required=True, metavar="FILE")
    predict.add_argument("--encoding", help="of INPUT; default: the test file's")

    compare = command("compare", "set runs against the first in nested CV, by a paired bootstrap")
    compare.add_argument("name", metavar="N", help="the competition")
    compare.add_argument("first", metavar="RUN", help="a run, or a blend such as gbm+minilm")
    compare.add_argument("others", metavar="RUN", nargs="+", help="the same")

    kaggle_flags.declare(command("kaggle", "export, submit, or train by hand on Kaggle"))

    gc = command("gc", "delete the jobs and competitions that params no longer use")
    gc.add_argument("--dry-run", action="store_true", help="only say what would be freed")

    command("upgrade", "bring this workspace's code up to the installed release")

    stage = command("stage", "run one stage; `dvc repro` calls this")
    stage.add_argument("stage", choices=STAGES)
    stage.add_argument("name", nargs="?", help="the competition, or for `train` the run")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Commands run in the workspace's top folder; `args.cwd` is where the user typed them."""
    args = parser().parse_args(argv)
    args.cwd = Path.cwd()
    top = next(
        (p for p in (args.cwd, *args.cwd.parents) if (p / "params.yaml").is_file()), args.cwd
    )
    if top != args.cwd:
        for name, value in vars(args).items():
            if isinstance(value, Path):
                setattr(args, name, value.absolute())
        os.chdir(top)
    try:
        if UNFINISHED_ADD.exists():
            from foldwise.adding.commit import recover

            recover(track=args.command != "stage")
        with opened(Path()):
            importlib.import_module(f"foldwise.cli.{args.command}").run(args)
    except KeyboardInterrupt:
        print("foldwise: interrupted; finished work is kept", file=sys.stderr)
        return 130
    except Exception as error:
        if not isinstance(error, FoldwiseError) and _is_lack_of_memory(error):
            print(OUT_OF_MEMORY, file=sys.stderr)
        elif isinstance(error, FoldwiseError | OSError):
            print(f"foldwise: {error}", file=sys.stderr)
        else:
            raise
        return 1
    return 0


def _is_lack_of_memory(error: BaseException) -> bool:
    refused = isinstance(error, OSError) and error.errno == errno.ENOMEM
    if refused or isinstance(error, MemoryError) or NO_MEMORY.search(str(error)):
        return True
    return error.__cause__ is not None and _is_lack_of_memory(error.__cause__)
