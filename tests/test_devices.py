"""Half precision, checkpoints and the choice of device, with a GPU's part played on the CPU."""

import os
from unittest import mock

import numpy as np
import pytest
import torch

from foldwise.core import deadline
from foldwise.nn import checkpoint, device
from foldwise.nn.encoder import Encoder
from foldwise.nn.rnn import BiRNN
from tests.test_transformer import fitted, untrained
from tests.tiny import moods, tiny_encoder


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("bert"))


def overflow(monkeypatch, where):
    """Under autocast, the logits of the examples that `where(batch)` marks become infinite."""
    forward = Encoder.forward

    def overflowing(self, batch):
        logits = forward(self, batch)
        if not torch.is_autocast_enabled("cpu"):
            return logits
        marked = torch.as_tensor(where(batch)).view(-1, *[1] * (logits.ndim - 1))
        return logits * torch.where(marked, torch.inf, 1)

    monkeypatch.setattr(Encoder, "forward", overflowing)


def test_one_skipped_step_does_not_end_training(bert, tmp_path, monkeypatch):
    calls = iter(range(1000))
    overflow(monkeypatch, lambda batch: next(calls) == 5)
    rows = moods(160)
    model = fitted(rows, bert, tmp_path, precision="fp16")
    assert "fp16" in model.notes["device"]
    assert [point["step"] for point in model.notes["history"]] == [*range(1, 6), *range(7, 41)]
    assert ((model.predict(rows) > 0.5) == rows.y).mean() > 0.95


def test_training_that_keeps_overflowing_goes_on_in_fp32_also_once_resumed(
    bert, tmp_path, monkeypatch, capsys
):
    overflow(monkeypatch, lambda batch: True)
    rows = moods(160)
    whole = fitted(rows, bert, tmp_path / "whole", precision="fp16")
    assert capsys.readouterr().out.count("going on in fp32") == 1
    assert ((whole.predict(rows) > 0.5) == rows.y).mean() > 0.95
    with (
        mock.patch.object(deadline, "passed", side_effect=[False] * 9 + [True]),
        pytest.raises(deadline.OutOfTime, match="step 10 of 40"),
    ):
        fitted(rows, bert, tmp_path, precision="fp16")
    resumed = fitted(rows, bert, tmp_path, precision="fp16")
    assert "checkpoint at step 10" in capsys.readouterr().out
    assert resumed.predict(rows).tobytes() == whole.predict(rows).tobytes()
    assert resumed.notes == whole.notes


@pytest.mark.parametrize("kind", ["binary", "spans"])
def test_rows_that_overflow_are_predicted_in_fp32_and_no_others(kind, bert, monkeypatch):
    rows = moods(20, kind)
    half, full = (untrained(rows, bert, precision=p, packing="never") for p in ("fp16", "fp32"))
    full.learner.load_state_dict(half.learner.state_dict())
    long = np.repeat(half.encode(rows).lengths > 7, rows.sizes)[:, None]
    assert 0 < long.mean() < 1 and not np.array_equal(half.predict(rows), full.predict(rows))
    expected = np.where(long, full.predict(rows), half.predict(rows))
    overflow(monkeypatch, lambda batch: batch["mask"].sum(1) > 7)
    np.testing.assert_array_equal(half.predict(rows), expected)


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_recurrent_layers_turn_off_the_autocast_of_whichever_device_they_are_on(cell, monkeypatch):
    autocast, seen = mock.MagicMock(), set()
    monkeypatch.setattr(torch, "autocast", autocast)
    rnn = BiRNN(cell, 4, 4).to("meta")
    for layer in rnn.directions:
        layer.register_forward_pre_hook(
            lambda _, args: seen.add((args[0].dtype, autocast.return_value.__exit__.called))
        )
    rnn(torch.zeros(2, 3, 4, device="meta", dtype=torch.bfloat16), torch.full((2,), 3).to("meta"))
    autocast.assert_called_once_with("meta", enabled=False)
    assert seen == {(torch.float32, False)}


def test_a_checkpoint_keeps_the_gpus_random_state(bert, tmp_path, monkeypatch):
    model = untrained(moods(8), bert)
    stepper = model.new_step(None)
    generator = torch.Generator().manual_seed(5)
    monkeypatch.setattr(device.Device, "gpu", True)
    monkeypatch.setattr(torch.cuda, "get_rng_state", generator.get_state)
    monkeypatch.setattr(torch.cuda, "set_rng_state", generator.set_state)
    checkpoint.save(tmp_path / "saved", stepper, checkpoint.State())
    draws = torch.rand(4, generator=generator)
    checkpoint.restore(tmp_path / "saved", stepper)
    assert torch.equal(torch.rand(4, generator=generator), draws)


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """An NVIDIA driver that lists a GPU, which torch does not see."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho Tesla P100\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.mark.parametrize(("built", "cause"), [(False, "without CUDA"), (True, "newer driver")])
def test_a_gpu_that_torch_does_not_see_is_named(built, cause, driver, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    assert "GPU (Tesla P100), but torch" in device.description() and cause in device.description()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert device.description() == "CPU"


def test_a_gpu_that_torch_has_no_kernels_for_is_not_used(driver, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    error = RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=error))
    assert device.Device.choose("auto").kind == "cpu"
    assert "no kernel image is available. Install" in device.description()
