"""`train@RUN`: fit one model for each fold and seed, and collect their predictions."""

from foldwise.jobs.plan import plan
from foldwise.params import Params
from foldwise.stages import train


def run(params: Params, name: str, runner: train.Runner | None = None) -> None:
    # A stacker, a gated model or a student needs other runs' predictions first.
    train.update_parents(params, name)
    # A job is one fold and seed. It is stored under a hash of its rows, keys and code, so a
    # finished job is never repeated.
    jobs = plan(params, name)
    if not train.is_up_to_date(jobs):
        train.finish(jobs, runner)  # here, on Kaggle or on a Dask cluster
        train.gather(jobs)  # into work/N/runs/RUN, which the blend reads
