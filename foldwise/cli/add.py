"""`foldwise add`: a competition's files become entries in `params.yaml`."""

from argparse import Namespace
from typing import Any

from foldwise.adding.add import add
from foldwise.adding.request import KEYWORDS, Request


def run(args: Namespace) -> None:
    name, summary = add(Request.of(args.source, args.cwd, flags_of(args)))
    print(f"{summary}\nNext: dvc repro report@{name}, or foldwise run {name}")


def flags_of(args: Namespace) -> dict[str, Any]:
    """Only those that were typed."""
    return {keyword: value for keyword, value in vars(args).items() if keyword in KEYWORDS}
