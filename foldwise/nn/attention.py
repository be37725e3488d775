"""Attention on a CPU over a flat sequence of examples, by batched matrix products.

In bf16 these take half the time of `scaled_dot_product_attention`, and they allow dropout.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from foldwise.core.dataset import Index
from foldwise.core.ragged import offsets, ranges
from foldwise.nn.unpadded import dropout

ROUND = 16  # oneDNN compiles a kernel for each shape, so a sequence's length is a multiple of this
SCORES = 2**20  # attention scores computed at a time, so that they stay in the cache


class _Gather(torch.autograd.Function):
    """Rows by `index`. The gradient is gathered by `inverse`, which is faster than adding it up."""

    @staticmethod
    def forward(context: Any, rows: Tensor, index: Tensor, inverse: Tensor) -> Tensor:
        context.inverse = inverse
        return rows.index_select(0, index)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, context.inverse), None, None


def _widths(lengths: Index, dtype: torch.dtype) -> Index:
    """What each example is padded to for attention. It depends on no other example.

    A bf16 softmax is several times slower on rows that do not fill vectors of 32.
    """
    multiple = 8 if dtype == torch.float32 else np.where(lengths > 16, 32, 16)
    return -(-lengths // multiple) * multiple


class FlatBatch:
    """A batch's tokens in one sequence, and how attention pads and groups them.

    The sequence ends with a filler example that nothing reads, so its gradient is zero. All
    padding points to its last token.
    """

    def __init__(self, mask: NDArray[np.bool_], heads: int, dtype: torch.dtype) -> None:
        self.heads = heads
        real = np.flatnonzero(mask)
        lengths = np.append(mask.sum(1), ROUND - len(real) % ROUND)
        starts = offsets(lengths)
        last = int(starts[-1]) - 1
        self.starts = torch.from_numpy(starts[:-2])  # of the real examples
        self.source = torch.from_numpy(np.pad(real, (0, lengths[-1])))  # places in the padded batch
        self.positions = torch.from_numpy(
            ranges(0 * lengths, lengths) * (np.r_[: last + 1] < len(real))
        )
        self.place = torch.from_numpy(np.where(mask, mask.cumsum().reshape(mask.shape) - 1, last))

        # A slot is one head of one token, padding included. Slots are in the order in which
        # attention reads them: by width, example, head and position.
        widths, slots = _widths(lengths, dtype), []
        self.biases: list[Tensor] = []  # for each group: (examples * heads, 1, width)
        for width in np.unique(widths).tolist():
            own, position = np.flatnonzero(widths == width), np.arange(width)
            inside = (position < lengths[own, None]).repeat(heads, axis=0)
            token = np.where(inside, starts[own, None].repeat(heads, axis=0) + position, last)
            slots.append((token * heads + np.tile(np.arange(heads), len(own))[:, None]).ravel())
            bias = torch.from_numpy(np.where(inside, 0, -np.inf)).to(dtype)
            self.biases += bias[:, None].split(max(1, SCORES // width**2))
        slot = np.concatenate(slots)
        inverse = np.empty((last + 1) * heads, np.int64)
        inverse[slot] = np.arange(len(slot))
        self._out = torch.from_numpy(inverse), torch.from_numpy(slot)
        part = np.arange(3)[:, None]  # query, key and value
        self._in = (
            torch.from_numpy((slot + (slot // heads * 2 + part) * heads).ravel()),
            torch.from_numpy((inverse.reshape(-1, 1, heads) + part * len(slot)).ravel()),
        )

    def attend(self, qkv: Tensor, rate: float) -> Tensor:
        """From (tokens, 3 * hidden) queries, keys and values to (tokens, hidden)."""
        size = qkv.shape[1] // (3 * self.heads)
        slots = _Gather.apply(qkv.view(-1, size), *self._in)
        groups = len(self.biases)
        parts = slots.split([bias.numel() for bias in self.biases] * 3)
        attended = []
        for number, bias in enumerate(self.biases):
            query, key, value = (part.view(len(bias), -1, size) for part in parts[number::groups])
            attended.append(_attend(query, key, value, bias, rate).view(-1, size))
        return _Gather.apply(torch.cat(attended), *self._out).view(len(qkv), -1)


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, rate: float) -> Tensor:
    if query.dtype == torch.float32 and not rate:
        heads = functional.scaled_dot_product_attention(
            query[None], key[None], value[None], bias[None]
        )
        return heads.contiguous()
    scores = torch.baddbmm(bias, query, key.mT, alpha=query.shape[2] ** -0.5)
    weights = (scores.float() if scores.shape[2] < 32 else scores).softmax(-1).to(value.dtype)
    return torch.bmm(dropout(weights, rate), value)
