"""Training through graphs, as far as a CPU can show it: see `tests/tape.py`."""

import contextlib
from unittest import mock

import pytest
import torch

from foldwise.nn import graphs, step
from tests import tape
from tests.test_transformer import fitted
from tests.tiny import moods, tiny_encoder


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("bert"))


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    """Train eagerly and with graphs, require the same bytes, and return notices and replays."""

    def both(encoder, recorder=tape.Recorder, kind="binary", **keys):
        rows, keys = moods(48, kind), {"packing": "always", "precision": "fp32", **keys}
        eager = fitted(rows, encoder, tmp_path, epochs=3, **keys)
        start, replay, replays = step.Step.__init__, tape.Tape.replay, []

        def with_graphs(self, *args):
            start(self, *args)
            self.graphs = True
            self._start_over()

        monkeypatch.setattr(step.Step, "__init__", with_graphs)
        monkeypatch.setattr(graphs, "Recorder", recorder)
        monkeypatch.setattr(tape.Tape, "replay", lambda self: replays.append(replay(self)))
        graphed = fitted(rows, encoder, tmp_path, epochs=3, **keys)
        assert graphed.predict(rows).tobytes() == eager.predict(rows).tobytes()
        assert graphed.notes == eager.notes
        lines = capsys.readouterr().out.splitlines()
        return [line for line in lines if "without CUDA graphs" in line], len(replays)

    return both


@pytest.mark.parametrize(
    ("encoder", "kind", "keys"),
    [
        ("bert", "binary", {"precision": "fp16"}),
        ("roberta", "spans", {"crf": True}),
        ("modernbert", "multiclass", {}),
    ],
)
def test_a_step_can_be_captured_and_its_replays_train_as_eager_steps_do(
    encoder, kind, keys, compare, tmp_path
):
    notices, replays = compare(tiny_encoder(tmp_path, encoder), kind=kind, **keys)
    assert notices == [] and replays >= 12  # two graphs, from the fourth of nine steps on


def test_a_rate_that_is_frozen_into_the_graph_is_found(bert, compare, monkeypatch):
    apply = step.Step._apply

    def with_frozen_rate(self):
        for group in self.optimizer.param_groups:
            group["lr"].fill_(group["lr"].numpy().item())
        apply(self)

    monkeypatch.setattr(step.Step, "_apply", with_frozen_rate)
    (notice,), _ = compare(bert)
    assert notice.endswith("a replayed step differs from the eager one in its weights")


@pytest.mark.parametrize("graph", ["<lambda>", "_apply"])  # the backward pass, and the update
@pytest.mark.parametrize("fault", ["capture", "replay", "nothing", "twice"])
def test_a_faulty_graph_is_dropped_without_a_trace(graph, fault, bert, compare):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no luck\nCompile with `TORCH_USE_CUDA_DSA`")

    class Faulty(tape.Recorder):
        def capture(self, work):
            if work.__name__ != graph:
                return super().capture(work)
            if fault == "capture":  # half way through
                with (
                    mock.patch("torch.Tensor.backward", fail),
                    mock.patch("torch.optim.AdamW.step", fail),
                ):
                    super().capture(work)
            replay = super().capture(work)
            return {
                "replay": lambda: (replay(), fail()),
                "nothing": lambda: None,
                "twice": lambda: (replay(), replay()),
            }[fault]

    (notice,), _ = compare(bert, Faulty, precision="fp16")
    failed = f"the {fault} failed (RuntimeError: CUDA error: no luck)"
    assert (failed if fault in ("capture", "replay") else "differs") in notice


def accumulator(monkeypatch, work):
    monkeypatch.setattr(graphs, "Recorder", tape.Recorder)
    total, reasons = torch.zeros(()), []
    device = step.Device("cpu", "fp32")
    graphed = graphs.Graphed(lambda: work(total), lambda: {"sum": [total]}, device, reasons.append)
    for _ in range(graphs.WARM_UP_CALLS):
        graphed()
    return graphed, total, reasons


def test_a_step_that_overflows_puts_the_check_off(monkeypatch):
    value = torch.ones(())
    graphed, total, reasons = accumulator(monkeypatch, lambda total: total.add_(value))
    value.fill_(torch.inf)
    graphed()
    assert not graphed.checked
    total.zero_()
    value.fill_(2)
    graphed()
    assert graphed.checked and total == 2 and reasons == []


def test_no_memory_for_the_check_costs_only_the_graph(monkeypatch):
    def work(total):
        total.add_(1)
        if cramped and graphed.replay:
            raise torch.OutOfMemoryError("full")

    cramped = False
    graphed, total, reasons = accumulator(monkeypatch, work)
    cramped = True
    graphed()
    assert total == 4 and "OutOfMemoryError" in reasons[0]


def test_a_failed_capture_gives_back_the_stream_generator_and_allocator(monkeypatch):
    cuda, end_pool = mock.MagicMock(), mock.Mock()
    cuda.graph.return_value = contextlib.nullcontext()
    monkeypatch.setattr(graphs, "torch", mock.Mock(cuda=cuda, _C=end_pool))
    with pytest.raises(ZeroDivisionError):
        graphs.Recorder().capture(lambda: 1 / 0)
    generator = cuda.default_generators[0]
    generator.graphsafe_set_state.assert_called_once_with(generator.clone_state())
    cuda.set_stream.assert_called_once_with(cuda.current_stream())
    end_pool._cuda_endAllocateToPool.assert_called_once()
