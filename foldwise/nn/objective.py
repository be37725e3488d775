"""From a network's raw outputs to a task's loss and scores."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldwise.core.dataset import Predictions
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.task import Task
from foldwise.nn.batches import Batch
from foldwise.nn.config import Training


class Objective(nn.Module):
    """Outputs are shifted and scaled so that an untrained network predicts the average target."""

    shift: Tensor
    scale: Tensor
    tilt: Tensor  # how far undersampling moves the log-odds; the loss alone sees it

    def __init__(self, task: Task, settings: Training) -> None:
        super().__init__()
        self.task, self.settings = task, settings
        label = settings.conditional_label
        if label is not None and (task.kind != "multiclass" or label not in task.labels):
            raise FoldwiseError(
                f"`conditional_label: {label}` is no class of a multiclass task; "
                f"{nearest(label, task.labels)}"
            )
        self.register_buffer("shift", torch.zeros(task.width))
        self.register_buffer("scale", torch.ones(task.width))
        self.register_buffer("tilt", torch.zeros(task.width))

    def centre(self, y: Predictions) -> None:
        mean = torch.from_numpy(y.mean(axis=0, dtype=np.float64))
        if self.task.kind == "regression":
            self.shift.copy_(mean)
            self.scale.copy_(torch.from_numpy(y.std(axis=0, dtype=np.float64)).clamp(min=1e-12))
            return
        mean = mean.clamp(1e-4, 1 - 1e-4)
        rate = float(np.log(self.settings.undersample))
        self.shift.copy_(mean.log() if self.task.kind == "multiclass" else mean.logit())
        if self.task.kind == "multiclass":
            self.tilt[mean.argmax()] = rate
        elif self.task.kind == "binary":
            self.tilt[0] = rate if mean[0] > 0.5 else -rate

    def losses(self, outputs: Tensor, batch: Batch) -> Tensor:
        """(batch,) each example's loss. Targets may be soft."""
        y = batch["y"]
        if self.task.kind == "regression":
            return (outputs - (y - self.shift) / self.scale).square().mean(-1)
        logits = outputs + self.shift + self.tilt
        if self.task.kind == "multiclass":
            return self._cross_entropy(logits, y)
        losses = functional.binary_cross_entropy_with_logits(logits, y, reduction="none").mean(-1)
        if not self.task.per_character:
            return losses
        return (losses * batch["counted"]).sum(1) / batch["counted"].sum(1).clamp(min=1)

    def _cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        log_p = logits.log_softmax(-1)
        plain = -(y * log_p).sum(-1)
        if self.settings.conditional_label is None:
            return plain
        # Zeng, Zhou and Xu's equation 5: the side of the one class, plus λ times the rest.
        at = self.task.labels.index(self.settings.conditional_label)
        log_rest = torch.cat([log_p[:, :at], log_p[:, at + 1 :]], dim=1).logsumexp(-1)
        side = -y[:, at] * log_p[:, at] - (1 - y[:, at]) * log_rest
        return side + self.settings.conditional_weight * (plain - side)

    def scores(self, outputs: Tensor, batch: Batch) -> Tensor:
        values = outputs * self.scale + self.shift
        if self.task.kind == "regression":
            return values
        return values.softmax(-1) if self.task.kind == "multiclass" else values.sigmoid()


class UnitVectors(Objective):
    """For an encoder that only embeds texts: its predictions are its outputs at unit length."""

    def scores(self, outputs: Tensor, batch: Batch) -> Tensor:
        return functional.normalize(outputs)
