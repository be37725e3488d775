"""Doing a list of jobs on this machine: in turn, in threads, or one on each GPU.

`python -m pipeline.jobs.workers PLAN` does the jobs of a saved plan, and needs no DVC.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pipeline import threads
from pipeline.errors import UserError
from pipeline.jobs.execute import execute
from pipeline.jobs.job import Job, load_plan, save_plan
from pipeline.models import MODELS
from pipeline.paths import ROOT
from pipeline.progress import duration


def gpus() -> list[str]:
    """This process's GPUs, as `CUDA_VISIBLE_DEVICES` names them."""
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(number) for number in range(count)]


def train(jobs: list[Job]) -> None:
    waiting = [job for job in jobs if not job.done]
    entry = MODELS[waiting[0].run.model] if len(waiting) > 1 else None
    if entry and entry.neural and len(devices := gpus()) > 1:
        _spread(deque(waiting), devices)
    elif entry and entry.threads and not waiting[0].run.augment:  # each would fetch the synonyms
        entry.model_class()  # its libraries must be loaded for their threads to be limited
        threads.each(_announced, waiting, threads.count_for(waiting[0].paths.prepared))
    else:
        _in_turn(waiting)


def _announced(job: Job) -> None:
    print(f"{job}\n", end="", flush=True)  # in one write, as other threads print too
    execute(job)


def _in_turn(waiting: list[Job]) -> None:
    started = time.monotonic()
    for number, job in enumerate(waiting):
        left = (time.monotonic() - started) / max(number, 1) * (len(waiting) - number)
        estimate = f", {duration(left)} left in the run" if number else ""
        print(f"{job} (job {number + 1} of {len(waiting)}{estimate})", flush=True)
        execute(job)


def _spread(waiting: deque[Job], devices: list[str]) -> None:
    def work(device: str) -> None:
        while True:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            _in_process_of_its_own(job, device, max(1, (os.cpu_count() or 1) // len(devices)))

    with ThreadPoolExecutor(len(devices)) as pool:
        try:
            list(pool.map(work, devices))
        finally:
            waiting.clear()  # after a failure or Ctrl-C, start no more


def _in_process_of_its_own(job: Job, device: str, cores: int) -> None:
    environment = os.environ | {
        "CUDA_VISIBLE_DEVICES": device,
        "OMP_NUM_THREADS": str(cores),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
    }
    with tempfile.TemporaryDirectory() as folder:
        save_plan(plan := Path(folder, "plan.json"), [job])
        command = [sys.executable, "-m", "pipeline.jobs.workers", str(plan)]
        last = ""
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            for line in process.stdout or ():
                last = line.rstrip()
                print(f"[GPU {device}] {last}", flush=True)
    if process.returncode:
        raise UserError(f"{job} failed on GPU {device}: {last}")


if __name__ == "__main__":
    train(load_plan(Path(sys.argv[1])))
