"""A layer's dense products in 8 bits, for prediction on a CPU.

The scales come from the ranges that the inputs had on training rows. Scales taken from the batch
would make a row's prediction depend on the other rows, and scales for each token would keep
oneDNN from applying the bias and GELU itself, which saves a fifth of the time.
"""

import math

import torch
from torch import Tensor, nn

from foldwise.nn.dense import Function, can_prepack, joined

MARGIN = 1.1  # how much wider than the observed range an input may be before it is clipped
GELU_FLOOR = -0.17
# A few of the feed-forward units are ten times as large as the rest, and get their own scale.
OUTLIERS = 1 / 24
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
    count = max(1, round(OUTLIERS * len(order)))

    def part(units: Tensor, high: Tensor, last_bias: Tensor | None) -> Function:
        scale = (MARGIN * max(float(high), 0) - GELU_FLOOR) / 255
        code = scale, min(255, math.ceil(-GELU_FLOOR / scale))
        first = _product(weight[units], bias[units], _SIGNED, code)
        second = _product(down.weight[:, units], last_bias, code, torch.float32)
        return lambda codes: second(first(codes))

    outliers, rest = (
        part(order[:count], highs[0], None),
        part(order[count:], highs[count], down.bias),
    )

    def both(inputs: Tensor) -> Tensor:
        codes = to_bytes(inputs)
        return rest(codes).add_(outliers(codes))

    return both
