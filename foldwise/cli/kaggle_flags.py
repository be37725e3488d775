"""The flags of `foldwise kaggle`. Every command line imports this, so it stays light."""

from argparse import ArgumentParser


def declare(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary)

    export = action("export", "build an offline kernel, for code competitions")
    export.add_argument("--push", action="store_true", help="upload it, privately, and start it")

    submit = action("submit", "send the submission, wait for its score, and note it beside the CV")
    submit.add_argument("--message", default="", help="your words, after the CV score")
    submit.add_argument(
        "--kernel", action="store_true", help="send the kernel, as is done for code competitions"
    )
    for both in (export, submit):
        both.add_argument("name", metavar="N", help="the competition")
        both.add_argument("--competition", metavar="SLUG", help="its name on Kaggle, if another")
        both.add_argument(
            "--train",
            action="store_true",
            help="a kernel that also trains, from the competition's files alone",
        )
        both.add_argument("--machine", help="for the kernel: `cpu`, or one of Kaggle's names")

    notebook = action("notebook", "prepare a run's notebook for running by hand on Kaggle")
    pull = action("pull", "take in the results of a notebook that you ran by hand")
    for both in (notebook, pull):
        both.add_argument("name", metavar="RUN", help="the run")
    pull.add_argument(
        "source", metavar="SOURCE", help="OWNER/KERNEL, or its output: folder or .zip"
    )
