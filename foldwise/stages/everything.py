"""Every stage of one competition in this process, with neither git nor DVC."""

from foldwise.params import Params
from foldwise.runners import local
from foldwise.stages import STAGES, run_stage


def run(params: Params, name: str, with_report: bool = True) -> None:
    """Write the same results as `dvc repro`. Finished jobs are not repeated."""
    with local.in_process():
        for stage in STAGES:
            if stage == "train":
                for run_name in params.runs_of(name):
                    run_stage(stage, params, run_name)
            elif stage != "report" or with_report:
                run_stage(stage, params, name)
