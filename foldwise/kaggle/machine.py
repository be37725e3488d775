"""What a kernel checks first: the libraries and GPUs of the machine that it was given.

Kaggle changes its image without notice. This module imports no library until it has checked it.
"""

import platform
import re
from collections.abc import Sequence
from importlib import metadata

from foldwise.core.errors import FoldwiseError

# The oldest version that works, and for some the first that may not, as in `pyproject.toml`.
SUPPORTED: dict[str, tuple[str, str | None]] = {
    "lightgbm": ("4.6", None),
    "numba": ("0.60", None),
    "numpy": ("2.0", None),
    "pandas": ("2.2", None),
    "polars": ("1.35", None),
    "pyarrow": ("18", None),
    "pydantic": ("2.10", None),
    "safetensors": ("0.5", None),
    "scipy": ("1.14", None),
    "torch": ("2.10", None),
    "transformers": ("5.0", "6"),
}


def check(libraries: Sequence[str], wants_gpu: bool) -> list[str]:
    """Stop before any work is spent on a machine that cannot do it. Returns its GPUs' names."""
    found = {name: _installed(name) for name in libraries}
    versions = ", ".join(f"{name} {version or 'missing'}" for name, version in found.items())
    print(f"Python {platform.python_version()}, {versions}", flush=True)
    if problems := [p for name, version in found.items() if (p := _unsupported(name, version))]:
        raise FoldwiseError(
            f"this machine has {'; '.join(problems)}. Choose another environment in the "
            "kernel's settings on Kaggle, or install a Foldwise that supports this one"
        )
    if not wants_gpu:
        return []
    gpus = _usable_gpus()
    print(f"GPUs: {', '.join(gpus) or 'none, though one was asked for; using the CPU'}", flush=True)
    return gpus


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _release(version: str) -> list[int]:
    """`2.10.0+cu128` is [2, 10, 0]."""
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _unsupported(name: str, version: str | None) -> str | None:
    oldest, beyond = SUPPORTED[name]
    if version is None:
        return f"no {name}"
    if _release(version) < _release(oldest):
        return f"{name} {version}, where {oldest} or later is needed"
    if beyond and _release(version) >= _release(beyond):
        return f"{name} {version}, where a version before {beyond} is needed"
    return None


def _usable_gpus() -> list[str]:
    """A GPU that torch cannot use is an error: the session would spend the quota on its CPU."""
    import torch

    from foldwise.nn import device

    if (fault := device.gpu_fault()) is None:
        return [torch.cuda.get_device_name(number) for number in range(torch.cuda.device_count())]
    if installed := device.installed_gpus():
        raise FoldwiseError(
            f"torch {torch.__version__} cannot use this {installed[0]} ({fault}): "
            "choose another `machine`, such as NvidiaTeslaT4"
        )
    return []
