"""A pretrained encoder with a head, over padded, unpadded or packed batches."""

from typing import Any

import torch
from torch import Tensor, nn

from foldwise.core.task import Task
from foldwise.nn import fused, modernbert, unpadded
from foldwise.nn.batches import Batch

# These number positions from just after the padding id, also in packed sequences.
_OFFSET_POSITIONS = ("roberta", "xlm-roberta", "camembert", "mpnet")
# These take a mask of token pairs and position ids. DeBERTa, XLNet and MPNet do not.
_PACKING = ("bert", "albert", "distilbert", "electra", "modernbert", *_OFFSET_POSITIONS[:3])
HEAD_SIZE = 256


class Encoder(nn.Module):
    def __init__(
        self,
        body: Any,
        task: Task,
        *,
        pooling: str,
        head: str,
        dropout: float,
        encoder_dropout: bool,
        unpad: bool,
        fuse: bool,
    ) -> None:
        super().__init__()
        self.body, self.task = body, task
        self.pooling, self.encoder_dropout = pooling, encoder_dropout
        config = body.config
        self.first_position = (
            config.pad_token_id + 1 if config.model_type in _OFFSET_POSITIONS else 0
        )
        self.can_pack = config.model_type in _PACKING
        # ModernBERT's sliding windows need a mask, which an unpadded sequence does without.
        self.unpadded = unpad and self.can_pack and config.model_type != "modernbert"
        if self.unpadded:
            unpadded.adapt(body)
        self.fused = None
        if self.unpadded and fuse and fused.supports(config):
            self.fused = fused.FusedEncoder(body, self.first_position)
            self.register_load_state_dict_post_hook(self.fused.forget)
        if config.model_type == "modernbert":
            modernbert.adapt(body)
        self.typed = getattr(config, "type_vocab_size", 0) > 1 or config.model_type == "xlnet"
        size = config.hidden_size
        self.dropout = nn.Dropout(dropout)
        self.convolution = nn.Conv1d(size, HEAD_SIZE, 3, padding=1) if head == "cnn" else None
        hidden = [nn.Linear(size, HEAD_SIZE), nn.ReLU()] if head == "hidden" else []
        last = nn.Linear(size if head == "linear" else HEAD_SIZE, task.width)
        nn.init.zeros_(last.bias)
        self.head = nn.Sequential(*hidden, last)

    def limit(self, max_length: int) -> int:
        """Tokens in a row: `max_length`, or as many as the encoder has positions for."""
        positions = getattr(self.body.config, "max_position_embeddings", 0) - self.first_position
        return min(max_length, positions if positions > 0 else max_length)

    def train(self, mode: bool = True) -> "Encoder":
        super().train(mode)
        self.body.train(mode and self.encoder_dropout)
        return self

    def _inputs(self, batch: Batch) -> dict[str, Tensor]:
        types = {"token_type_ids": batch["types"]} if self.typed else {}
        return {"input_ids": batch["ids"], **types}

    def _tokens(self, batch: Batch) -> Tensor:
        """(examples, tokens, hidden): padded, whichever way they went through the encoder."""
        inputs = self._inputs(batch)
        if self.fused:
            return self.fused(inputs, batch["mask"], None)
        if self.unpadded:
            return unpadded.read(self.body, inputs, batch["mask"], self.first_position)
        if "place" not in batch:
            return self.body(**inputs, attention_mask=batch["mask"].long())[0]
        owner, positions = batch["owner"], batch["positions"]
        mask: Any = (owner[:, :, None] == owner[:, None, :])[:, None]
        if self.body.config.model_type == "modernbert":
            mask = modernbert.masks(self.body, mask, positions)
        sequences = self.body(
            **inputs, attention_mask=mask, position_ids=positions + self.first_position
        )
        place = batch["place"]
        return sequences[0].flatten(0, 1).index_select(0, place.flatten()).unflatten(0, place.shape)

    def _pooled(self, batch: Batch) -> Tensor:
        """What the head reads: a vector for each example, or for each token in tagging."""
        every_token = self.task.per_character or self.convolution is not None
        if self.fused and self.pooling == "cls" and not every_token:
            return self.fused(self._inputs(batch), batch["mask"], batch["cls"])
        mask = batch["mask"][..., None]
        tokens, pooling = self._tokens(batch).masked_fill(~mask, 0), self.pooling
        if self.convolution is not None:
            tokens, pooling = self.convolution(tokens.transpose(1, 2)).transpose(1, 2).relu(), "max"
        if self.task.per_character:
            return tokens
        if pooling == "mean" and self.fused:  # in fp32, the sum's rounding depends on the padding
            return tokens.sum(1, dtype=torch.float64) / mask.sum(1)
        if pooling == "mean":
            return tokens.sum(1) / mask.sum(1)
        if pooling == "max":
            return tokens.masked_fill(~mask, -torch.inf).amax(1)
        return tokens.gather(1, batch["cls"].view(-1, 1, 1).expand(-1, 1, tokens.shape[2]))[:, 0]

    def forward(self, batch: Batch) -> Tensor:
        pooled = self._pooled(batch)
        with torch.autocast(pooled.device.type, enabled=False):  # bf16 logits would often tie
            return self.head(self.dropout(pooled.float()))
