"""A model trained by the shared loop. A subclass encodes the rows and builds the network."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from foldwise.core.dataset import Dataset, Index, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task
from foldwise.models.base import Model
from foldwise.nn.batches import Examples
from foldwise.nn.config import Training
from foldwise.nn.packing import Packing

if TYPE_CHECKING:
    from torch import nn

    from foldwise.nn.objective import Objective
    from foldwise.nn.step import Learner, Step

__all__ = ["Examples", "NeuralModel", "Training"]

Settings = TypeVar("Settings", bound=Training)
WEIGHTS = "weights.safetensors"


class NeuralModel(Model[Settings]):
    config = Training
    neural = True

    learner: "Learner"
    prediction_tokens: int | None = None  # in a batch; None for what suits the device
    cpu_bf16 = False  # whether `precision: auto` may mean bf16 on a CPU

    @classmethod
    def problem(cls, config: Settings, task: Task) -> str | None:
        if problem := super().problem(config, task):
            return problem
        if config.undersample < 1 and not task.has_classes:
            return f"a {task.kind} task has no commonest class: delete `undersample`"
        if config.choose_epoch and config.average:
            return "`choose_epoch` does not go with `average`: delete one"
        return None

    @abstractmethod
    def new_network(self, rows: Dataset) -> "nn.Module":
        """A network to train on `rows`. It maps a batch to (batch, [tokens,] width) outputs."""

    @abstractmethod
    def save_setup(self, folder: Path) -> None:
        """Write what `saved_network` needs besides weights, such as a vocabulary."""

    @abstractmethod
    def saved_network(self, folder: Path) -> "nn.Module":
        """A network of the saved shape, for the saved weights to be loaded into."""

    @abstractmethod
    def encode(self, rows: Dataset) -> Examples: ...

    def objective(self) -> "Objective":
        from foldwise.nn.objective import Objective

        return Objective(self.task, self.settings)

    def packs(self) -> bool:
        """Whether to train on packed batches (see `Packing`)."""
        return False

    def rate_factor(self, weight: str) -> float:
        """A weight's learning rate relative to `learning_rate`, by its name in the learner."""
        return 1.0

    def new_step(self, packing: Packing | None) -> "Step":
        from foldwise.nn.step import Step

        return Step(self.learner, self.settings, self.rate_factor, packing)

    def describe(self, examples: Any) -> dict[str, Any]:
        """More notes for the report, from the training examples once the network is trained."""
        return {}

    def assemble(self, network: "nn.Module") -> None:
        from foldwise.nn.device import Device
        from foldwise.nn.step import Learner

        device = Device.choose(self.settings.precision, self.cpu_bf16)
        self.learner = Learner(network, self.objective(), device)

    def fit(self, rows: Dataset, scratch: Path) -> None:
        import torch

        from foldwise.nn import loop

        torch.manual_seed(self.seed)
        random = np.random.default_rng(self.seed)
        self.assemble(self.new_network(rows))
        validate = None
        if self.settings.choose_epoch:
            rows, validate = self._set_aside(rows, random)
        self.learner.objective.centre(rows.targets)
        examples = self.encode(rows)
        # Packed batches hold no padding, so they can be wholly random.
        size, by_length = self.settings.batch_size, not self.packs()
        epochs = [
            examples.training_batches(self._draw(rows, examples, random), size, random, by_length)
            for _ in range(self.settings.epochs)
        ]
        packing = Packing.fitting(examples.lengths, epochs[0]) if self.packs() else None
        step = self.new_step(packing)
        state = loop.train(step, examples, epochs, scratch, validate)
        self.notes |= self.describe(examples) | {
            "history": state.history,
            "epoch_scores": state.epoch_scores,
            "device": str(step),
        }
        del step
        self.learner.zero_grad()
        self.learner.device.release()

    def _set_aside(
        self, rows: Dataset, random: np.random.Generator
    ) -> tuple[Dataset, Callable[[], float]]:
        """The rows left to train on, and a function that scores the network on the other groups."""
        from foldwise.nn import loop
        from foldwise.nn.validation import validation_score

        groups = random.permutation(np.unique(rows.frame["group"]))
        count = max(1, round(self.settings.choose_epoch * len(groups)))
        if count >= len(groups):
            raise FoldwiseError(f"`choose_epoch` leaves none of {len(groups)} groups to train on")
        held_out = np.isin(rows.frame["group"], groups[:count])
        validation = rows.take(np.flatnonzero(held_out))
        examples = self.encode(validation)
        kept = rows.take(np.flatnonzero(~held_out))
        return kept, lambda: validation_score(validation, loop.predict(self.learner, examples))

    def _draw(self, rows: Dataset, examples: Examples, random: np.random.Generator) -> Index:
        """The examples of one epoch."""
        everything = np.arange(len(examples.row))
        if self.settings.undersample == 1:
            return everything
        classes = rows.classes[examples.row]
        common = classes == np.bincount(rows.classes).argmax()
        count = int(np.ceil(self.settings.undersample * common.sum()))
        return np.concatenate([everything[~common], random.permutation(everything[common])[:count]])

    def predict(self, rows: Dataset) -> Predictions:
        from foldwise.nn import loop

        return loop.predict(self.learner, self.encode(rows), self.prediction_tokens)

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_file

        from foldwise.nn.checkpoint import weights_of

        self.save_setup(folder)
        # Matrices go to half precision. Vectors are small, and may hold a target's full range.
        weights = {
            name: weight.half() if weight.is_floating_point() and weight.ndim > 1 else weight
            for name, weight in weights_of(self.learner).items()
        }
        save_file(weights, folder / WEIGHTS, {"precision": self.learner.device.precision})

    def load(self, folder: Path) -> None:
        from safetensors import safe_open
        from safetensors.torch import load_file

        # A model from an fp32 machine keeps its predictions on a newer CPU.
        with safe_open(folder / WEIGHTS, "pt") as stored:
            self.cpu_bf16 &= (stored.metadata() or {}).get("precision", "fp32") != "fp32"
        self.assemble(self.saved_network(folder))
        self.learner.load_state_dict(load_file(folder / WEIGHTS))
