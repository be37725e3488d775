"""A layer's dense products in 8 bits, for prediction on a CPU.

The scales come from the ranges that the inputs had on training rows. Scales taken from the batch
would make a row's prediction depend on the other rows, and scales for each token would keep
oneDNN from applying the bias and GELU itself, which saves a fifth of the time.
"""

import math
from functools import reduce
from itertools import pairwise

import torch
from torch import Tensor, nn

from foldwise.nn.dense import Function, can_prepack, joined

MARGIN = 1.1  # how much wider than the observed range an input may be before it is clipped
GELU_FLOOR = -0.17
# A few feed-forward units are many times as large as the rest. In order of size, the units are
# cut at these fractions, and each part has its own scale.
CUTS = (1 / 256, 1 / 24)
# Added to a float32 between -128 and 127, this rounds it and leaves it, plus 128, in the low byte.
# Inputs are unsigned, since on some CPUs oneDNN has only a very slow kernel for signed ones.
_TO_BYTE = 2.0**23 + 128

Code = tuple[float, int]  # the scale and zero point of bytes
_SIGNED: Code = (1.0, 128)


def available() -> bool:
    """Without VNNI instructions, sums of 8-bit products saturate."""
    return can_prepack(torch.float32) and torch.cpu._is_vnni_supported()


def _product(
    weight: Tensor, bias: Tensor | None, given: Code, result: Code | torch.dtype
) -> Function:
    """A product of bytes, with a scale for each output. Results in bytes go through GELU first."""
    scale = weight.abs().amax(1).clamp(min=1e-12) / 127
    packed = torch.ops.onednn.qlinear_prepack((weight / scale[:, None]).round().char(), None)
    weights = packed, scale, torch.zeros(len(scale), dtype=torch.int64), bias
    then = (*result, None, "gelu") if isinstance(result, tuple) else (1.0, 0, result, "none")
    return lambda codes: torch.ops.onednn.qlinear_pointwise(
        codes, *given, *weights, *then, [], "none"
    )


def _smoothed(linears: list[nn.Linear], ranges: Tensor) -> tuple[Function, Tensor, Tensor]:
    """What turns inputs into bytes, and the weights and bias that read those.

    Each input is centred, and shares its range with its weights, so that neither has outliers
    that take up all the levels (SmoothQuant, by Xiao et al. 2023).
    """
    weight = joined([linear.weight for linear in linears], torch.float32)
    bias = joined([linear.bias for linear in linears], torch.float32)
    low, high = ranges
    radius = MARGIN * (high - low).clamp(min=1e-3) / 2
    step = (radius / weight.abs().amax(0).clamp(min=1e-6)).sqrt()
    step *= (radius / step).max() / 127
    centre = ((low + high) / 2 / step).round()
    factor, offset = 1 / step, _TO_BYTE - centre

    def to_bytes(inputs: Tensor) -> Tensor:
        shifted = torch.addcmul(offset, inputs.float(), factor)
        return shifted.clamp_(_TO_BYTE - 128, _TO_BYTE + 127).view(torch.int32).byte()

    return to_bytes, weight * step, bias + weight @ (centre * step)


def linear(linears: list[nn.Linear], ranges: Tensor, dtype: torch.dtype) -> Function:
    """`ranges` is (2, inputs): the least and the greatest value of each. Outputs have `dtype`."""
    to_bytes, weight, bias = _smoothed(linears, ranges)
    product = _product(weight, bias, _SIGNED, dtype)
    return lambda inputs: product(to_bytes(inputs))


def feed_forward(
    up: nn.Linear, down: nn.Linear, up_ranges: Tensor, down_ranges: Tensor
) -> Function:
    to_bytes, weight, bias = _smoothed([up], up_ranges)
    highs, order = down_ranges[1].sort(descending=True, stable=True)

    def part(start: int, end: int) -> Function:
        units, scale = order[start:end], (MARGIN * max(float(highs[start]), 0) - GELU_FLOOR) / 255
        code = scale, min(255, math.ceil(-GELU_FLOOR / scale))
        first = _product(weight[units], bias[units], _SIGNED, code)
        second = _product(down.weight[:, units], None if start else down.bias, code, torch.float32)
        return lambda codes: second(first(codes))

    bounds = sorted({math.ceil(cut * len(order)) for cut in (0, *CUTS, 1)})
    parts = [part(start, end) for start, end in pairwise(bounds)]

    def total(inputs: Tensor) -> Tensor:
        codes = to_bytes(inputs)
        return reduce(Tensor.add_, (own(codes) for own in parts))

    return total
