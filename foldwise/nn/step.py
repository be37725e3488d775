"""One optimiser step: eager, or packed into a fixed shape and replayed as CUDA graphs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from foldwise.core.dataset import Index
from foldwise.nn.batches import Arrays, Batch, Examples
from foldwise.nn.config import Training
from foldwise.nn.device import Device
from foldwise.nn.graphs import Graphed, Tensors
from foldwise.nn.objective import Objective
from foldwise.nn.packing import Packing

LOSS_SCALE = 2.0**12  # at the start of fp16 training


class Learner(nn.Module):
    """A network with its objective: all that is trained and saved."""

    def __init__(self, network: nn.Module, objective: Objective, device: Device) -> None:
        super().__init__()
        self.network, self.objective, self.device = network, objective, device
        self.to(device.kind)

    def tensors(self, arrays: Arrays) -> Batch:
        kind = self.device.kind
        return {k: torch.from_numpy(v).to(kind, non_blocking=True) for k, v in arrays.items()}

    def forward(self, batch: Batch, fp32: bool = False) -> torch.Tensor:
        with (replace(self.device, precision="fp32") if fp32 else self.device).autocast():
            return self.network(batch).float()


class Step:
    """Gradients add up over a batch's passes, so splitting a batch never changes the step."""

    def __init__(
        self,
        learner: Learner,
        settings: Training,
        rate_factor: Callable[[str], float],
        packing: Packing | None,
    ) -> None:
        self.learner, self.settings, self.packing = learner, settings, packing
        device = learner.device
        self.graphs = device.gpu and packing is not None
        groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
        for name, weight in learner.named_parameters():
            if weight.requires_grad:
                groups.setdefault((rate_factor(name), weight.ndim > 1), []).append(weight)
        self.weights = [weight for group in groups.values() for weight in group]
        self.peak_rates = [factor * settings.learning_rate for factor, _ in groups]
        self.optimizer = torch.optim.AdamW(
            [
                # A graph reads the rate from a tensor; a number would be frozen into it.
                {
                    "params": weights,
                    "lr": torch.zeros((), device=device.kind),
                    "weight_decay": settings.weight_decay * matrix,
                }
                for (_, matrix), weights in groups.items()
            ],
            fused=True,
            capturable=self.graphs,
        )
        for weight in self.weights:  # now, so that a lack of memory shows where it can be handled
            moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            self.optimizer.state[weight] = {"step": weight.new_zeros(()), **moments}
        self.scaler = self._new_scaler()
        self.setup = str(self)  # before any fall back to fp32
        # The sum of the steps' losses and the number of those steps, until the loop resets them.
        self.totals = torch.zeros(2, device=device.kind)
        self._loss = torch.zeros((), device=device.kind)
        self._size = torch.ones((), device=device.kind)
        self._pieces = 1
        self._start_over()

    def __str__(self) -> str:
        device = self.learner.device
        return (
            f"{device.kind}, {device.precision}, {'fixed shape' if self.packing else 'free shape'}"
        )

    def _new_scaler(self) -> torch.amp.GradScaler:
        device = self.learner.device
        return torch.amp.GradScaler(device.kind, LOSS_SCALE, enabled=device.precision == "fp16")

    def use_fp32(self) -> None:
        self.learner.device = replace(self.learner.device, precision="fp32")
        self.scaler = self._new_scaler()
        self._start_over()
        self.learner.device.release()

    def _start_over(self) -> None:
        self._fixed: Batch = {}
        self._learn_fixed: Callable[[], None] = lambda: self._learn(self._fixed)
        self._update: Callable[[], None] = self._apply
        self.optimizer.zero_grad()
        self._loss.zero_()
        if self.graphs:
            device, give_up = self.learner.device, self._without_graphs
            self._learn_fixed = Graphed(self._learn_fixed, self._learned, device, give_up)
            self._update = Graphed(self._apply, self._updated, device, give_up)

    def _learned(self) -> Tensors:
        """What `_learn` writes to."""
        gradients = [weight.grad for weight in self.weights if weight.grad is not None]
        return {"loss": [self._loss], "gradients": gradients}

    def _updated(self) -> Tensors:
        """What `_apply` writes to."""
        states = [self.optimizer.state[weight] for weight in self.weights]
        scaler = self.scaler
        scaling = [scaler._scale, scaler._growth_tracker] if scaler.is_enabled() else []
        return {
            "weights": list(self.weights),
            "gradients": self._learned()["gradients"],
            "loss scale": [tensor for tensor in scaling if tensor is not None],
            **{f"AdamW {name}": [state[name] for state in states] for name in states[0]},
        }

    def _without_graphs(self, reason: str) -> None:
        print(f"  going on without CUDA graphs, which is only slower: {reason}", flush=True)
        self.graphs = False
        self._learn_fixed, self._update = lambda: self._learn(self._fixed), self._apply
        # An update that broke off leaves the scaler believing that it has unscaled already.
        state, self.scaler = self.scaler.state_dict(), self._new_scaler()
        self.scaler.load_state_dict(state)
        self.scaler.scale(self._loss)  # which makes its tensors
        self.learner.device.release()

    def __call__(self, examples: Examples, index: Index, rate: float) -> None:
        self._size.fill_(len(index))
        while not self._gradients(examples, index):
            self._start_over()
            self.learner.device.release()
        for group, peak in zip(self.optimizer.param_groups, self.peak_rates, strict=True):
            group["lr"].fill_(peak * rate)
        self._update()
        # The scaler skips a step that overflowed. Without one, such a loss has spoilt the weights.
        counts = self._loss.isfinite() | (not self.scaler.is_enabled())
        self.totals += torch.stack([self._loss.where(counts, 0), counts.float()])
        self._loss.zero_()

    def _gradients(self, examples: Examples, index: Index) -> bool:
        """False if memory ran out; the next attempt then takes half as much at a time."""
        try:
            if self.packing is None:
                for piece in np.array_split(index, min(self._pieces, len(index))):
                    self._learn(self.learner.tensors(examples.batch(piece)))
            else:
                for arrays in self.packing.passes(examples, index):
                    self._fixed = self._fixed or self.learner.tensors(arrays)
                    for name, values in arrays.items():
                        self._fixed[name].copy_(torch.from_numpy(values), non_blocking=True)
                    self._learn_fixed()
        except torch.OutOfMemoryError:
            if self.packing is None and self._pieces < len(index):
                self._pieces *= 2
            elif self.packing is not None and self.packing.sequences > 1:
                self.packing = replace(self.packing, sequences=-(-self.packing.sequences // 2))
            else:
                raise
            print("  out of GPU memory: each step now takes more, smaller passes", flush=True)
            return False
        return True

    def _learn(self, batch: Batch) -> None:
        losses = self.learner.objective.losses(self.learner(batch), batch)
        loss = (losses * batch.get("real", 1.0)).sum() / self._size
        self.scaler.scale(loss).backward()
        self._loss.add_(loss.detach())

    def _apply(self) -> None:
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.weights, self.settings.clip, foreach=True)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad(set_to_none=not self.graphs)  # graphs need fixed addresses
