"""`foldwise stage`: what `dvc.yaml` runs."""

import importlib
import sys
from argparse import Namespace

from pipeline import params


def run(args: Namespace) -> None:
    settings = params.load()
    if args.stage == "train" and settings.run(args.name).model == "gbm":
        _load_lightgbm_alone()
    importlib.import_module(f"pipeline.stages.{args.stage}").run(settings, args.name)


def _load_lightgbm_alone() -> None:
    """It would spend a second on loading scikit-learn, for wrappers that `gbm` does not use."""
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("lightgbm")
        finally:
            del sys.modules["sklearn"]
