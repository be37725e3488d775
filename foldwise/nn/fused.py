"""The layers of BERT and its like on a CPU, over a flat sequence and in one precision throughout.

The Hugging Face model keeps the fp32 master weights, so what is saved stays the same.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from foldwise.nn import dense, quantised
from foldwise.nn.attention import FlatBatch
from foldwise.nn.unpadded import noise

Ranges = dict[str, Tensor]  # for each dense layer, (2, inputs): each input's least and greatest


class _Names(NamedTuple):
    """Where an architecture keeps its parts. All but `layers` are within one layer."""

    layers: str
    dense: tuple[str, str, str, str]  # into attention, out of it, and the feed-forward pair
    norms: tuple[str, str]
    dropouts: tuple[str | None, ...]  # of attention's weights, its output and the feed-forward's


_BERT = _Names(
    "encoder.layer",
    (
        "attention.self.query attention.self.key attention.self.value",
        "attention.output.dense",
        "intermediate.dense",
        "output.dense",
    ),
    ("attention.output.LayerNorm", "output.LayerNorm"),
    ("attention.self.dropout", "attention.output.dropout", "output.dropout"),
)
_DISTILBERT = _Names(
    "transformer.layer",
    (
        "attention.q_lin attention.k_lin attention.v_lin",
        "attention.out_lin",
        "ffn.lin1",
        "ffn.lin2",
    ),
    ("sa_layer_norm", "output_layer_norm"),
    ("attention.dropout", None, "ffn.dropout"),
)
_NAMES = dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert", "electra"), _BERT) | {
    "distilbert": _DISTILBERT
}


def supports(config: Any) -> bool:
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    causal = getattr(config, "is_decoder", False)
    return config.model_type in _NAMES and activation == "gelu" and not causal


def _layers(body: Any) -> list[nn.Module]:
    return list(attrgetter(_NAMES[body.config.model_type].layers)(body))


def _linears(layer: nn.Module, names: _Names) -> list[list[nn.Linear]]:
    return [[attrgetter(name)(layer) for name in joined.split()] for joined in names.dense]


@contextmanager
def input_ranges(body: Any) -> Iterator[Ranges]:
    """The ranges that the dense layers' inputs take while `body` itself is called in the block."""
    ranges: Ranges = {}

    def observe(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        seen = inputs[0].flatten(0, -2).float()
        ends = torch.stack([seen.amin(0), seen.amax(0)]).cpu()
        ranges[name] = torch.stack(torch.cat([ends, ranges.get(name, ends)]).aminmax(dim=0))

    with ExitStack() as hooks:
        for height, layer in enumerate(_layers(body)):
            for number, own in enumerate(_linears(layer, _NAMES[body.config.model_type])):
                hook = partial(observe, f"{height}.{number}")
                hooks.enter_context(own[0].register_forward_pre_hook(hook))
        yield ranges


class _Layer:
    qkv: dense.Function
    out: dense.Function
    feed_forward: dense.Function

    def __init__(
        self, layer: nn.Module, names: _Names, dtype: torch.dtype, ranges: list[Tensor]
    ) -> None:
        """With `ranges`, which are those of the four dense layers, its products are in 8 bits."""
        self.norms = attrgetter(*names.norms)(layer)
        self.rates = [attrgetter(name)(layer).p if name else 0.0 for name in names.dropouts]
        self.copies: list[tuple[Tensor, list[Tensor]]] = []
        qkv, out, up, down = linears = _linears(layer, names)
        if ranges:
            self.qkv = quantised.linear(qkv, ranges[0], dtype)
            self.out = quantised.linear(out, ranges[1], torch.float32)
            self.feed_forward = quantised.feed_forward(up[0], down[0], *ranges[2:])
            return
        prepack = not torch.is_grad_enabled() and dense.can_prepack(dtype)
        form = dense.Prepacked if prepack else dense.Dense
        parts = [form(own, dtype, gelu=own is up) for own in linears]
        self.qkv, self.out = parts[:2]
        self.feed_forward = lambda states: parts[3](parts[2](states))
        self.copies = [pair for part in parts for pair in part.copies]

    def __call__(self, states: Tensor, flat: FlatBatch, drops: bool, kept: Tensor | None) -> Tensor:
        rates = [rate * drops for rate in self.rates]
        attended = flat.attend(self.qkv(states), rates[0])
        if kept is not None:
            states, attended = states[kept], attended[kept]
        states = self.norms[0](_residual(states, self.out(attended), rates[1]))
        return self.norms[1](_residual(states, self.feed_forward(states), rates[2]))


def _residual(states: Tensor, update: Tensor, rate: float) -> Tensor:
    return torch.addcmul(states, update, noise(update, rate)) if rate else update.add_(states)


class FusedEncoder:
    """With gradients on, it reads working copies of the weights, which `FusedStep` trains."""

    def __init__(self, body: Any, first_position: int) -> None:
        self.body, self.first_position = body, first_position
        self._ranges: Ranges = {}
        body.get_input_embeddings().sparse = True
        self.forget()

    def forget(self, *_: Any) -> None:
        """Drop all that was made from the master weights. Call it when they have been replaced."""
        self._made_for: tuple[bool, torch.dtype] | None = None
        self._layers: list[_Layer] = []

    def quantise(self, ranges: Ranges) -> None:
        """From here on, predict with 8-bit products if the CPU can."""
        self._ranges = ranges if quantised.available() else {}
        self.forget()

    def copies(self) -> list[tuple[Tensor, list[Tensor]]]:
        """Each working copy, and the master weights that it joins."""
        return [pair for layer in self._layers for pair in layer.copies]

    def _prepare(self, dtype: torch.dtype) -> torch.dtype:
        """Make the layers that suit this call, and return the precision of their states."""
        trains = torch.is_grad_enabled()
        int8 = bool(self._ranges) and not trains
        if self._made_for != (trains, dtype):
            self.forget()
            for height, layer in enumerate(_layers(self.body)):
                ranges = [self._ranges[f"{height}.{number}"] for number in range(4) if int8]
                names = _NAMES[self.body.config.model_type]
                self._layers.append(_Layer(layer, names, dtype, ranges))
            self._made_for = trains, dtype
        return torch.float32 if int8 else dtype

    def __call__(self, inputs: dict[str, Tensor], mask: Tensor, only: Tensor | None) -> Tensor:
        """(examples, tokens, hidden) states of padded inputs. Those of padding mean nothing.

        Given `only`, a position in each example, the result is (examples, hidden), which spares
        most of the last layer.
        """
        body = self.body
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        with torch.autocast("cpu", enabled=False):
            flat = FlatBatch(mask.numpy(), body.config.num_attention_heads, dtype)
            states = body.embeddings(
                **{name: values.flatten()[flat.source][None] for name, values in inputs.items()},
                position_ids=flat.positions[None] + self.first_position,
            ).squeeze(0)
            if hasattr(body, "embeddings_project"):  # ELECTRA's may be narrower than its layers
                states = body.embeddings_project(states)
            states = states.to(self._prepare(dtype))
            for layer in self._layers:
                kept = (
                    flat.starts + only if only is not None and layer is self._layers[-1] else None
                )
                states = layer(states, flat, body.training, kept)
        if only is not None:
            return states.float()
        return states.float().index_select(0, flat.place.flatten()).unflatten(0, mask.shape)
