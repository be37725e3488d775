"""An encoder on a CPU, where every padded token and every random number costs time.

A batch goes through the encoder as one flat sequence, which only attention splits into examples.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface

NAME = "foldwise-unpadded"
STARTS = 2**20  # offsets in the precomputed buffer at which a dropout mask may begin


@cache
def _buffer(rate: float, size: int, dtype: torch.dtype) -> Tensor:
    """A buffer of dropout factors. A longer one extends a shorter one, so masks never change."""
    kept = np.random.default_rng(0).random(size, np.float32) >= rate
    return torch.from_numpy(kept * np.float32(1 / (1 - rate))).to(dtype)


def noise(values: Tensor, rate: float) -> Tensor:
    """Dropout masks are slices of a precomputed buffer. Drawing them takes a seventh of a step."""
    size, start = values.numel(), int(torch.randint(STARTS, ()))
    buffer = _buffer(rate, 1 << (STARTS + size).bit_length(), values.dtype)
    return buffer[start : start + size].view(values.shape)


def dropout(values: Tensor, rate: float) -> Tensor:
    return values * noise(values, rate) if rate else values


class _Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p * self.training)


def _attention(
    module: nn.Module,
    *tensors: Tensor,
    shapes: list[tuple[int, int]],
    scaling: float,
    dropout: float,
    **_: Any,
) -> tuple[Tensor, None]:
    """`tensors` begin with the query, key and value, each (1, heads, tokens, size)."""
    sizes = [count * length for count, length in shapes]
    parts = (flat.squeeze(0).transpose(0, 1).split(sizes) for flat in tensors[:3])
    attended = []
    for shape, *qkv in zip(shapes, *parts, strict=True):
        query, key, value = (part.unflatten(0, shape).transpose(1, 2) for part in qkv)
        if dropout:
            weights = (query * scaling @ key.mT).softmax(-1)
            heads = weights * noise(weights, dropout) @ value
        else:
            heads = functional.scaled_dot_product_attention(query, key, value, scale=scaling)
        attended.append(heads.transpose(1, 2).flatten(0, 1))
    return torch.cat(attended)[None], None


def adapt(body: Any) -> None:
    """From here on, `body` can only be called through `read`. Its weights stay as they are."""
    AttentionInterface.register(NAME, _attention)
    body.set_attn_implementation(NAME)
    for module in list(body.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Dropout):
                setattr(module, name, _Dropout(child.p))


def read(body: Any, inputs: dict[str, Tensor], mask: Tensor, first_position: int) -> Tensor:
    """(examples, tokens, hidden) states of padded inputs. Examples of one length attend at once."""
    lengths, order = mask.sum(1).sort(stable=True)
    example, position = mask[order].nonzero(as_tuple=True)
    place = order[example] * mask.shape[1] + position
    distinct, counts = lengths.unique_consecutive(return_counts=True)
    states = body(
        **{name: values.flatten()[place][None] for name, values in inputs.items()},
        position_ids=position[None] + first_position,
        shapes=list(zip(counts.tolist(), distinct.tolist(), strict=True)),
    )[0].squeeze(0)
    padded = states.new_zeros(mask.numel(), states.shape[1]).index_copy(0, place, states)
    return padded.unflatten(0, mask.shape)
