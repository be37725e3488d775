"""What reaches LightGBM, gates and resampling: extra rows and soft labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from foldwise.config.run import Run
from foldwise.core.dataset import Dataset, Features
from foldwise.features.featurizer import Featurizer
from foldwise.jobs import gates, resampling
from foldwise.models.gbm import Gbm, GbmModel
from foldwise.tasks import task_named
from tests.test_classic import KINDS, made_up, reloaded
from tests.tiny import dataset
from tests.workspaces import add, foldwise, repro, result

CLASSES = task_named("multiclass")("", ("a", "b", "c"))


def numbered(task, values, y, fold=0, excluded_fold=-1):
    """Rows with these features, and an input that says nothing and is missing for extra rows."""
    frame = dataset(task, [["x"] * len(y)], fold=fold, excluded_fold=excluded_fold).frame
    names = tuple(f"custom:{number}" for number in range(values.shape[1]))
    features = Features(names, np.float32(values), np.ones(len(y), np.int64))
    inputs = np.where(frame[["fold"]] < 0, np.nan, np.full(y.shape, 0.5)).astype(np.float32)
    return Dataset(task, frame, np.float32(y), features, inputs)


def test_a_stacker_learns_from_extra_rows(tmp_path):
    values = np.random.default_rng(0).random((2000, 6))
    y = np.sin(15 * values[:, :1]) > 0
    rows = numbered(task_named("binary")(""), values, y, np.repeat([0, -1, 1], [40, 1460, 500]))
    test = rows.take(np.arange(1500, 2000))

    def accuracy(count):
        model = GbmModel(rows.task, Gbm(trees=40), 0)
        model = reloaded(model, rows.take(np.arange(count)), tmp_path / str(count))
        return ((model.predict(test) > 0.5) == test.y).mean()

    assert accuracy(40) < 0.8 < 0.9 < accuracy(1500)


def test_extra_copies_of_training_rows_do_not_pass_for_skill(tmp_path):
    random = np.random.default_rng(0)
    values, y, fold = random.random((300, 6)), random.random((300, 1)) < 0.5, np.arange(300) % 2
    both = np.vstack([values, values]), np.vstack([y, y])
    rows = numbered(
        task_named("binary")(""), *both, np.r_[fold, [-1] * 300], np.r_[[-1] * 300, fold]
    )
    model = GbmModel(rows.task, Gbm(trees=30, learning_rate=0.3, min_leaf=2, l2=0), 0)
    model.fit(rows, tmp_path)
    assert model.start.weights[-1, 0] < 0.2


@pytest.mark.parametrize("kind", KINDS)
def test_every_task_stacks_with_extra_rows(kind, tmp_path):
    rows = made_up(kind, 90)
    rows = replace(rows, frame=rows.frame.assign(fold=np.arange(90) // 30 - 1))
    rows = replace(rows, features=Featurizer.fit(rows).held_out(rows), inputs=0.1 + 0.8 * rows.y)
    rows.inputs[rows.units(np.arange(30))] = np.nan
    model = reloaded(GbmModel(rows.task, Gbm(trees=3), 0), rows, tmp_path / "gbm")
    test = rows.take(np.arange(30, 90))
    assert model.extra and np.abs(model.predict(test) - test.y).max() < 0.5


def test_extra_rows_reach_the_stacker_of_a_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("source").mkdir()
    for seed, (name, count) in enumerate(
        {"source/train": 60, "source/test": 9, "more": 90}.items()
    ):
        rows = made_up("binary", count, seed)
        table = rows.text.to_frame("text").set_axis(range(100 * seed, 100 * seed + count))
        table = table if "test" in name else table.assign(label=rows.classes)
        table.to_csv(f"{name}.csv", index_label="id")
    add("source", "n", "--metric", "auc", "--extra", "more.csv")
    repro("n")
    assert all("input:2 own" in job["notes"]["importance"] for job in result("n-gbm").jobs)
    foldwise("predict", "n", "source/test.csv", "--output", "out.csv")
    assert Path("out.csv").read_bytes() == Path("submissions/n.csv").read_bytes()


@pytest.mark.parametrize("constant", [False, True])
def test_trees_learn_soft_classes_and_not_their_likeliest(constant, tmp_path):
    side = np.arange(300) % 2
    y = np.array([[0.5, 0.4, 0.1], [0.5, 0.1, 0.4]])[side]
    rows = replace(numbered(CLASSES, side[:, None] * (not constant), y), inputs=None)
    model = reloaded(GbmModel(CLASSES, Gbm(trees=40, learning_rate=0.3), 0), rows, tmp_path / "m")
    assert np.abs(model.predict(rows) - (y.mean(axis=0) if constant else y)).max() < 0.02


def test_a_gate_passes_soft_rows_that_are_mostly_other_classes():
    y = np.array([[0.4, 0.3, 0.3], [0.5, 0.5, 0], [0.8, 0.1, 0.1], [1, 0, 0]])
    run = Run(competition="c", model="gbm", gate=("g",), gate_label="a")
    behind = gates.rows_behind(run, numbered(CLASSES, y, y))
    assert behind.y.tolist() == [[0.5, 0.5], [1, 0]]


def test_oversampling_levels_soft_classes_by_their_mass():
    y = np.array([[0.5, 0.45, 0.05]] * 299 + [[0.4, 0.6, 0]])
    more = resampling.oversample(numbered(CLASSES, y, y), 0)
    assert len(more) > 300 and (more.y[:, 1] > 0.5).sum() < 5  # one row does not stand for `b`
