"""The encoder's fast path on a CPU, held to Hugging Face's own layers and PyTorch's own AdamW."""

import json

import numpy as np
import pytest
import torch

from foldwise.models.transformer import FUSED
from foldwise.nn import attention, fused_step, quantised
from tests.test_transformer import fitted, new_model, untrained
from tests.tiny import moods, tiny_encoder

STILL = {"dropout": 0, "encoder_dropout": False, "precision": "fp32"}


@pytest.fixture(autouse=True)
def cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("bert"))


def uneven(count, kind="binary"):
    """Rows of 4 to about 80 tokens."""
    rows = moods(count, kind)
    if kind != "spans":
        rows.frame[rows.text_columns[0]] += [" the day" * (n % 7) ** 2 for n in range(count)]
    return rows


@pytest.mark.parametrize(
    ("encoder", "kind", "keys"),
    [
        ("bert", "binary", {"clip": 0.01, "layer_decay": 0.5}),
        ("bert", "binary", {"pooling": "cls", "frozen_layers": 1}),
        ("roberta", "spans", {}),
        ("distilbert", "multiclass", {"pooling": "cls"}),
        ("electra", "binary", {"head": "cnn", "pooling": "cls"}),
    ],
)
def test_steps_equal_the_plain_ones(encoder, kind, keys, tmp_path, monkeypatch):
    """Every batch holds every row, so no word embedding sits out a step."""
    monkeypatch.setattr(attention, "SCORES", 1000)
    monkeypatch.setattr(fused_step, "PASS_TOKENS", 200)
    rows, folder = uneven(14, kind), tiny_encoder(tmp_path, encoder)
    keys = keys | STILL | {"epochs": 3, "weight_decay": 0}
    fast, plain = (fitted(rows, folder, tmp_path, packing=p, **keys) for p in ("auto", "never"))
    assert fast.encoder.fused and not plain.encoder.fused
    np.testing.assert_allclose(fast.predict(rows), plain.predict(rows), atol=2e-5)
    ours, theirs = (model.learner.state_dict() for model in (fast, plain))
    for name in ours:
        assert (ours[name] - theirs[name]).abs().mean() < 1e-4, name  # a step is 3e-3


def test_only_the_words_in_a_batch_are_updated(bert, tmp_path):
    rows = moods(16)
    models = untrained(rows, bert), fitted(rows, bert, tmp_path, epochs=1)
    before, after = (model.encoder.body.get_input_embeddings().weight for model in models)
    moved = (before != after).any(1).nonzero()[:, 0]
    assert moved.tolist() == np.unique(models[0].encode(rows).ids).tolist()


def test_dropout_reaches_attention_and_leaves_the_gradient_right():
    flat = attention.FlatBatch(np.arange(9) < np.array([[9], [2]]), 2, torch.float32)
    qkv, direction = torch.randn(16, 24, requires_grad=True), torch.randn(16, 24)

    def attended(inputs, rate=0.5):
        torch.manual_seed(0)
        return flat.attend(inputs, rate)[:11].square().sum()

    attended(qkv).backward()
    slope = (attended(qkv + 1e-3 * direction) - attended(qkv - 1e-3 * direction)) / 2e-3
    assert (qkv.grad * direction).sum().item() == pytest.approx(slope.item(), rel=0.01, abs=0.1)
    assert attended(qkv) != attended(qkv, 0) and not qkv.grad[11:].any()


@pytest.mark.parametrize("precision", ["bf16", "int8"])
@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_low_precision_is_near_fp32_and_the_same_in_any_batch(precision, pooling, bert, tmp_path):
    rows = uneven(40)
    fitted(rows, bert, tmp_path, pooling=pooling, precision=precision).save(tmp_path)
    low, full = (new_model(rows, "gone", pooling=pooling, precision=p) for p in (precision, "fp32"))
    low.load(tmp_path)
    full.load(tmp_path)
    together = low.predict(rows)
    assert 0 < np.abs(together - full.predict(rows)).max() < 0.02 or not quantised.available()
    alone = np.concatenate([low.predict(rows.take(np.array([n]))) for n in range(len(rows))])
    np.testing.assert_allclose(alone, together, atol=1e-6)


def test_int8_trains_as_auto_and_predicts_so_on_a_cpu_without_vnni(bert, tmp_path, monkeypatch):
    rows = moods(48)
    auto, int8 = (
        fitted(rows, bert, tmp_path, precision=p, choose_epoch=0.2) for p in ("auto", "int8")
    )
    assert auto.notes == int8.notes
    assert (auto.predict(rows) != int8.predict(rows)).any() == quantised.available()
    monkeypatch.setattr(quantised, "available", lambda: False)
    int8.calibrate(rows)
    assert auto.predict(rows).tobytes() == int8.predict(rows).tobytes()


@pytest.mark.skipif(not quantised.available(), reason="needs AVX-512 VNNI")
@torch.no_grad()
def test_8_bit_products_bear_outliers_and_clip_what_is_out_of_range():
    torch.manual_seed(0)
    up, down, inputs = torch.nn.Linear(64, 96), torch.nn.Linear(96, 64), torch.randn(200, 64)
    inputs[:, 3] = 40 + 10 * inputs[:, 3]
    up.weight[:, 3] /= 40
    up.weight[5] *= 30
    down.weight[:, 5] /= 10
    hidden = torch.nn.functional.gelu(up(inputs))
    ranges = [torch.stack(values.aminmax(dim=0)) for values in (inputs, hidden)]
    error = quantised.feed_forward(up, down, *ranges)(inputs) - down(hidden)
    assert error.norm() < 0.06 * down(hidden).norm()
    product = quantised.linear([up], ranges[0], torch.float32)
    assert torch.equal(product(1e3 * inputs.sign()), product(1e9 * inputs.sign()))


def test_without_onednn_the_plain_products_predict_the_same(bert, monkeypatch):
    rows = uneven(8)
    model = untrained(rows, bert, precision="fp32")
    prepacked = model.predict(rows)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    np.testing.assert_allclose(model.predict(rows), prepacked, atol=1e-6)


def test_a_model_that_was_stored_without_fused_layers_predicts_without_them(bert, tmp_path):
    rows = moods(8)
    untrained(rows, bert).save(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    del config[FUSED]
    (tmp_path / "config.json").write_text(json.dumps(config))
    model = new_model(rows, "gone")
    model.load(tmp_path)
    assert model.encoder.unpadded and not model.encoder.fused
