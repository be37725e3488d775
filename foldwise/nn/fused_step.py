"""The optimiser step of a `FusedEncoder`. On a CPU it is bound by memory, so it reads little."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from foldwise.core.dataset import Index
from foldwise.nn.batches import Examples
from foldwise.nn.config import Training
from foldwise.nn.fused import FusedEncoder
from foldwise.nn.step import Learner, Step

PASS_TOKENS = 2048  # more at a time are no faster, and take more memory


class FusedStep(Step):
    """AdamW, one weight at a time: its gradient is widened to fp32, applied and copied back to the
    working copy while it is in the cache. Only the word embeddings in the batch are updated.
    """

    def __init__(
        self,
        learner: Learner,
        settings: Training,
        rate_factor: Callable[[str], float],
        encoder: FusedEncoder,
    ) -> None:
        self.encoder = encoder
        super().__init__(learner, settings, rate_factor, None)

    def __call__(self, examples: Examples, index: Index, rate: float) -> None:
        self._pieces = -(-int(examples.lengths[index].sum()) // PASS_TOKENS) or 1
        super().__call__(examples, index, rate)

    def _apply(self) -> None:
        gradients: dict[Tensor, Tensor] = {
            weight: weight.grad.coalesce() if weight.grad.is_sparse else weight.grad
            for weight in self.weights
            if weight.grad is not None
        }
        copies: dict[Tensor, Tensor] = {}
        for copy, masters in self.encoder.copies():
            if copy.grad is not None:
                gradients.update(zip(masters, copy.grad.chunk(len(masters)), strict=True))
                copies.update(zip(masters, copy.detach().chunk(len(masters)), strict=True))
                copy.grad = None
        values = (g.values() if g.is_sparse else g for g in gradients.values())
        norm = torch.cat([g.norm(dim=-1).view(-1).float() for g in values]).norm()
        excess = ((norm + 1e-6) / self.settings.clip).clamp(min=1)
        with torch.no_grad():
            for group in self.optimizer.param_groups:
                for weight in filter(gradients.__contains__, group["params"]):
                    self._adamw(weight, gradients[weight], excess, group)
                    if weight in copies:
                        copies[weight].copy_(weight)
        self.optimizer.zero_grad()

    def _adamw(
        self, weight: Tensor, gradient: Tensor, excess: Tensor, group: dict[str, Any]
    ) -> None:
        state = self.optimizer.state[weight]
        whole = updated = [weight, state["exp_avg"], state["exp_avg_sq"]]
        rows = gradient.indices()[0] if gradient.is_sparse else None
        if rows is not None:
            updated, gradient = [tensor[rows] for tensor in whole], gradient.values()
        torch._fused_adamw_(
            [updated[0]],
            [gradient.float()],
            [updated[1]],
            [updated[2]],
            [],
            [state["step"].add_(1)],
            lr=float(group["lr"]),
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            amsgrad=False,
            maximize=False,
            grad_scale=excess,
        )
        if rows is not None:
            for tensor, part in zip(whole, updated, strict=True):
                tensor.index_copy_(0, rows, part)
