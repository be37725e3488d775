"""A bidirectional GRU or LSTM on right-padded batches, whose results padding never changes.

The backward direction reads each row reversed within its own length, so in both directions the
padding comes last and reaches nothing. That avoids packed sequences, which on a CPU miss oneDNN.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from foldwise.nn.config import Cell

BLOCK = 512  # positions that the CPU's GRU takes at a time, so that its work stays in the cache


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # (B, T, 2H); what padded positions hold is meaningless
    lengths: Tensor  # (B,) at least 1

    @property
    def mask(self) -> Tensor:
        return (
            torch.arange(self.states.shape[1], device=self.lengths.device) < self.lengths[:, None]
        )

    @property
    def final(self) -> Tensor:
        """(B, 2H) each direction's state once it has read the whole row."""
        forward, backward = self.states.chunk(2, 2)
        last = (self.lengths - 1)[:, None, None].expand(-1, 1, forward.shape[2])
        return torch.cat([forward.gather(1, last)[:, 0], backward[:, 0]], 1)

    def take(self, index: Tensor) -> "Encoded":
        return Encoded(self.states.index_select(0, index), self.lengths[index])


class BiRNN(nn.Module):
    def __init__(self, cell: Cell, inputs: int, hidden: int) -> None:
        super().__init__()
        self.cell, self.hidden = cell, hidden
        kind = nn.GRU if cell == "gru" else nn.LSTM
        self.directions = nn.ModuleList(kind(inputs, hidden) for _ in range(2))

    @torch.no_grad()
    def remember(self, steps: int) -> None:
        """Start units with memories of 2 to `steps` words (Tallec and Ollivier's chrono biases).

        By default each forgets half its state at every word, and must first learn not to.
        """
        for rnn in self.directions:
            biases = rnn.get_parameter("bias_hh_l0").view(-1, self.hidden)
            biases[1].uniform_(1, max(steps - 1, 2)).log_()  # the gate that keeps, in either cell
            if self.cell == "lstm":
                biases[0] = -biases[1]

    def forward(self, inputs: Tensor, lengths: Tensor, start: Tensor | None = None) -> Encoded:
        """`start` is (B, 2H) first hidden states. An LSTM's memory always starts at zero."""
        rows, steps, _ = inputs.shape
        time = torch.arange(steps, device=inputs.device)[:, None]
        # (T * B,) where each position lies once rows are reversed, which is also the way back.
        flip = torch.where(time < lengths, lengths - 1 - time, time) * rows
        flip = (flip + torch.arange(rows, device=inputs.device)).flatten()
        ahead = inputs.transpose(0, 1).flatten(0, 1)
        both = torch.stack([ahead, ahead.index_select(0, flip)]).view(2, steps, rows, -1)
        first = inputs.new_zeros(rows, 2 * self.hidden) if start is None else start
        # A CPU's recurrent kernels want float32. CUDA's autocast would run them in fp16 even under
        # bf16, where no loss scale keeps their gradients from rounding to zero.
        with torch.autocast(inputs.device.type, enabled=False):
            forward, backward = self._read(both.float(), torch.stack(first.chunk(2, 1)).float())
        backward = backward.flatten(0, 1).index_select(0, flip).view_as(forward)
        return Encoded(torch.cat([forward.transpose(0, 1), backward.transpose(0, 1)], 2), lengths)

    def _read(self, inputs: Tensor, first: Tensor) -> list[Tensor]:
        """Two (T, B, H) runs of states, from (2, T, B, I) inputs and (2, B, H) first states."""
        if self.cell == "gru" and inputs.device.type == "cpu":
            weights = zip(*(rnn.parameters() for rnn in self.directions), strict=True)
            w_input, w_hidden, b_input, b_hidden = (torch.stack(pair) for pair in weights)
            blocks = [first[:, None]]
            for block in inputs.split(max(1, BLOCK // inputs.shape[2]), 1):
                gates = torch.baddbmm(b_input[:, None], block.flatten(1, 2), w_input.mT)
                gates = gates.view(*block.shape[:3], -1)
                blocks.append(_GruScan.apply(gates, blocks[-1][:, -1], w_hidden, b_hidden))
            return list(torch.cat(blocks[1:], 1))
        return [
            rnn(x, h if self.cell == "gru" else (h, torch.zeros_like(h)))[0]
            for rnn, x, h in zip(self.directions, inputs, first[:, None], strict=True)
        ]


class _GruScan(torch.autograd.Function):
    """`nn.GRU`'s recurrence for both directions at once.

    PyTorch has no fused GRU for CPUs, and records a dozen small operations per step and direction.
    This takes six per step forwards and three backwards; the rest is done for many steps at once.
    """

    @staticmethod
    def forward(ctx: Any, gates: Tensor, first: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        size = first.shape[2]
        gates = gates.transpose(0, 1)  # (T, 2, B, 3H)
        states = first.new_empty(len(gates) + 1, *first.shape)
        states[0] = first
        # Apart, because sigmoid and tanh are several times faster on contiguous memory.
        activations = gates.new_empty(*gates.shape[:3], 2 * size)
        candidates, recurrent = torch.empty_like(states[1:]), gates.new_empty(gates.shape)
        transposed, bias, state = weight.mT.contiguous(), bias[:, None], first
        views = (
            recurrent, *recurrent.split(2 * size, 3), *gates.split(2 * size, 3),
            activations, *activations.chunk(2, 3), candidates, states[1:],
        )  # fmt: skip
        for h, h_rz, h_n, x_rz, x_n, rz, reset, keep, new, out in zip(*views, strict=True):
            torch.baddbmm(bias, state, transposed, out=h)
            torch.add(x_rz, h_rz, out=rz).sigmoid_()
            torch.addcmul(x_n, reset, h_n, out=new).tanh_()
            state = torch.lerp(new, state, keep, out=out)
        ctx.save_for_backward(states, activations, candidates, recurrent, weight)
        return states[1:].transpose(0, 1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        states, activations, candidates, recurrent, weight = ctx.saved_tensors
        reset, keep = activations.chunk(2, 3)
        through = torch.ops.aten.tanh_backward(
            1 - keep, candidates
        )  # d state / d candidate's input
        derivatives = [
            torch.ops.aten.sigmoid_backward(through * recurrent.chunk(3, 3)[2], reset),
            torch.ops.aten.sigmoid_backward(states[:-1] - candidates, keep),
            through * reset,
        ]
        d_recurrent = torch.stack(
            derivatives, 3
        )  # (T, 2, B, 3, H), until multiplied by d state below
        d_states = torch.cat([torch.zeros_like(states[:1]), grad.transpose(0, 1)])
        flat = d_recurrent.flatten(3)
        views = d_recurrent, flat, d_states[1:, :, :, None], d_states[1:], d_states[:-1], keep
        for derivative, d_gates, d_state, now, earlier, kept in list(zip(*views, strict=True))[
            ::-1
        ]:
            derivative.mul_(d_state)
            earlier.addcmul_(now, kept).baddbmm_(d_gates, weight)
        d_gates = flat.transpose(0, 1).contiguous()  # (2, T, B, 3H)
        flat_gates = d_gates.flatten(1, 2)
        d_weight, d_bias = (
            flat_gates.mT @ states[:-1].transpose(0, 1).flatten(1, 2),
            flat_gates.sum(1),
        )
        d_gates.chunk(3, 3)[2].copy_((d_states[1:] * through).transpose(0, 1))
        return d_gates, d_states[0], d_weight, d_bias
