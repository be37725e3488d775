"""Replaying work as a CUDA graph, once the replay has been seen to equal the eager result."""

import gc
import math
from collections.abc import Callable
from contextlib import suppress
from typing import cast

import torch
from torch import Tensor

from foldwise.nn.device import Device, first_line

Work = Callable[[], None]
Tensors = dict[str, list[Tensor]]  # in groups of one kind, such as all gradients
WARM_UP_CALLS = 3
# Of the size of the eager call's change. Atomic additions have no fixed order, so two correct
# backward passes in half precision differ slightly.
TOLERANCE = 0.02


class Recorder:
    """All that needs CUDA itself."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()

    def warm_up(self, work: Work) -> None:
        """Real work on the capture's stream, so that lazy state exists before the capture."""
        self.stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self.stream):
                work()
        finally:
            torch.cuda.current_stream().wait_stream(self.stream)

    def capture(self, work: Work) -> Work:
        """Record `work` without running it, and return what replays it.

        After a failed capture, torch leaves its stream current and the allocator drawing on the
        graph's pool. Up to 2.11 the generator also refuses all eager use. All three are undone.
        """
        gc.collect()  # an old graph that is freed during a capture would spoil it
        index = torch.cuda.current_device()
        generator = torch.cuda.default_generators[index]
        graph, pool = torch.cuda.CUDAGraph(), torch.cuda.graph_pool_handle()
        untouched, stream = generator.clone_state(), torch.cuda.current_stream()
        try:
            with torch.cuda.graph(graph, pool=pool, stream=self.stream):
                work()
        except Exception:
            torch.cuda.set_stream(stream)
            generator.graphsafe_set_state(untouched)
            with suppress(RuntimeError):  # the capture got far enough to do this itself
                torch._C._cuda_endAllocateToPool(index, pool)
            raise
        return graph.replay


def _distance(tensors: list[Tensor], copies: list[Tensor]) -> float:
    pairs = zip(tensors, copies, strict=True)
    return math.hypot(*(float((a - b.to(a.device)).float().norm()) for a, b in pairs))


class Graphed:
    """Work on fixed tensors: run eagerly three times, captured, checked once, then replayed.

    The check has other inputs than the capture had, so it finds a value frozen into the graph.
    Whatever goes wrong, each call has the eager call's effect, once, and `give_up` is told why.
    """

    def __init__(
        self,
        work: Work,
        written: Callable[[], Tensors],
        device: Device,
        give_up: Callable[[str], None],
    ) -> None:
        """`written` lists every tensor that `work` changes."""
        self.work, self.written, self.device, self.give_up = work, written, device, give_up
        self.recorder = Recorder()
        self.calls = 0
        self.replay: Work | None = None
        self.checked = False

    def __call__(self) -> None:
        self.calls += 1
        if self.calls <= WARM_UP_CALLS:
            self.recorder.warm_up(self.work)
            if self.calls == WARM_UP_CALLS:
                self._capture()
        elif self.replay is None:
            self.work()
        elif self.checked:
            self.replay()
        else:
            self._check()

    def _stop(self, reason: str) -> None:
        self.replay = None
        self.give_up(reason)

    def _capture(self) -> None:
        try:
            self.replay = self.recorder.capture(self.work)
        except Exception as error:
            self._stop(f"the capture failed ({first_line(error.__context__ or error)})")

    def _check(self) -> None:
        """One copy of the tensors is kept, on the CPU: the GPU may have no room for it."""
        tensors = {name: [t.detach() for t in group] for name, group in self.written().items()}
        copies = {name: [t.to("cpu", copy=True) for t in group] for name, group in tensors.items()}
        random = self.device.random_state()

        def swap() -> None:
            nonlocal random
            for name, group in tensors.items():
                for at, tensor in enumerate(group):
                    held, copies[name][at] = copies[name][at], tensor.to("cpu", copy=True)
                    tensor.copy_(held)
            held_random, random = random, self.device.random_state()
            self.device.set_random_state(held_random)

        def distances() -> dict[str, float]:
            return {name: _distance(tensors[name], copies[name]) for name in tensors}

        if fault := _attempt(self.work):  # the graph may leave no memory for more activations
            swap()
            self._stop(f"the eager step to check it against failed ({fault})")
            self.work()
            return
        changes = distances()
        if not all(map(math.isfinite, changes.values())):
            return  # an fp16 overflow shows nothing, so the next call is checked instead
        swap()  # back to the state before the call; the copies are now the eager result
        if fault := _attempt(cast(Work, self.replay)):
            reason = f"the replay failed ({fault})"
        elif wrong := [n for n, gap in distances().items() if not gap <= TOLERANCE * changes[n]]:
            reason = f"a replayed step differs from the eager one in its {wrong[0]}"
        else:
            self.checked = True
            return
        swap()
        self._stop(reason)


def _attempt(work: Work) -> str | None:
    """The error's text and not the error, whose traceback would keep GPU memory in use."""
    try:
        work()
    except RuntimeError as error:
        return first_line(error)
    return None
