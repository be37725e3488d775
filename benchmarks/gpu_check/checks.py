"""Each fast path on the GPU must learn what its plain version learns, from the same batches."""

import itertools
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
import torch

from benchmarks.gpu_check import inputs
from benchmarks.gpu_check.cases import Check, Result
from benchmarks.gpu_check.training import Trained, train
from foldwise.core import deadline
from foldwise.core.dataset import Dataset, Predictions

STEPS, BATCH_SIZE, WORDS, HELD_OUT = 40, 16, 10, 128
# The mean gap between two versions' predictions, as a fraction of the plain ones' spread.
# On a CPU, half precision moves the encoder's by up to 0.0005 and a recurrent model's by up to
# 0.05. A batch that is frozen into the step moves them by at least 0.07 and 0.3.
TOLERANCE, HALF_TOLERANCE, RECURRENT_TOLERANCE = 0.002, 0.01, 0.15
LEAST_SPREAD = 0.05  # of the plain predictions. With less, too little was learnt to compare.


def _keys(check: Check, encoder: str) -> dict[str, Any]:
    """A CPU and a GPU draw different dropout masks, so only resuming is checked with dropout."""
    keys = {"epochs": 1, "batch_size": BATCH_SIZE, "precision": check.precision, **check.keys}
    keys |= {"dropout": 0.1 * check.resumes, "schedule": "linear"}
    if check.model != "transformer":
        return keys | {"hidden": 16, "learning_rate": 5e-3}
    # `always` makes a CPU take the batches that a GPU takes.
    own = {"encoder": encoder, "encoder_dropout": check.resumes, "packing": "always"}
    return keys | own | {"learning_rate": 1e-3}


def _without_gpu() -> AbstractContextManager[Any]:
    return mock.patch("torch.cuda.is_available", return_value=False)


def _resumed(name: str, keys: dict[str, Any], rows: Dataset, scratch: Path) -> tuple[Trained, int]:
    """Stopped halfway as a Kaggle session is. Also returns the steps that it took afterwards."""
    steps = itertools.count(1)  # the training loop looks at the deadline after each step
    halfway = mock.patch.object(deadline, "passed", lambda: next(steps) >= STEPS // 2)
    with halfway, suppress(deadline.OutOfTime):
        train(name, keys, rows, scratch)
    with mock.patch.object(deadline, "passed", return_value=False) as looked:
        return train(name, keys, rows, scratch), looked.call_count


def run(check: Check, encoder: str) -> Result:
    on_gpu = torch.cuda.is_available()
    if check.precision == "bf16" and on_gpu and torch.cuda.get_device_capability()[0] < 8:
        return {"status": "skipped", "reason": "this GPU has no bf16, so `auto` never chooses it"}
    rows, held = (
        inputs.made_up(check.kind, count, WORDS, inputs.SMALL[0], seed)
        for seed, count in enumerate([STEPS * BATCH_SIZE, HELD_OUT])
    )
    keys, held = _keys(check, encoder), held.unlabelled()
    with TemporaryDirectory() as folder:
        with nullcontext() if check.resumes else _without_gpu():
            plain_keys = keys if check.resumes else keys | {"precision": "fp32"}
            plain = train(check.model, plain_keys, rows, Path(folder, "plain"))
            expected = plain.model.predict(held)
        if check.resumes:
            fast, steps = _resumed(check.model, keys, rows, Path(folder, "fast"))
        else:
            fast, steps = train(check.model, keys, rows, Path(folder, "fast")), STEPS
    tolerance = TOLERANCE if "fp32" in fast.device else HALF_TOLERANCE
    tolerance = tolerance if check.model == "transformer" else RECURRENT_TOLERANCE
    gap, fault = _compare(fast.model.predict(held), expected, tolerance)
    if check.resumes and steps >= STEPS:
        fault = "it started again instead of going on from its checkpoint"
    fault = fast.fallback(check.precision, steps) or fault
    return {
        **({"status": "failed", "reason": fault} if fault else {"status": "passed"}),
        "device": fast.device,
        "plain": plain.device,
        "tolerance": tolerance,
        "figures": {"gap": gap, "graph_replays": fast.replays},
    }


def _compare(
    found: Predictions, expected: Predictions, tolerance: float
) -> tuple[float | None, str | None]:
    """The gap, and what is wrong."""
    if not (np.isfinite(found).all() and np.isfinite(expected).all()):
        return None, "its predictions are not all numbers"
    spread = float(np.abs(expected - expected.mean()).mean())
    if spread < LEAST_SPREAD:
        return None, "the plain version learnt nothing to compare with"
    gap = round(float(np.abs(found - expected).mean()) / spread, 6)
    return gap, f"its predictions are {gap:.3f} from the plain ones" if gap > tolerance else None
