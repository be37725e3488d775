from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load, save

from foldwise.core.errors import FoldwiseError
from foldwise.models.neural import WEIGHTS
from foldwise.models.transformer import Transformer, TransformerModel
from foldwise.nn import checkpoint, step, unpadded
from foldwise.nn.packing import Packing
from foldwise.nn.subwords import Subwords
from foldwise.nn.windows import window_ranges
from foldwise.tasks import task_named
from foldwise.text.alignment import character_values, token_means
from tests.tiny import dataset, moods, tiny_encoder, tiny_tokenizer, with_second_text


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("bert"))


def new_model(rows, encoder, **keys):
    keys = {"learning_rate": 3e-3, "epochs": 4, "batch_size": 16, **keys}
    return TransformerModel(rows.task, Transformer(encoder=encoder, **keys), seed=0)


def fitted(rows, encoder, scratch, **keys):
    model = new_model(rows, encoder, **keys)
    model.fit(rows, scratch)
    return model


def untrained(rows, encoder, **keys):
    model = new_model(rows, encoder, **keys)
    model.assemble(model.new_network(rows))
    model.learner.eval()
    return model


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "regression", "spans"])
def test_learns_each_task_and_predicts_the_same_once_saved(kind, bert, tmp_path):
    rows, fresh = moods(160, kind), moods(30, kind, seed=1)
    model = fitted(rows, bert, tmp_path, epochs=8)
    model.save(tmp_path)
    loaded = new_model(rows, "gone")
    loaded.load(tmp_path)
    predictions, scale = loaded.predict(fresh.unlabelled()), 1e3 if kind == "regression" else 1
    assert np.abs(predictions - fresh.y).mean() / scale < 0.2  # 0.5 without learning
    np.testing.assert_allclose(predictions, model.predict(fresh), atol=0.02 * scale)
    alone = loaded.predict(fresh.take(np.array([7])))
    np.testing.assert_allclose(alone, predictions[fresh.units(np.array([7]))], atol=1e-4 * scale)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("binary", {"head": "cnn", "packing": "always"}),
        ("binary", {"head": "hidden", "pooling": "max", "choose_epoch": 0.2}),
        ("binary", {"undersample": 0.5, "epochs": 6, "layer_decay": 0.8}),
        ("binary", {"precision": "fp16", "packing": "always"}),
        ("multiclass", {"conditional_label": "c", "conditional_weight": 0.5}),
        ("spans", {"crf": True, "packing": "always"}),
        ("spans", {"average": 0.3}),
    ],
)
def test_learns_with_each_option(kind, keys, bert, tmp_path):
    fresh = moods(30, kind, seed=1)
    predictions = fitted(moods(160, kind), bert, tmp_path, **keys).predict(fresh)
    assert ((predictions > 0.5) == fresh.y).mean() > 0.95


@pytest.mark.parametrize(
    "encoder", ["bert", "roberta", "albert", "distilbert", "electra", "modernbert"]
)
@pytest.mark.parametrize("kind", ["binary", "spans"])
def test_packed_unpadded_and_padded_outputs_agree(encoder, kind, tmp_path):
    rows = moods(12, kind)
    rows = replace(rows, frame=rows.frame.assign(**{"side:mood": "very good"}))
    folder = tiny_encoder(tmp_path, encoder)
    model, plain = (untrained(rows, folder, packing=p, precision="fp32") for p in ("auto", "never"))
    plain.learner.load_state_dict(model.learner.state_dict())
    learner, examples, index = plain.learner, model.encode(rows), np.arange(12)
    (packed,) = Packing.fitting(examples.lengths, [index]).passes(examples, index)
    padded = examples.batch(index)
    assert len(packed["ids"]) < 12
    mask = padded["mask"] if kind == "spans" else slice(None)
    outputs = [learner(learner.tensors(batch))[mask] for batch in (packed, padded)]
    torch.testing.assert_close(*outputs, atol=2e-6, rtol=1e-5)
    line = model.learner(learner.tensors(padded))[mask]
    torch.testing.assert_close(line, outputs[1], atol=2e-6, rtol=1e-5)
    assert model.encoder.unpadded == (encoder != "modernbert")


def test_buffered_dropout_draws_a_new_mask_each_time_and_keeps_the_mean():
    first, second = (unpadded.dropout(torch.ones(300, 1000), 0.1) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.002)
    assert first.mean() == pytest.approx(1, abs=0.005)
    short, long = (unpadded._buffer(0.1, size, torch.float32) for size in (2**21, 2**22))
    assert torch.equal(short, long[: 2**21])


