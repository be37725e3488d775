"""Where a network runs, in what precision, and replaying work as a CUDA graph."""

import gc
from collections.abc import Callable
from dataclasses import dataclass

import torch

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Device:
    kind: str
    precision: str

    @classmethod
    def choose(cls, precision: str, cpu_bf16: bool = True) -> "Device":
        """`cpu_bf16` lets `auto` mean bf16 on a CPU that has instructions for it."""
        if not torch.cuda.is_available():
            native = "bf16" if cpu_bf16 and torch.cpu._is_avx512_bf16_supported() else "fp32"
            return cls("cpu", native if precision == "auto" else precision)
        # A T4 claims to support bf16, but emulates it slowly: go by compute capability.
        native = "bf16" if torch.cuda.get_device_capability()[0] >= 8 else "fp16"
        return cls("cuda", native if precision == "auto" else precision)

    @property
    def gpu(self) -> bool:
        return self.kind == "cuda"

    def release(self) -> None:
        """Free the GPU of what reference cycles hold, such as a finished optimiser's graphs."""
        if self.gpu:
            gc.collect()
            torch.cuda.empty_cache()

    def autocast(self) -> torch.autocast:
        half = self.precision != "fp32"
        dtype = _DTYPES[self.precision] if half else None
        # Cached casts of the weights would go stale inside a graph.
        return torch.autocast(self.kind, dtype, enabled=half, cache_enabled=False)


class Graphed:
    """A function of fixed tensors, run as one CUDA graph from its fourth call on.

    The first calls do real work on a side stream, so that lazy state exists before capture.
    """

    WARM_UP_CALLS = 3

    def __init__(self, function: Callable[[], None]) -> None:
        self.function = function
        self.calls = 0
        self.stream = torch.cuda.Stream()
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        self.calls += 1
        if self.calls <= self.WARM_UP_CALLS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.function()
            torch.cuda.current_stream().wait_stream(self.stream)
            return
        if self.graph is None:
            gc.collect()  # an old graph that is freed during a capture would spoil it
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self.stream):
                self.function()  # recorded, not run
            self.graph = graph
        self.graph.replay()
