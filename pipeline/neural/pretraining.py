"""Masked-language pretraining on a fold's own texts, before the encoder is fine-tuned."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.neural import loop
from pipeline.neural.batches import Batch, Examples
from pipeline.neural.device import Device
from pipeline.neural.objective import Objective
from pipeline.neural.step import Learner, Step
from pipeline.rows import Task
from pipeline.settings.neural import Transformer

ASKED, HIDDEN = 0.15, 0.9  # of the tokens; of those asked for. The rest of them stay in view.


class _Guesser(nn.Module):
    """Gives each example's loss itself, since it alone knows which tokens it hid."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__()
        self.network, self.mask_id = network, tokenizer.mask_token_id
        self.special = torch.tensor(tokenizer.all_special_ids)

    def forward(self, batch: Batch) -> Tensor:
        ids, draw = batch["ids"], torch.rand_like(batch["ids"], dtype=torch.float32)
        asked = (draw < ASKED) & ~torch.isin(ids, self.special.to(ids.device))
        shown = ids.masked_fill(asked & (draw < ASKED * HIDDEN), self.mask_id)
        # Logits over the whole vocabulary are large, so the last layer gets only the asked tokens.
        last = self.network.get_output_embeddings()
        with last.register_forward_pre_hook(lambda _, states: states[0][asked]):
            logits = self.network(input_ids=shown, attention_mask=batch["mask"].long()).logits
        losses = functional.cross_entropy(logits.float(), ids[asked], reduction="none")
        totals = losses.new_zeros(len(ids)).index_add(0, asked.nonzero()[:, 0], losses)
        return totals / asked.sum(1).clamp(min=1)


class _Given(Objective):
    def losses(self, outputs: Tensor, batch: Batch) -> Tensor:
        return outputs


def pretrain(
    network: Any, tokenizer: Any, examples: Examples, settings: Transformer, scratch: Path
) -> None:
    """Train a masked language model in place, at the run's learning rate and batch size."""
    random, everything = np.random.default_rng(torch.initial_seed()), np.arange(len(examples.row))
    epochs = [
        examples.training_batches(everything, settings.batch_size, random)
        for _ in range(settings.pretrain_epochs)
    ]
    plain = Transformer(encoder=settings.encoder)
    objective, device = _Given(Task("binary", ""), plain), Device.choose(settings.precision)
    learner = Learner(_Guesser(network, tokenizer), objective, device)
    loop.train(Step(learner, settings, lambda _: 1.0, None), examples, epochs, scratch)
