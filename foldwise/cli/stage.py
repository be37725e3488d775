"""`foldwise stage`: what `dvc.yaml` runs."""

import importlib
import sys
from argparse import Namespace

from foldwise import params
from foldwise.core.errors import FoldwiseError


def run(args: Namespace) -> None:
    settings = params.load()
    if (args.name is None) != (args.stage == "watch"):
        raise FoldwiseError(
            "`watch` takes no name, `train` a run's, and the others a competition's"
        )
    if args.stage == "train" and settings.run(args.name).model == "gbm":
        _load_lightgbm_alone()
    names = [] if args.name is None else [args.name]
    importlib.import_module(f"foldwise.stages.{args.stage}").run(settings, *names)


def _load_lightgbm_alone() -> None:
    """It would spend a second on loading scikit-learn, for wrappers that `gbm` does not use."""
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("lightgbm")
        finally:
            del sys.modules["sklearn"]
