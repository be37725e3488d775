"""`foldwise stage`: what `dvc.yaml` runs."""

import importlib
import sys
from argparse import Namespace

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.stages import run_stage


def run(args: Namespace) -> None:
    settings = params.load()
    if (args.name is None) != (args.stage == "watch"):
        raise FoldwiseError(
            "`watch` takes no name, `train` a run's, and the others a competition's"
        )
    if args.stage == "watch":
        from foldwise.stages import watch

        watch.run(settings)
        return
    if args.stage != "train":
        settings.competition(args.name)
    elif settings.run(args.name).model == "gbm":
        _load_lightgbm_alone()
    run_stage(args.stage, settings, args.name)


def _load_lightgbm_alone() -> None:
    """It would spend a second on loading scikit-learn, for wrappers that `gbm` does not use."""
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("lightgbm")
        finally:
            del sys.modules["sklearn"]
