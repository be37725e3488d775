"""Hundreds and thousands of classes: sparse weights, the preset's runs and the check of memory."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import random_array

from foldwise import presets
from foldwise.cli import commands as cli
from foldwise.config.competition import Data
from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.data import memory
from foldwise.models import sparse
from foldwise.models.bayes import Bayes, BayesModel
from foldwise.models.linear import Linear, LinearModel
from foldwise.tasks import task_named
from tests.test_classic import reloaded, with_texts
from tests.tiny import dataset
from tests.workspaces import add, foldwise, repro

KINDS = ["multiclass", "multilabel"]
MODELS = [(LinearModel, Linear(strength=4, steps=12)), (BayesModel, Bayes())]


def topics(kind, classes, each, seed=0):
    """A text has two of its class's three words, among six from a Zipf vocabulary."""
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (9000, 6))
    words, random = np.array(["".join(word) for word in letters]), np.random.default_rng(seed)
    labels = np.arange(classes * each) % classes
    own = 3000 + 3 * labels[:, None] + random.random((len(labels), 3)).argsort()[:, :2]
    common = random.zipf(1.3, (len(labels), 6)) % 3000
    texts = [" ".join(random.permutation(row)) for row in words[np.hstack([own, common])]]
    task = task_named(kind)("", tuple(f"c{number}" for number in range(classes)))
    return dataset(task, [texts], np.eye(classes, dtype=np.float32)[labels])


@pytest.fixture(autouse=True)
def few_dense_rows(monkeypatch):
    monkeypatch.setattr(sparse, "SPARE_WEIGHTS", 1000)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("model", "settings"), MODELS)
def test_sparse_weights_predict_as_dense_ones_do(kind, model, settings, monkeypatch, tmp_path):
    train, test = topics(kind, 40, 4), topics(kind, 40, 2, seed=1)
    few = reloaded(model(train.task, settings, 0), train, tmp_path / "sparse")
    predictions = few.predict(test)
    monkeypatch.setattr(sparse, "DENSE_CLASSES", 40)
    assert np.array_equal(few.predict(test), predictions)  # the stored form decides
    dense = reloaded(model(train.task, settings, 0), train, tmp_path / "dense").predict(test)
    if model is BayesModel:
        np.testing.assert_allclose(predictions, dense, rtol=1e-3)
    right = [(p.argmax(axis=1) == test.y.argmax(axis=1)).mean() for p in (predictions, dense)]
    assert predictions.dtype == np.float32 and right[0] >= right[1] - 0.02 > 0.5
    odd = with_texts(test, "", test.text[1], "猫 🙂")
    alone = [few.predict(odd.take(np.array([row]))) for row in range(3)]
    assert np.array_equal(np.vstack(alone), few.predict(odd))
    assert np.array_equal(alone[1][0], predictions[1])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("model", "settings"), MODELS)
def test_six_hundred_classes_take_little_memory_and_disk(kind, model, settings, tmp_path):
    train = topics(kind, 600, 2)
    soft = replace(train, y=0.9 * train.y + np.float32(0.1 / 600))  # as a teacher's would be
    tracemalloc.start()
    fitted = reloaded(model(train.task, settings, 0), soft, tmp_path / "model")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # One dense matrix of the linear model's weights would be 80 MB.
    assert peak < 120e6 and sum(f.stat().st_size for f in tmp_path.rglob("*.*")) < 6e6
    assert (fitted.predict(train).argmax(axis=1) == train.y.argmax(axis=1)).mean() > 0.9


@pytest.mark.parametrize(("model", "settings"), MODELS)
def test_blank_texts_and_classes_that_the_fold_lacks(model, settings, tmp_path):
    rows = topics("multiclass", 40, 1)
    train = replace(with_texts(rows, "", ""), y=rows.y[:2])
    predictions = reloaded(model(rows.task, settings, 0), train, tmp_path / "model").predict(rows)
    assert np.allclose(predictions.sum(axis=1), 1) and predictions.min() > 0


def test_the_sparse_design_is_the_matrix_that_it_stands_for(monkeypatch):
    monkeypatch.setattr(sparse, "SPARE_WEIGHTS", 50)
    random = np.random.default_rng(0)
    chain = [
        random_array(shape, density=0.1, format="csr", dtype="f4", rng=random)
        for shape in [(30, 20), (20, 40)]
    ]
    design = sparse.SparseDesign([chain], np.eye(10, dtype="f4")[np.arange(30) % 10])
    weights, slopes = random.random(len(design.columns), "f4"), random.random((30, 10), "f4")
    stored = design.blocks[0].matrix(weights)
    assert stored.sparse.nnz and len(stored.dense) > 1
    margins = chain[0] @ chain[1] @ (stored.dense[stored.dense_rows] + stored.sparse.toarray())
    np.testing.assert_allclose(design.times(weights), margins, rtol=1e-5)
    assert design.transposed_times(slopes) @ weights == pytest.approx(
        (margins * slopes).sum(), 1e-4
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("classes", "side", "stacked"),
    [(32, (), True), (33, (), False), (100, ("price",), True), (101, ("price",), False)],
)
def test_quick_stacks_only_on_few_classes(kind, classes, side, stacked):
    data = Data(task=kind, text=("text",), side=side, labels=tuple(map(str, range(classes))))
    assert ("n-gbm" in presets.entries("n", "quick", data, "accuracy", 1000)[1]) == stacked


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, test = topics("multiclass", 50, 4), topics("multiclass", 50, 1, seed=1)
    Path("source").mkdir()
    labels = np.array(train.task.labels)[train.classes]
    train.frame.assign(label=labels).to_csv("source/train.csv", index_label="id")
    test.frame.set_axis(range(1000, 1050)).to_csv("source/test.csv", index_label="id")
    return "source"


def test_many_classes_from_add_to_predict(source):
    add(source, "n", "--metric", "accuracy")
    repro("n")
    foldwise("predict", "n", "source/test.csv", "--output", "out.csv")
    assert Path("out.csv").read_bytes() == Path("submissions/n.csv").read_bytes()
    assert (pd.read_csv("out.csv")["label"] == [f"c{n}" for n in range(50)]).mean() > 0.9


def test_what_cannot_fit_is_refused_with_a_size_that_can(monkeypatch):
    def rows(count):
        task = task_named("multiclass")("", tuple(map(str, range(3000))))
        return Dataset(task, pd.DataFrame(index=range(count)))

    monkeypatch.setattr(memory, "available", lambda: 4 * 10**9)
    memory.check({"train": rows(6000), "test": rows(6000)})
    large = {"train": rows(100_000), "test": rows(1000)}
    with pytest.raises(
        FoldwiseError, match=r"100,000 training.*3,000 classes.*has 4.0 GB"
    ) as error:
        memory.check(large)
    memory.check(large, int(str(error.value).split("--subsample ")[1].split(",")[0]))
    with pytest.raises(FoldwiseError, match="smaller test file"):
        memory.check({"train": rows(6000), "test": rows(500_000)})


def test_add_refuses_what_cannot_fit_and_keeps_nothing(source, monkeypatch, capsys):
    monkeypatch.setattr(memory, "available", lambda: memory.BASE_BYTES + 500_000)
    Path("params.yaml").write_text("competitions: {}\nruns: {}\n")
    assert cli.main(["add", source, "--name", "n", "--metric", "accuracy"]) != 0
    assert "200 training and 50 other rows by 50 classes" in capsys.readouterr().err
    assert not Path("data/n").exists()
