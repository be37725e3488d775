"""What a kernel checks first: the libraries and GPUs of the machine that it was given.

Kaggle changes its image without notice. This module imports no library until it has checked it.
"""

import platform
import re
import shutil
import subprocess
from collections.abc import Sequence
from importlib import metadata

from pipeline.errors import UserError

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
        raise UserError(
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

    another = "choose another `machine`, such as NvidiaTeslaT4"
    if not torch.cuda.is_available():
        if present := _listed_by_driver():
            raise UserError(f"torch {torch.__version__} cannot use this {present[0]}: {another}")
        return []
    # `sm_75` and `compute_90a` are compute capabilities 7.5 and 9.0.
    oldest = min((_release(arch)[0] for arch in torch.cuda.get_arch_list()), default=0)
    names = []
    for number in range(torch.cuda.device_count()):
        names.append(torch.cuda.get_device_name(number))
        major, minor = torch.cuda.get_device_capability(number)
        if 10 * major + minor < oldest:
            raise UserError(
                f"this {names[-1]} has compute capability {major}.{minor}, and torch "
                f"{torch.__version__} is built for {oldest / 10} and later: {another}"
            )
    return names


def _listed_by_driver() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    return [] if done.returncode else done.stdout.splitlines()
