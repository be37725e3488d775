"""What particular encoders and gates need of a transformer run."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise.config.run import Run
from foldwise.jobs.fold_model import FoldModel
from foldwise.metrics.builtin import METRICS
from foldwise.metrics.definition import metric
from foldwise.models.transformer import EXACT_TOKENS, Transformer
from foldwise.nn import encoders
from foldwise.nn.subwords import Subwords, ensure_frame
from foldwise.tasks import task_named
from foldwise.text.alignment import token_means
from tests.test_transformer import fitted, new_model, read_back, untrained
from tests.tiny import dataset, moods, tiny_deberta_v3, tiny_encoder, tiny_tokenizer


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {
        "deberta-v3": tiny_deberta_v3(tmp_path_factory.mktemp("deberta")),
        "modernbert": tiny_encoder(tmp_path_factory.mktemp("modernbert"), "modernbert"),
    }


@pytest.mark.parametrize("kind", ["binary", "spans"])
@pytest.mark.parametrize(("name", "packing"), [("deberta-v3", "auto"), ("modernbert", "always")])
def test_trains_saves_loads_and_predicts(name, packing, kind, folders, tmp_path):
    rows, fresh = moods(160, kind), moods(30, kind, seed=1)
    fitted(rows, folders[name], tmp_path, packing=packing, precision="fp32").save(tmp_path)
    loaded = new_model(rows, "gone")
    loaded.load(tmp_path)
    assert ((loaded.predict(fresh.unlabelled()) > 0.5) == fresh.y).mean() > 0.99


def test_a_sentencepiece_model_is_the_whole_tokenizer(folders):
    names = {file.name for file in encoders.files(folders["deberta-v3"])}
    assert "spm.model" in names and "tokenizer.json" not in names
    rows = dataset(task_named("binary")("f1", ("0", "1")), [["very good day"]])
    (text,) = read_back(untrained(rows, folders["deberta-v3"]), rows)
    assert text.replace(" ", "") == "[CLS]verygoodday[SEP]"


@pytest.mark.parametrize("name", ["deberta-v3", "modernbert"])
def test_the_first_word_of_a_span_has_a_target_of_one(name, folders):
    rows = moods(40, "spans")
    examples = untrained(rows, folders[name]).encode(rows)
    assert set(examples.targets.tolist()) == {0, 1}
    untrimmed = Subwords(untrained(rows, folders[name]).tokenizer, trim=False)
    (spans,) = untrimmed.split(pd.Series(["the good"]), with_spans=True).spans
    assert set(token_means(np.repeat([[0.0], [1.0]], 4, axis=0), *spans.T)[:, 0].tolist()) - {0, 1}


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_offsets_that_hold_no_space_stay_as_they_are(kind):
    texts = pd.Series(["", " ", " a  good\r\n\nday\u00a0é 日本 ", "x\U0001f600 y"])
    trimmed, plain = (
        Subwords(tiny_tokenizer(kind), trim).split(texts, with_spans=True) for trim in (True, False)
    )
    assert [spans.tolist() for spans in trimmed.spans] == [spans.tolist() for spans in plain.spans]


def test_a_model_that_was_trained_on_untrimmed_offsets_predicts_on_them(folders, tmp_path):
    rows = moods(8, "spans")
    untrained(rows, folders["modernbert"]).save(tmp_path)

    def first_offsets():
        model = new_model(rows, "gone")
        model.load(tmp_path)
        return model.subwords.split(pd.Series(["a good"]), with_spans=True).spans[0][1].tolist()

    assert first_offsets() == [2, 3]
    config = json.loads((tmp_path / "config.json").read_text())
    del config[EXACT_TOKENS]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert first_offsets() == [1, 3]


def test_a_tokenizer_that_lost_its_special_tokens_gets_them_back():
    tokenizer = tiny_tokenizer("bert")
    frame = Subwords(tokenizer).template(2)
    tokenizer.backend_tokenizer.post_processor = None
    ensure_frame(tokenizer)
    assert Subwords(tokenizer).template(2) == frame


def test_a_saved_model_keeps_the_normaliser_that_it_was_trained_with(folders, tmp_path):
    from tokenizers import normalizers

    rows = moods(8)
    model = untrained(rows, folders["deberta-v3"])
    model.tokenizer.backend_tokenizer.normalizer = normalizers.Lowercase()  # another version's
    model.save(tmp_path)
    loaded = new_model(rows, "gone")
    loaded.load(tmp_path)
    upper, lower = loaded.subwords.split(pd.Series(["GOOD", "good"])).ids
    assert upper.tolist() == lower.tolist()


@metric(tasks=["multiclass"], wants="score")
def weighted(truth, predictions):
    return float((predictions @ np.array([1, 2, 3])).mean())


@pytest.mark.parametrize("name", ["fnc", "weighted", "macro-f1"])
def test_an_epoch_is_chosen_behind_a_gate(name, tmp_path, monkeypatch):
    monkeypatch.setitem(METRICS, "weighted", weighted)
    rows = moods(96, "multiclass")
    rows.y[::4] = [0, 0, 1]
    rows = replace(rows, task=task_named("multiclass")(name, ("agree", "disagree", "unrelated")))
    settings = Transformer(
        encoder=tiny_encoder(tmp_path / "bert"),
        choose_epoch=0.2,
        learning_rate=3e-3,
        batch_size=4,
        epochs=6,
    )
    run = Run(
        competition="c",
        model="transformer",
        settings=settings,
        gate=("trees",),
        gate_label="unrelated",
    )
    scores = FoldModel(run, 0, tmp_path).fit(rows, {}, tmp_path)["epoch_scores"]
    assert len(scores) == 6
    assert -0.5 < max(scores) < 0 if name == "weighted" else max(scores) == 1
