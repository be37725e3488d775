"""An encoder's dense layers on a CPU: one form for training, and faster ones for prediction.

Each is made from `nn.Linear` layers that read the same input, and computes them as one product.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Added to a float32 between -128 and 127, this rounds it and leaves it, plus 128, in the low byte.
_TO_BYTE = 2.0**23 + 128


def _joined(weights: list[Tensor], dtype: torch.dtype) -> Tensor:
    cast = [weight.detach().to(dtype) for weight in weights]
    return torch.cat(cast) if cast[1:] else cast[0]


def can_prepack(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def can_quantise() -> bool:
    """Without VNNI instructions, sums of 8-bit products saturate."""
    return can_prepack(torch.float32) and torch.cpu._is_vnni_supported()


class Dense:
    """Working copies of the fp32 master weights, which autocast would cast anew in every step."""

    def __init__(self, linears: list[nn.Linear], dtype: torch.dtype, gelu: bool) -> None:
        self.gelu = gelu
        masters = [linear.weight for linear in linears], [linear.bias for linear in linears]
        self.weight, self.bias = (
            _joined(own, dtype).requires_grad_(own[0].requires_grad) for own in masters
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
        activation = ("gelu", [], "none") if self.gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, *activation)


class Quantised(Dense):
    """8-bit products of fp32 inputs. Each output's weights have a scale, and so has each token:
    a scale for the whole batch would make a row's prediction depend on the other rows.
    """

    def __init__(self, linears: list[nn.Linear], dtype: torch.dtype, gelu: bool) -> None:
        super().__init__(linears, dtype, gelu)
        weight = self.weight.detach()
        scale = self._scale(weight)
        packed = torch.ops.onednn.qlinear_prepack((weight / scale).round().to(torch.int8), None)
        self.weight, self.copies = packed, []
        self.to_byte = torch.full_like(weight[0], _TO_BYTE)  # a scalar would not be vectorised
        self.scales = scale[:, 0], torch.zeros(len(scale), dtype=torch.int64)

    @staticmethod
    def _scale(rows: Tensor) -> Tensor:
        largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        return largest.clamp_(min=1e-12).div_(127)

    def __call__(self, inputs: Tensor) -> Tensor:
        scale = self._scale(inputs)
        # Unsigned, since on some CPUs oneDNN has only a very slow kernel for signed inputs.
        codes = torch.addcmul(self.to_byte, inputs, 1 / scale).view(torch.int32).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 128, self.weight, *self.scales, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self.bias, outputs, scale, out=outputs)
        return torch.ops.aten.gelu_(outputs) if self.gelu else outputs
