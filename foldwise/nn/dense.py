"""An encoder's dense layers on a CPU: one form for training, and a faster one for prediction.

Each is made from `nn.Linear` layers that read the same input, and computes them as one product.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Function = Callable[[Tensor], Tensor]


def joined(weights: list[Tensor], dtype: torch.dtype) -> Tensor:
    cast = [weight.detach().to(dtype) for weight in weights]
    return torch.cat(cast) if cast[1:] else cast[0]


def can_prepack(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


class Dense:
    """Working copies of the fp32 master weights, which autocast would cast anew in every step."""

    def __init__(self, linears: list[nn.Linear], dtype: torch.dtype, gelu: bool) -> None:
        self.gelu = gelu
        masters: list[list[Tensor]] = [
            [linear.weight for linear in linears],
            [linear.bias for linear in linears],
        ]
        self.weight, self.bias = (
            joined(own, dtype).requires_grad_(own[0].requires_grad) for own in masters
        )
        self.copies = list(zip((self.weight, self.bias), masters, strict=True))

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs = functional.linear(inputs, self.weight, self.bias)
        return functional.gelu(outputs) if self.gelu else outputs


class Prepacked(Dense):
    """The weights lie as oneDNN reads them, and it applies GELU before it stores the outputs."""

    def __init__(self, linears: list[nn.Linear], dtype: torch.dtype, gelu: bool) -> None:
        super().__init__(linears, dtype, gelu)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), 512)
        self.copies = []

    def __call__(self, inputs: Tensor) -> Tensor:
        activation = "gelu" if self.gelu else "none"
        return torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, activation, [], "none"
        )
