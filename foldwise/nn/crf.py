"""A linear-chain CRF whose passes take log2(T) steps, not T.

Each position is a K x K matrix of scores for moving from one tag to the next, and a pass over the
chain is their product, with logsumexp (or max) in place of the sum. That product is associative,
so neighbours are multiplied in pairs, level by level. A masked position is the identity matrix,
which lets a mask have any shape. Nothing here waits on the device or takes a shape from the data,
so the loss can be captured in a CUDA graph.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

LOG_ZERO = -1e30  # sums of it stay finite in float32, and give no NaN
Reduce = Callable[[Tensor, int], Tensor]


class CRF(nn.Module):
    def __init__(self, tags: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(tags))
        self.transitions = nn.Parameter(torch.zeros(tags, tags))  # from, to
        self.end = nn.Parameter(torch.zeros(tags))

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """(B,) negative log-likelihoods in float32. Masked positions may hold anything."""
        mask = mask.bool()
        steps, end = self._steps(emissions, mask)
        # A masked position repeats the last real tag, as its identity matrix demands.
        places = torch.arange(1, mask.shape[1] + 1, device=mask.device)
        latest = functional.pad((places * mask).cummax(1).values, (1, 0))
        path = functional.pad(tags.long(), (1, 0)).gather(1, latest).T  # (T + 1, B)
        moves = path[:-1] * len(end) + path[1:]
        gold = steps.flatten(0, 1).gather(0, moves[None])[0].sum(0) + end.gather(0, path[-1:])[0]
        return _Partition.apply(steps, end) - gold

    @torch.no_grad()
    def marginals(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """(B, T, K) each tag's probability at each position; zeros where masked."""
        mask = mask.bool()
        steps, end = self._steps(emissions, mask)
        before, after = _sweep(_levels(steps, _logsumexp), end)
        reached = _logsumexp(before[:, None] + steps, 0)
        return (reached + after).softmax(0).permute(2, 1, 0) * mask[..., None]

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """(B, T) the likeliest tags; zeros where masked."""
        mask = mask.bool()
        steps, end = self._steps(emissions, mask)
        levels = _levels(steps, torch.amax)
        # Given the tags at both ends of a stretch, choose the best one for its middle. Unlike a
        # choice per position, this yields one whole path when several tie.
        right = _argmax(levels.pop()[0, :, 0] + end)[None]
        size = len(end)
        for level in reversed(levels):
            first, second = _pairs(level)
            left = functional.pad(right[:-1], (0, 0, 1, 0))
            into = first.gather(0, left[: first.shape[2]].expand(1, size, -1, -1))[0]
            out = second.gather(1, right[: first.shape[2]].expand(size, 1, -1, -1))[:, 0]
            right = _interleaved(_argmax(into + out), right)
        return right.T * mask

    def _steps(self, emissions: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(K, K, T, B) matrices and (K, B) closing scores. Every chain sets out from tag 0.

        Tags come first so that each operation runs over long contiguous stretches.
        """
        first = (mask & (mask.cumsum(1) == 1)).T.contiguous()
        real = mask.T.contiguous()
        moves = torch.where(
            first, self.start.float()[:, None, None], self.transitions.float()[..., None, None]
        )
        stay = (1 - torch.eye(len(self.end), device=mask.device))[..., None, None] * LOG_ZERO
        steps = torch.where(real, moves + emissions.permute(2, 1, 0).contiguous().float(), stay)
        return steps, self.end.float()[:, None] * mask.any(1)


class _Partition(torch.autograd.Function):
    """log Z. Its gradient is each move's probability, which costs less than autograd's route."""

    @staticmethod
    def forward(ctx: Any, steps: Tensor, end: Tensor) -> Tensor:
        levels = _levels(steps, _logsumexp)
        closing = levels[-1][0, :, 0] + end
        ctx.save_for_backward(end, closing, *levels)
        return _logsumexp(closing, 0)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        end, closing, *levels = ctx.saved_tensors
        before, after = _sweep(levels, end)
        moves = before[:, None] + levels[0] + after
        return moves.flatten(0, 1).softmax(0).view_as(moves) * grad, closing.softmax(0) * grad


def _logsumexp(scores: Tensor, dim: int) -> Tensor:
    """As torch's, without its handling of infinities, and without exp's slow path to zero."""
    top = scores.amax(dim, keepdim=True)
    return (scores - top).clamp_min_(-60).exp_().sum(dim).log_().add_(top.squeeze(dim))


def _argmax(scores: Tensor) -> Tensor:
    """Over the first axis. `argmax` is several times slower there."""
    return scores.max(0).indices


def _pairs(level: Tensor) -> tuple[Tensor, Tensor]:
    """The first and second of each pair along time. An odd one at the end is left out."""
    return level[..., :-1:2, :], level[..., 1::2, :]


def _interleaved(even: Tensor, odd: Tensor) -> Tensor:
    """Interleave along time. An extra position of `odd` goes last."""
    pairs = even.shape[-2]
    merged = torch.stack([even, odd[..., :pairs, :]], -2).flatten(-3, -2)
    return torch.cat([merged, odd[..., pairs:, :]], -2) if odd.shape[-2] > pairs else merged


def _levels(steps: Tensor, reduce: Reduce) -> list[Tensor]:
    """Products over stretches of 1, 2, 4... positions, up to the whole chain."""
    levels = [steps]
    while (level := levels[-1]).shape[2] > 1:
        first, second = _pairs(level)
        product = reduce(first[:, :, None] + second, 1)
        levels.append(torch.cat([product, level[:, :, -1:]], 2) if level.shape[2] % 2 else product)
    return levels


def _sweep(levels: list[Tensor], end: Tensor) -> tuple[Tensor, Tensor]:
    """(K, T, B) scores of all that comes before each position's move, and all that follows it."""
    after = end[:, None]
    before = functional.pad(
        torch.zeros_like(after[:1]), (0, 0, 0, 0, 0, len(end) - 1), value=LOG_ZERO
    )
    for level in reversed(levels[:-1]):
        first, second = _pairs(level)
        pairs = first.shape[2]
        middle = _logsumexp(before[:, None, :pairs] + first, 0)
        before = _interleaved(before[:, :pairs], torch.cat([middle, before[:, pairs:]], 1))
        after = _interleaved(_logsumexp(second + after[:, :pairs], 1), after)
    return before, after
