"""`foldwise stage`: what `dvc.yaml` runs."""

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
    run_stage(args.stage, settings, args.name)
