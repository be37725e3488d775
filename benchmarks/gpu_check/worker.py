"""The process that uses the GPU. It may crash or hang, and the results so far are not lost."""

import multiprocessing
import os
import platform
import time
import traceback
from importlib.metadata import distributions
from typing import Any

from benchmarks.gpu_check.cases import CHECKS, NOT_MEASURED, RACES, Result, Setup

MACHINE = "machine"  # the first task: load the libraries, describe the machine, make the inputs


class Worker:
    """One process does task after task, as loading the libraries is slow.

    After a failure a new one takes over, since a CUDA error spoils all later work in its process.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.process: Any = None

    def do(self, name: str, seconds: float) -> Result:
        if self.process is None:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=_serve, args=(theirs, self.setup), daemon=True)
            self.process.start()
            theirs.close()
        try:
            self.pipe.send((name, seconds))
            if self.pipe.poll(seconds):
                result: Result = self.pipe.recv()
            else:
                result = {"status": "out of time", "reason": f"stopped after {seconds:.0f} s"}
        except (EOFError, OSError):
            self.process.join(5)
            ended = f"its process ended with status {self.process.exitcode}"
            result = {"status": "failed", "reason": ended}
        if (
            result["status"] == "out of time"
            or "traceback" in result
            or not self.process.is_alive()
        ):
            self.stop()
        return result

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.join(5)
            self.process = None


def _serve(pipe: Any, setup: Setup) -> None:
    # With two GPUs, as on Kaggle, `Trainer` would use both.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    os.environ["TRANSFORMERS_VERBOSITY"], os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "error", "1"
    if setup.encoder is None:
        os.environ["HF_HUB_OFFLINE"] = "1"
    while True:
        name, seconds = pipe.recv()
        try:
            result = _machine(setup) if name == MACHINE else _do(name, seconds, setup)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}".strip().splitlines()[0]
            result = {"status": "failed", "reason": reason, "traceback": traceback.format_exc()}
        pipe.send(result)


def _machine(setup: Setup) -> Result:
    import torch

    from benchmarks.gpu_check import inputs
    from foldwise import __version__
    from foldwise.nn import device, encoders

    on_gpu = device.gpu_fault() is None
    if torch.cuda.is_available() and not on_gpu:
        return {"status": "failed", "reason": device.description()}
    if setup.rows:
        inputs.table(setup.rows, setup.text, setup.target)
    inputs.make_encoder(setup.folder / "small", inputs.SMALL)
    if setup.encoder:
        (setup.folder / "timed").symlink_to(encoders.files(setup.encoder)[0].parent.resolve())
    else:
        inputs.make_encoder(setup.folder / "timed", inputs.BASE if on_gpu else inputs.SMALL)
    made = "roberta-base's shape" if on_gpu else "two small layers"
    libraries = ("torch", "transformers", "accelerate", "pandas", "pyarrow")
    return {
        "status": "ready",
        "gpu": on_gpu,
        "device": device.description(),
        "capability": torch.cuda.get_device_capability() if on_gpu else None,
        "cuda": torch.version.cuda,
        "cores": os.cpu_count(),
        "versions": {"foldwise": __version__, "python": platform.python_version()}
        | {name: found.version for name in libraries for found in distributions(name=name)},
        "encoder": setup.encoder or f"{made}, random weights",
        "rows": setup.rows.name if setup.rows else "made up",
    }


def _do(name: str, seconds: float, setup: Setup) -> Result:
    end = time.monotonic() + seconds  # after a failure, the imports take some of it

    import torch

    from benchmarks.gpu_check import checks, races

    if name in CHECKS:
        result = checks.run(CHECKS[name], str(setup.folder / "small"))
    else:
        result = races.run(RACES[name], str(setup.folder / "timed"), setup, end - time.monotonic())
    if torch.cuda.is_available():
        return result
    status = "failed" if result["status"] == "failed" else "rehearsed"
    return result | {"status": status, "figures": NOT_MEASURED}
