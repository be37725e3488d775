"""Where a network runs, and in what precision."""

import gc
import os
import shutil
import subprocess
from dataclasses import dataclass

import torch

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def first_line(error: BaseException) -> str:
    """A CUDA error goes on with several lines of general advice."""
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]


def gpu_fault() -> str | None:
    """Why torch cannot compute on a GPU, or None if it can."""
    if not torch.cuda.is_available():
        if not torch.backends.cuda.is_built():
            return "it is a build without CUDA"
        return f"it is built for CUDA {torch.version.cuda}, which may need a newer driver"
    try:  # a card too old for this build counts as available, and fails at its first kernel
        torch.ones(1, device="cuda").add_(1).item()
    except RuntimeError as error:
        return first_line(error)
    return None


def installed_gpus() -> list[str]:
    """The driver's own list, unless the user has hidden the GPUs."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    listed = subprocess.run(command, capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.strip().splitlines()


def description() -> str:
    """The device that networks run on here, and why it is not a GPU if there is one."""
    if (fault := gpu_fault()) is None:
        return f"GPU ({torch.cuda.get_device_name()})"
    if installed := installed_gpus():
        return (
            f"CPU. This machine has a GPU ({installed[0]}), but torch {torch.__version__} cannot "
            f"use it: {fault}. Install a build that suits it, from pytorch.org/get-started"
        )
    if torch.backends.mps.is_available():
        return "CPU. This machine has an Apple GPU, but Foldwise trains only on CUDA GPUs"
    return "CPU"


@dataclass(frozen=True)
class Device:
    kind: str
    precision: str

    @classmethod
    def choose(cls, precision: str, cpu_bf16: bool = True) -> "Device":
        """`cpu_bf16` lets `auto` mean bf16 on a CPU that has instructions for it."""
        precision = "auto" if precision == "int8" else precision  # for all but the 8-bit products
        if gpu_fault():
            native = "bf16" if cpu_bf16 and torch.cpu._is_avx512_bf16_supported() else "fp32"
            return cls("cpu", native if precision == "auto" else precision)
        # A T4 claims to support bf16, but emulates it slowly: go by compute capability.
        native = "bf16" if torch.cuda.get_device_capability()[0] >= 8 else "fp16"
        return cls("cuda", native if precision == "auto" else precision)

    @property
    def gpu(self) -> bool:
        return self.kind == "cuda"

    def release(self) -> None:
        """Free the GPU of what reference cycles hold, such as a finished optimiser's graphs."""
        if self.gpu:
            gc.collect()
            torch.cuda.empty_cache()

    def autocast(self) -> torch.autocast:
        half = self.precision != "fp32"
        dtype = _DTYPES[self.precision] if half else None
        # Cached casts of the weights would go stale inside a graph.
        return torch.autocast(self.kind, dtype, enabled=half, cache_enabled=False)

    def random_state(self) -> dict[str, torch.Tensor]:
        """Of each generator in use. Dropout on a GPU draws from the GPU's own."""
        on_gpu = {"cuda": torch.cuda.get_rng_state()} if self.gpu else {}
        return {"cpu": torch.get_rng_state(), **on_gpu}

    def set_random_state(self, state: dict[str, torch.Tensor]) -> None:
        torch.set_rng_state(state["cpu"])
        if self.gpu:
            torch.cuda.set_rng_state(state["cuda"])
