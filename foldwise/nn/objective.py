"""From a network's raw outputs to a task's loss and predictions, through the task's link."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldwise.core.dataset import Predictions
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.links import Operations
from foldwise.core.task import Task
from foldwise.nn.batches import Batch
from foldwise.nn.config import Training

FLOOR = 1e-4  # a class's base rate is kept this far from 0 and 1
_ADJUSTMENT = "tilt"  # the name of `logit_adjustment` in saved weights


class TorchOperations(Operations):
    def sigmoid(self, logits: Any) -> Any:
        return logits.sigmoid()

    def softmax(self, logits: Any) -> Any:
        return logits.softmax(-1)

    def log_softmax(self, logits: Any) -> Any:
        return logits.log_softmax(-1)

    def logistic_loss(self, logits: Any, y: Any) -> Any:
        return functional.binary_cross_entropy_with_logits(logits, y, reduction="none")


TORCH = TorchOperations()


class Objective(nn.Module):
    """Outputs are shifted and scaled so that an untrained network predicts the average target."""

    shift: Tensor
    scale: Tensor

    def __init__(self, task: Task, settings: Training) -> None:
        super().__init__()
        self.task, self.settings = task, settings
        label = settings.conditional_label
        if label is not None and not (task.link.exclusive and label in task.labels):
            raise FoldwiseError(
                f"`conditional_label: {label}` is no class of a multiclass task; "
                f"{nearest(label, task.labels)}"
            )
        self.register_buffer("shift", torch.zeros(task.width))
        self.register_buffer("scale", torch.ones(task.width))
        self.register_buffer(_ADJUSTMENT, torch.zeros(task.width))

    @property
    def logit_adjustment(self) -> Tensor:
        """How far undersampling moves the log-odds. It is added in the loss only."""
        return self.get_buffer(_ADJUSTMENT)

    def centre(self, y: Predictions) -> None:
        link, mean = self.task.link, y.mean(axis=0, dtype=np.float64)
        self.shift.copy_(torch.from_numpy(link.logits(mean, FLOOR)))
        if not link.probabilistic:
            self.scale.copy_(torch.from_numpy(y.std(axis=0, dtype=np.float64)).clamp(min=1e-12))
        if self.task.has_classes:
            log_rate = float(np.log(self.settings.undersample))
            # With one output, undersampling the negative class raises the log-odds.
            negative = not link.exclusive and mean[0] <= 0.5
            self.logit_adjustment[int(mean.argmax())] = -log_rate if negative else log_rate

    def losses(self, outputs: Tensor, batch: Batch) -> Tensor:
        """(batch,) each example's loss. Targets may be probabilities."""
        link, y = self.task.link, batch["y"]
        if link.probabilistic:
            logits = outputs + self.shift + self.logit_adjustment
            if self.settings.conditional_label is not None:
                return self._conditional_cross_entropy(logits, y)
            per_output = link.losses(logits, y, TORCH)
        else:  # the squared error of standardised targets, of which the link's loss is half
            per_output = 2 * link.losses(outputs, (y - self.shift) / self.scale, TORCH)
        losses = per_output.sum(-1) if link.exclusive else per_output.mean(-1)
        if not self.task.per_character:
            return losses
        return (losses * batch["counted"]).sum(1) / batch["counted"].sum(1).clamp(min=1)

    def _conditional_cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        """Zeng, Zhou and Xu's equation 5: the loss of one class, plus λ times that of the rest."""
        log_p = TORCH.log_softmax(logits)
        total = -(y * log_p).sum(-1)
        at = self.task.labels.index(str(self.settings.conditional_label))
        log_rest = torch.cat([log_p[:, :at], log_p[:, at + 1 :]], dim=1).logsumexp(-1)
        binary = -y[:, at] * log_p[:, at] - (1 - y[:, at]) * log_rest
        return binary + self.settings.conditional_weight * (total - binary)

    def predictions(self, outputs: Tensor, batch: Batch) -> Tensor:
        return self.task.link.predictions(outputs * self.scale + self.shift, TORCH)


class UnitVectors(Objective):
    """For an encoder that only embeds texts: its predictions are its outputs at unit length."""

    def predictions(self, outputs: Tensor, batch: Batch) -> Tensor:
        return functional.normalize(outputs)
