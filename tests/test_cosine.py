from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from foldwise.core.dataset import Dataset
from foldwise.models import cosine
from foldwise.models.cosine import Cosine
from foldwise.nn.embedded import embedded_by
from tests.tiny import SAMPLES, moods, tiny_encoder, with_second_text
from tests.workspaces import add, foldwise, repro, result


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("bert"))


def pairs(kind):
    """Where the label is 1, the second text repeats the first."""
    rows = moods(60, kind)
    texts = rows.text
    second = texts.where(texts.str.contains("good"), "x 9 ?")
    return with_second_text(rows, second)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "regression"])
def test_like_texts_are_told_from_unlike_once_saved_and_in_any_batch(
    kind, bert, tmp_path, monkeypatch
):
    rows = pairs(kind)
    model = cosine.CosineModel(rows.task, Cosine(encoder=bert), 0)
    model.fit(rows, tmp_path)
    model.save(tmp_path)
    loaded = cosine.CosineModel(rows.task, Cosine(encoder="gone"), 0)
    loaded.load(tmp_path)
    predictions, scale = loaded.predict(rows.unlabelled()), 1e3 if kind == "regression" else 1
    assert np.abs(predictions - rows.y).mean() / scale < 0.2
    monkeypatch.setattr(cosine, "CHUNK", 7)
    embedded_by.cache_clear()
    np.testing.assert_allclose(loaded.predict(rows), predictions, atol=1e-4 * scale)


def test_the_cosine_is_that_of_the_mean_states(bert, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    rows = pairs("binary")
    model = cosine.CosineModel(rows.task, Cosine(encoder=bert), 0)
    model.fit(rows, tmp_path)
    tokenizer, network = AutoTokenizer.from_pretrained(bert), AutoModel.from_pretrained(bert)
    texts = ["a good day", "not very bad , was the day"]
    states = [network(tokenizer(t, return_tensors="pt").input_ids)[0].mean(1) for t in texts]
    ours = model._cosines(Dataset(rows.task, pd.DataFrame([texts], columns=rows.text_columns)))
    assert ours.item() == pytest.approx(torch.cosine_similarity(*states).item(), abs=1e-4)


@pytest.mark.parametrize("kind", ["bert", "albert"])
def test_folds_share_vectors_and_get_the_bytes_that_they_would_alone(kind, tmp_path, monkeypatch):
    rows, settings = pairs("binary"), Cosine(encoder=tiny_encoder(tmp_path / "encoder", kind))
    read, predict = [], cosine._Embedder.predict
    monkeypatch.setattr(
        cosine._Embedder,
        "predict",
        lambda self, some: read.extend(some.text) or predict(self, some),
    )

    def fold(number, settings=settings):
        model, loaded = (cosine.CosineModel(rows.task, settings, 0) for _ in range(2))
        model.fit(rows.take(rows.trained_in(number)), tmp_path)
        model.save(tmp_path)
        loaded.load(tmp_path)
        return loaded.predict(rows).tobytes()

    embedded_by.cache_clear()
    alone, count = fold(1), len(read)
    embedded_by.cache_clear()
    read.clear()
    fold(0)
    assert fold(1) == alone
    assert len(read) == len(set(read)) if kind == "bert" else len(read) < 2 * count
    read.clear()
    fold(1, replace(settings, max_length=16))
    assert len(read) == count


def test_predict_repeats_a_submission_that_stacks_on_it(bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = {
        "close": {"model": "cosine", "encoder": bert},
        "gbm": {"model": "gbm", "inputs": ["close"], "trees": 5},
    }
    add(SAMPLES / "toy-stance", "s", runs=runs)
    repro("s")
    assert "input:1 own" in result("s-gbm").jobs[0]["notes"]["importance"]
    (test,) = Path("data/s").rglob("*unlabeled.csv")
    foldwise("predict", "s", test, "--output", "out.csv")
    assert Path("out.csv").read_bytes() == Path("submissions/s.csv").read_bytes()