@pytest.mark.parametrize("encoder", ["bert", "distilbert"])
def test_frozen_layers_stay_and_cut_layers_are_gone(encoder, tmp_path):
    rows, folder = moods(32), tiny_encoder(tmp_path / "encoder", encoder)
    before = untrained(rows, folder).encoder.body.state_dict()
    after = fitted(rows, folder, tmp_path, frozen_layers=1, epochs=1).encoder.body.state_dict()
    moved = " ".join(name for name in before if not torch.equal(before[name], after[name]))
    assert ".1." in moved and ".0." not in moved and "embeddings" not in moved
    short = fitted(rows, folder, tmp_path, layers=1, epochs=1)
    short.save(tmp_path)
    loaded = new_model(rows, folder, layers=1)
    loaded.load(tmp_path)
    assert set(loaded.encoder.body.state_dict()) == {name for name in before if ".1." not in name}


def test_averaged_weights_are_the_mean_of_the_last_steps(bert, tmp_path, monkeypatch):
    seen, take_step = [], step.Step.__call__

    def watched(self, *batch):
        take_step(self, *batch)
        seen.append(self.learner.network.head[0].weight.detach().clone())

    monkeypatch.setattr(step.Step, "__call__", watched)
    model = fitted(moods(64), bert, tmp_path, epochs=2, average=0.5)
    torch.testing.assert_close(model.encoder.head[0].weight, torch.stack(seen[3:]).mean(0))


def test_spans_are_tagged_in_the_first_of_two_texts(bert, tmp_path):
    def asked(rows):
        return with_second_text(rows, ["was the day very bad ?"] * len(rows))

    fresh = asked(moods(30, "spans", seed=1))
    predictions = fitted(asked(moods(160, "spans")), bert, tmp_path, epochs=8).predict(fresh)
    assert ((predictions > 0.5) == fresh.y).mean() > 0.99


def test_packed_shapes_never_change_and_hold_every_example(bert):
    rows = moods(200)
    examples = untrained(rows, bert).encode(rows)
    batches = np.split(np.arange(200), range(32, 200, 32))
    packing = replace(Packing.fitting(examples.lengths, batches), sequences=1)
    passes = [arrays for batch in batches for arrays in packing.passes(examples, batch)]
    assert len({tuple((k, v.shape) for k, v in sorted(p.items())) for p in passes}) == 1
    assert sum(p["real"].sum() for p in passes) == 200
    assert sum((p["owner"] > 0).sum() for p in passes) == examples.lengths.sum()


def test_xlnet_trains_padded_and_refuses_to_pack(tmp_path):
    rows, encoder = moods(160), tiny_encoder(tmp_path, "xlnet")
    predictions = fitted(rows, encoder, tmp_path, pooling="cls").predict(rows)
    assert ((predictions > 0.5) == rows.y).mean() > 0.95
    with pytest.raises(FoldwiseError, match="cannot be packed"):
        fitted(rows, encoder, tmp_path, packing="always")


@pytest.mark.parametrize("packing", ["never", "always"])
def test_out_of_memory_splits_the_batch_and_keeps_the_step(packing, bert, tmp_path, monkeypatch):
    rows = moods(64)
    keys = {"packing": packing, "dropout": 0, "encoder_dropout": False, "batch_size": 32}
    whole = fitted(rows, bert, tmp_path, **keys).predict(rows)
    forward, refused = step.Learner.forward, []

    def cramped(self, batch):
        if self.training and batch["ids"].numel() > 130:
            refused.append(1)
            raise torch.OutOfMemoryError
        return forward(self, batch)

    monkeypatch.setattr(step.Learner, "forward", cramped)
    np.testing.assert_allclose(fitted(rows, bert, tmp_path, **keys).predict(rows), whole, atol=1e-3)
    assert refused


@pytest.mark.parametrize("keys", [{"choose_epoch": 0.2}, {"average": 0.8}])
def test_resumed_training_ends_on_the_same_bytes(keys, bert, tmp_path, monkeypatch):
    rows, keys = moods(64), keys | {"checkpoint_seconds": 0}
    whole = fitted(rows, bert, tmp_path / "whole", **keys)
    save = checkpoint.save

    def save_and_stop(path, stepper, state):
        save(path, stepper, state)
        if state.steps == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        fitted(rows, bert, tmp_path, **keys)
    monkeypatch.undo()
    resumed = fitted(rows, bert, tmp_path, **keys)
    assert resumed.predict(rows).tobytes() == whole.predict(rows).tobytes()
    assert resumed.notes == whole.notes


def test_a_checkpoint_from_another_kind_of_device_is_passed_over(bert, tmp_path):
    rows, keys = moods(32), {"epochs": 1, "precision": "fp16"}
    fitted(rows, bert, tmp_path, epochs=1, checkpoint_seconds=0)
    after, afresh = (fitted(rows, bert, path, **keys) for path in (tmp_path, tmp_path / "new"))
    assert after.predict(rows).tobytes() == afresh.predict(rows).tobytes()


