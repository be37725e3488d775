"""The layers of BERT and its like on a CPU, over a flat sequence and in one precision throughout.

The Hugging Face model keeps the fp32 master weights, so what is saved stays the same.
"""

from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from foldwise.nn import dense
from foldwise.nn.attention import FlatBatch
from foldwise.nn.unpadded import noise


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


class _Layer:
    def __init__(
        self, layer: nn.Module, names: _Names, form: type[dense.Dense], dtype: torch.dtype
    ) -> None:
        self.dense = [
            form([attrgetter(name)(layer) for name in joined.split()], dtype, gelu=number == 2)
            for number, joined in enumerate(names.dense)
        ]
        self.norms = attrgetter(*names.norms)(layer)
        self.rates = [attrgetter(name)(layer).p if name else 0.0 for name in names.dropouts]

    def __call__(self, states: Tensor, flat: FlatBatch, drops: bool, kept: Tensor | None) -> Tensor:
        qkv, out, up, down = self.dense
        rates = [rate * drops for rate in self.rates]
        attended = flat.attend(qkv(states), rates[0])
        if kept is not None:
            states, attended = states[kept], attended[kept]
        states = self.norms[0](_residual(states, out(attended), rates[1]))
        return self.norms[1](_residual(states, down(up(states)), rates[2]))


def _residual(states: Tensor, update: Tensor, rate: float) -> Tensor:
    return torch.addcmul(states, update, noise(update, rate)) if rate else update.add_(states)


class FusedEncoder:
    """With gradients on, it reads working copies of the weights, which `FusedStep` trains."""

    def __init__(self, body: Any, first_position: int) -> None:
        self.body, self.first_position = body, first_position
        self.int8 = False  # whether to predict with 8-bit products, if the CPU can
        body.get_input_embeddings().sparse = True
        self.forget()

    def forget(self, *_: Any) -> None:
        """Drop all that was made from the master weights. Call it when they have been replaced."""
        self._form: tuple[type[dense.Dense], torch.dtype] | None = None
        self._layers: list[_Layer] = []

    def copies(self) -> list[tuple[Tensor, list[Tensor]]]:
        """Each working copy, and the master weights that it joins."""
        return [pair for layer in self._layers for own in layer.dense for pair in own.copies]

    def _prepare(self, dtype: torch.dtype) -> torch.dtype:
        """Make the layers that suit this call, and return the precision of their states."""
        form = dense.Dense
        if not torch.is_grad_enabled():
            if self.int8 and dense.can_quantise():
                form, dtype = dense.Quantised, torch.float32
            elif dense.can_prepack(dtype):
                form = dense.Prepacked
        if self._form != (form, dtype):
            self.forget()
            names = _NAMES[self.body.config.model_type]
            layers = attrgetter(names.layers)(self.body)
            self._layers = [_Layer(layer, names, form, dtype) for layer in layers]
            self._form = form, dtype
        return dtype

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
