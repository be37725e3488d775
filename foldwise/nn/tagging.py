"""The objective of a tagger with a CRF on top."""

import torch
from torch import Tensor

from foldwise.core.task import Task
from foldwise.nn.batches import Batch
from foldwise.nn.config import Training
from foldwise.nn.crf import CRF
from foldwise.nn.objective import Objective


class CrfObjective(Objective):
    """Two tags, outside and inside. It predicts marginals, which blend with other runs."""

    def __init__(self, task: Task, settings: Training) -> None:
        super().__init__(task, settings)
        self.crf = CRF(2)

    def _emissions(self, outputs: Tensor) -> Tensor:
        return torch.cat([torch.zeros_like(outputs), outputs + self.shift], dim=-1)

    def losses(self, outputs: Tensor, batch: Batch) -> Tensor:
        tags, counted = (batch["y"][..., 0] >= 0.5).long(), batch["counted"]
        return self.crf.loss(self._emissions(outputs), tags, counted) / counted.sum(1).clamp(min=1)

    def predictions(self, outputs: Tensor, batch: Batch) -> Tensor:
        return self.crf.marginals(self._emissions(outputs), batch["counted"])[..., 1:]
