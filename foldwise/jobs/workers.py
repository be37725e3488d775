"""Doing a list of jobs on this machine: in turn, in threads, or one on each GPU.

`python -m foldwise.jobs.workers PLAN` does a saved plan's jobs in the working folder, without DVC.
"""

import os
import sys
import threading
import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd

from foldwise.core import deadline, threads
from foldwise.core.dataset import Dataset
from foldwise.core.progress import duration
from foldwise.core.workspace import opened
from foldwise.data.prepared import Prepared
from foldwise.jobs import isolation, spread
from foldwise.jobs.execute import execute
from foldwise.jobs.job import Job, load_plan
from foldwise.models import model_named


def gpus() -> list[str]:
    """This process's GPUs, as `CUDA_VISIBLE_DEVICES` names them."""
    import torch

    count = torch.cuda.is_available() * torch.cuda.device_count()  # it counts unusable ones too
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(number) for number in range(count)]


def train(jobs: list[Job]) -> None:
    waiting = [job for job in jobs if not job.done]
    model = model_named(waiting[0].run.model) if len(waiting) > 1 else None
    if waiting and isolation.clashes(waiting[0].run.model):
        isolation.in_child(train, waiting)
    elif model and model.neural and len(devices := gpus()) > 1:
        spread.over_gpus(waiting, devices)
    elif model and model.threads and not waiting[0].run.augment:  # each would fetch the synonyms
        model.load_libraries()  # its libraries must be loaded for their threads to be limited
        _in_threads(waiting)
    else:
        _in_turn(waiting)


def _in_threads(waiting: list[Job]) -> None:
    from foldwise.text.pools import sharing  # networks do without its libraries

    prepared = Prepared(waiting[0].paths.prepared)
    size = prepared.folder, prepared.task.width
    shared = prepared.parts if threads.room_for(*size) > 1 else []  # else one fold fills memory
    if shared:
        prepared = _ReadOnce(prepared.folder)

    def texts(part: str) -> list[pd.Series]:
        return prepared.rows(part).texts

    def announced(job: Job) -> None:
        print(f"{job} on the CPU\n", end="", flush=True)  # in one write, as other threads print too
        _within_time(job, prepared)

    with sharing(*(partial(texts, part) for part in shared)):
        threads.each(announced, waiting, threads.count_for(*size))


@dataclass(frozen=True)
class _ReadOnce(Prepared):
    """Jobs take copies of the rows that they need, so all can start from one reading."""

    read: dict[str, Dataset] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def rows(self, part: str) -> Dataset:
        with self.lock:
            if part not in self.read:
                self.read[part] = super().rows(part)
            return replace(self.read[part], frame=self.read[part].frame.copy(deep=False))


def _in_turn(waiting: list[Job]) -> None:
    started = time.monotonic()
    for number, job in enumerate(waiting):
        left = (time.monotonic() - started) / max(number, 1) * (len(waiting) - number)
        estimate = f", {duration(left)} left in the run" if number else ""
        place = f"job {number + 1} of {len(waiting)}{estimate}"
        print(f"{job} ({place}) on the {_device(job)}", flush=True)
        _within_time(job)


def _within_time(job: Job, prepared: Prepared | None = None) -> None:
    """Past the deadline a job is left for the next session, which is no failure."""
    try:
        if not deadline.passed():
            execute(job, prepared)
    except deadline.OutOfTime as stop:
        print(f"{job}: out of time; {stop}", flush=True)


def _device(job: Job) -> str:
    if not model_named(job.run.model).neural:
        return "CPU"
    from foldwise.nn.device import description

    return description()


if __name__ == "__main__":
    with spread.leaving_cause(Path(sys.argv[1])), opened(Path()):
        train(load_plan(Path(sys.argv[1])))
