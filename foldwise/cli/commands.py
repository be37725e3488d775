"""The command line. A command's module is imported only when it runs, so `--help` is instant."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from foldwise.adding import flags as add_flags
from foldwise.cli import kaggle_flags
from foldwise.core.errors import FoldwiseError, as_foldwise_errors
from foldwise.core.paths import UNFINISHED_ADD
from foldwise.core.version import VERSION
from foldwise.core.workspace import default_workspace, opened
from foldwise.workspace.record import require_current

STAGES = ("watch", "prepare", "preprocess", "features", "train", "blend", "submit", "report")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="foldwise",
        description="From a text competition's files to a submission: `foldwise run SOURCE`.",
    )
    top.add_argument("--version", action="version", version=f"foldwise {VERSION}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    init = command("init", "make a new, empty workspace")
    init.add_argument("folder", type=Path, metavar="DIR")

    add = command("add", "add a competition to params.yaml")
    add.add_argument("source", metavar="SOURCE", help=add_flags.SOURCE)
    add_flags.declare(add)

    run = command("run", "add a competition if it is new, and run every stage without git or DVC")
    run.add_argument(
        "source",
        metavar="SOURCE",
        nargs="?",
        help=f"{add_flags.SOURCE}; or a competition's name; default: every competition",
    )
    add_flags.declare(run)

    oof = command("oof", "write out-of-fold predictions, as `model: imported` reads them")
    oof.add_argument("name", metavar="N", help="the competition")
    oof.add_argument("run", metavar="RUN", nargs="?", help="default: the blend")
    oof.add_argument("--output", type=Path, required=True, metavar="FILE", help="a CSV file")
    for part in ("test", "dev"):
        also = f"also write the predictions for the {part} rows"
        oof.add_argument(f"--{part}-output", type=Path, metavar="FILE", help=also)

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

    command("upgrade", "bring this workspace up to the installed release")

    stage = command("stage", "run one stage; `dvc repro` calls this")
    stage.add_argument("stage", choices=STAGES)
    stage.add_argument("name", nargs="?", help="the competition, or for `train` the run")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Commands run in the workspace's top folder; `args.cwd` is where the user typed them."""
    args = parser().parse_args(argv)
    try:
        with as_foldwise_errors():
            _enter_workspace(args)
            with opened(Path()):
                importlib.import_module(f"foldwise.cli.{args.command}").run(args)
    except KeyboardInterrupt:
        print("foldwise: interrupted; finished work is kept", file=sys.stderr)
        return 130
    except FoldwiseError as error:
        print(f"foldwise: {error}", file=sys.stderr)
        return 1
    return 0


def _enter_workspace(args: argparse.Namespace) -> None:
    args.cwd = Path.cwd()
    top = default_workspace(args.cwd)
    if top != args.cwd and (top / "params.yaml").is_file():
        for name, value in vars(args).items():
            if isinstance(value, Path):
                setattr(args, name, value.absolute())
        os.chdir(top)
    if args.command not in ("init", "upgrade"):
        require_current(Path())
    if UNFINISHED_ADD.exists() and args.command != "upgrade":
        from foldwise.adding.commit import recover

        recover(track=args.command != "stage")
