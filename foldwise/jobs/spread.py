"""Jobs side by side on several GPUs, each in a process of its own."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path

from foldwise.core import deadline
from foldwise.core.errors import FoldwiseError
from foldwise.core.template import PACKAGE
from foldwise.core.workspace import root
from foldwise.jobs.job import Job, save_plan

COMMAND = [sys.executable, "-m", "foldwise.jobs.workers"]
CAUSE = "cause.txt"  # beside the plan


def over_gpus(jobs: list[Job], devices: list[str]) -> None:
    """The first failure is raised at once. It stops the others, which keep their checkpoints."""
    workers = _Workers(jobs, max(1, (os.cpu_count() or 1) // len(devices)))
    with ThreadPoolExecutor(len(devices)) as pool:
        try:
            for worker in as_completed([pool.submit(workers.work, device) for device in devices]):
                worker.result()
        finally:
            workers.stop()


@contextmanager
def leaving_cause(plan: Path) -> Iterator[None]:
    """In a job's process: write down an error for the parent, if it asks by an empty file.

    The log's last line is seldom the cause. CUDA's errors end in advice, and warnings follow.
    """
    try:
        yield
    except Exception as error:
        plain = isinstance(error, FoldwiseError)
        if (cause := plan.with_name(CAUSE)).exists():
            text = str(error) if plain else f"{type(error).__name__}: {error}".splitlines()[0]
            cause.write_text(text, "utf-8")
        if plain:
            sys.exit(str(error))
        raise


class _Workers:
    def __init__(self, jobs: list[Job], cores: int) -> None:
        self.waiting, self.cores = deque(jobs), cores
        self.processes: list[subprocess.Popen[str]] = []
        self.lock = threading.Lock()  # so that no process starts after `stop`

    def stop(self) -> None:
        with self.lock:
            self.waiting.clear()
            for process in self.processes:
                process.terminate()

    def work(self, device: str) -> None:
        while not deadline.passed():
            with tempfile.TemporaryDirectory() as folder:
                with self.lock:
                    if not self.waiting:
                        return
                    job = self.waiting.popleft()
                    process = self._start(job, device, Path(folder))
                last = ""
                with process:
                    for line in process.stdout or ():
                        last = line.strip() or last
                        print(f"[GPU {device}] {line.rstrip()}\n", end="", flush=True)
                if process.returncode:
                    cause = Path(folder, CAUSE).read_text("utf-8") or _end(process.returncode, last)
                    raise FoldwiseError(f"{job} failed on GPU {device}: {cause}")

    def _start(self, job: Job, device: str, folder: Path) -> "subprocess.Popen[str]":
        save_plan(plan := folder / "plan.json", [job])
        (folder / CAUSE).touch()
        paths = [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]  # it may not be installed
        environment = os.environ | {
            "CUDA_VISIBLE_DEVICES": device,
            "OMP_NUM_THREADS": str(self.cores),
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        }
        process = subprocess.Popen(
            [*COMMAND, str(plan)],
            cwd=root(),
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self.processes.append(process)
        return process


def _end(status: int, last_line: str) -> str:
    """Why a process ended that raised no Python error."""
    if status > 0:
        return f"exit status {status}, after: {last_line}"
    if -status == signal.SIGKILL:
        return "its process was killed, most likely for memory; finished jobs are kept"
    return f"its process ended with '{signal.strsignal(-status)}', after: {last_line}"
