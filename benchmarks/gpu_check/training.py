"""Training a model through its public interface, and seeing which path the training took."""

import contextlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from foldwise.core.dataset import Dataset
from foldwise.models import model_named
from foldwise.models.base import Model


@dataclass(frozen=True)
class Trained:
    model: Model[Any]
    replays: int  # of CUDA graphs
    log: str

    @property
    def device(self) -> str:
        """Such as "cuda, fp16, fixed shape". The precision is the one that training ended in."""
        return str(self.model.notes["device"])

    def fallback(self, precision: str, steps: int) -> str | None:
        """Training goes on by a slower path when a faster one fails, which would pass any check."""
        said = "; ".join(line.strip() for line in self.log.splitlines() if "going on" in line)
        if precision != "auto" and precision not in self.device:
            return f"it ended on {self.device}, not in {precision}: {said}"
        if torch.cuda.is_available() and "cuda" not in self.device:
            return f"it trained on {self.device}"
        # After three steps of warm-up, each step replays at least two graphs.
        if "cuda" in self.device and "fixed" in self.device and self.replays < 2 * (steps - 6):
            return f"CUDA graphs were replayed {self.replays} times in {steps} steps: {said}"
        return None


def train(name: str, keys: dict[str, Any], rows: Dataset, scratch: Path) -> Trained:
    kind, replay, replays = model_named(name), torch.cuda.CUDAGraph.replay, 0
    model = kind(rows.task, kind.config(**keys), 0)

    def counted(graph: torch.cuda.CUDAGraph) -> None:
        nonlocal replays
        replays += 1
        replay(graph)

    scratch.mkdir(exist_ok=True)
    with (
        mock.patch.object(torch.cuda.CUDAGraph, "replay", counted),
        contextlib.redirect_stdout(io.StringIO()) as log,
    ):
        model.fit(rows, scratch)
    return Trained(model, replays, log.getvalue())
