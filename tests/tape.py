"""A stand-in for CUDA graphs on a CPU, with their rules.

A capture has no effect, and refuses to read a tensor's value. A replay runs the recorded
operations on the same memory, with no Python in between, so Python's values are frozen into it.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

READS = {torch.ops.aten._local_scalar_dense.default, torch.ops.aten.nonzero.default}


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation in READS:
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        for argument, value in zip(operation._schema.arguments, args, strict=False):
            if argument.alias_info and argument.alias_info.is_write:
                self.overwritten += [(t.detach(), t.clone()) for t in tree_leaves(value)]
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view and "profiler" not in str(operation):
            outputs = [t.detach() if torch.is_tensor(t) else t for t in tree_leaves(result)]
            self.operations.append((operation, args, kwargs or {}, outputs))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, outputs in self.operations:
            for kept, new in zip(outputs, tree_leaves(operation(*args, **kwargs)), strict=True):
                if torch.is_tensor(kept) and kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)


class Recorder:
    """In place of `graphs.Recorder`."""

    def warm_up(self, work):
        work()

    def capture(self, work):
        tape, random = Tape(), torch.get_rng_state()
        try:
            with tape:
                work()
        finally:
            torch.set_rng_state(random)
            for tensor, before in reversed(tape.overwritten):
                tensor.data.copy_(before)
        return tape.replay
