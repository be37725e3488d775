"""`foldwise stage`: what `dvc.yaml` runs."""

import importlib
from argparse import Namespace

from pipeline import params


def run(args: Namespace) -> None:
    importlib.import_module(f"pipeline.stages.{args.stage}").run(params.load(), args.name)