@pytest.mark.parametrize(
    ("trained_with", "loaded_with", "precision"),
    [(True, True, "bf16"), (True, False, "fp32"), (False, True, "fp32")],
)
def test_a_cpu_predicts_in_bf16_only_if_it_can_and_the_model_was_trained_so(
    trained_with, loaded_with, precision, bert, tmp_path, monkeypatch
):
    rows = moods(32)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: trained_with)
    model = fitted(rows, bert, tmp_path, epochs=1)
    assert ("bf16" in model.notes["device"]) == trained_with
    model.save(tmp_path)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: loaded_with)
    loaded = new_model(rows, "gone")
    loaded.load(tmp_path)
    assert loaded.learner.device.precision == precision
    np.testing.assert_allclose(loaded.predict(rows), model.predict(rows), atol=0.02)


def test_weights_that_name_no_precision_score_as_before(bert, tmp_path):
    rows = moods(32)
    fitted(rows, bert, tmp_path, epochs=1, precision="fp32").save(tmp_path)
    before, after = new_model(rows, "gone", precision="fp32"), new_model(rows, "gone")
    before.load(tmp_path)
    (tmp_path / WEIGHTS).write_bytes(save(load((tmp_path / WEIGHTS).read_bytes())))
    after.load(tmp_path)
    assert after.predict(rows).tobytes() == before.predict(rows).tobytes()


def test_divergence_is_an_error(bert, tmp_path):
    with pytest.raises(FoldwiseError, match=r"diverged.*lower `learning_rate`"):
        fitted(moods(64), bert, tmp_path, learning_rate=1e30)


def test_a_missing_encoder_is_named(tmp_path):
    with pytest.raises(FoldwiseError, match="cannot load `encoder: "):
        fitted(moods(8), str(tmp_path), tmp_path)


def read_back(model, rows):
    examples = model.encode(rows)
    return [model.tokenizer.decode(ids) for ids in np.split(examples.ids, examples.starts[1:-1])]


def test_long_texts_are_read_as_asked(bert):
    text = "good " * 20 + "bad " * 20
    rows = dataset(task_named("binary")("f1", ("0", "1")), [[text]])
    seen = {
        how: " ".join(read_back(untrained(rows, bert, max_length=18, long_text=how), rows))
        for how in ("head", "head-tail", "windows")
    }
    counts = {how: (text.count("good"), text.count("bad")) for how, text in seen.items()}
    assert counts == {"head": (16, 0), "head-tail": (12, 4), "windows": (23, 22)}


def test_best_sentences_follow_the_first_text(bert):
    body = "The day was the day and the day.\n" * 2 + "Very good.\nVery bad.\n"
    task = task_named("binary")("f1", ("0", "1"), fields=("a", "b"))
    rows = dataset(task, [["very good", "very bad"], [body, body]])
    good, bad = read_back(untrained(rows, bert, max_length=17, long_text="best-sentences"), rows)
    assert (good.count("good"), good.count("bad"), bad.count("bad")) == (2, 0, 2)


def test_special_tokens_in_a_text_are_only_text():
    (ids,) = Subwords(tiny_tokenizer("roberta")).split(pd.Series(["a [SEP] [PAD]"])).ids
    assert min(ids) > 3


def test_empty_texts_get_predictions(bert):
    rows = dataset(task_named("spans")("span-f1"), [["", " \n", "good", "\ufeff"]])
    predictions = untrained(rows, bert, crf=True).predict(rows)[:, 0]
    assert (predictions > 0).tolist() == [False] * 2 + [True] * 4 + [False]


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 2000), st.integers(2, 200), st.floats(0, 0.5))
def test_windows_cover_every_token(tokens, room, overlap):
    windows = window_ranges(tokens, room, overlap)
    assert max(map(len, windows)) <= room
    assert np.unique(np.concatenate(windows)).tolist() == list(range(tokens))


WORDS = st.sampled_from(
    ["good", "naïve", "e\u0301te", "x\U0001f600y", "\U0001d400b", "日本", "a\ufeffb"]
)
GAPS = st.sampled_from([" ", "\r\n", " \ufeff ", "\n\n", " \u0301 "])
SUBWORDS = {kind: Subwords(tiny_tokenizer(kind)) for kind in ("bert", "roberta", "modernbert")}


@pytest.mark.parametrize("kind", SUBWORDS)
@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(GAPS, WORDS), min_size=1, max_size=9), st.data())
def test_a_span_goes_to_tokens_and_back_exactly(kind, pieces, data):
    parts = [part for piece in pieces for part in piece]
    first = data.draw(st.integers(0, len(pieces) - 1))
    last = data.draw(st.integers(first, len(pieces) - 1))
    text = "".join(parts)
    marks = np.zeros(len(text), np.float32)
    marks[len("".join(parts[: 2 * first + 1])) : len("".join(parts[: 2 * last + 2]))] = 1
    (spans,) = SUBWORDS[kind].split(pd.Series([text]), with_spans=True).spans
    spans = spans[spans[:, 1] > spans[:, 0]]
    tokens = token_means(marks[:, None], *spans.T)
    back = character_values(tokens, *spans.T, np.array([0, len(text)]))
    assert back[:, 0].tolist() == marks.tolist()
