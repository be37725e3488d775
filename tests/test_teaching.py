"""Pseudo-labels, students, comparing runs, and a time budget."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import params
from foldwise.cli import commands as cli
from foldwise.core.errors import FoldwiseError
from foldwise.data.prepared import Prepared
from foldwise.ensemble.predictor import Predictor
from foldwise.jobs.plan import plan
from foldwise.jobs.teaching import add_pseudo_labels
from foldwise.presets import budget, neural
from tests.tiny import SAMPLES, tiny_encoder
from tests.workspaces import add, editing_params, foldwise, repro, result, tiny_run

LINEAR = {"model": "linear", "teaches": True}


@pytest.fixture(autouse=True)
def in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def student_rows(run, fold=0):
    job = plan(params.load(), run)[fold]
    prepared = Prepared(job.paths.prepared)
    rows = prepared.rows("train")
    own = rows.take(rows.trained_in(fold))
    return own, add_pseudo_labels(job, own, prepared.rows("test"))


def test_test_rows_get_the_predictions_of_the_folds_own_teacher():
    runs = {"a": {"model": "linear"}, "b": {"model": "linear", "teachers": ["a"]}}
    add(SAMPLES / "toy-questions", "q", runs=runs)
    repro("q")
    own, rows = student_rows("q-b", 1)
    np.testing.assert_array_equal(rows.y, np.vstack([own.y, result("q-a").seen_by(1, "test")]))
    assert not np.array_equal(rows.y[len(own) :], result("q-a").predictions["test"])


def test_a_folds_labels_never_reach_its_student():
    student = {"model": "linear", "teachers": ["a", "c"], "distil": 0.5}
    runs = {"a": LINEAR, "c": LINEAR | {"characters": 0}, "b": student}
    add(SAMPLES / "toy-questions", "q", runs=runs)
    repro("q")
    before, frame = (
        result("q-b").predictions["train"],
        Prepared(Path("work/q/prepared")).rows("train"),
    )
    held, table = frame.validated_in(0), pd.read_csv("data/q/train.csv", dtype=str)
    table["split"] = frame.frame["fold"]
    table.loc[held, "target"] = table.loc[held, "target"].map({"0": "1", "1": "0"})
    table.to_csv("data/q/train.csv", index=False)
    with editing_params() as document:
        document["competitions"]["q"]["validation"] = {"column": "split"}
    repro("q")
    after = result("q-b").predictions["train"]
    np.testing.assert_array_equal(after[held], before[held])
    assert not np.allclose(after, before, atol=0.01)


def test_new_test_rows_train_a_student_again_but_not_its_teacher():
    add(SAMPLES / "toy-questions", "q", runs={"a": LINEAR, "b": LINEAR | {"teachers": ["a"]}})
    repro("q")
    before = [result(run).jobs[0]["hash"] for run in ("q-a", "q-b")]
    test = Path("data/q/test.csv")
    test.write_text(test.read_text().replace("?", " now?", 1))
    repro("q")
    assert result("q-a").jobs[0]["hash"] == before[0] and result("q-b").jobs[0]["hash"] != before[1]


@pytest.mark.parametrize("sample", ["toy-questions", "toy-stance", "toy-spans"])
def test_one_student_of_a_blend_predicts_alone(sample):
    teachers = {"a": LINEAR, "b": {"model": "gbm", "inputs": ["a"], "teaches": True}}
    keys = {"teachers": ["a", "b"], "distil": 1.0, "layers": 1}
    add(SAMPLES / sample, "c", runs=teachers | {"s": tiny_run(tiny_encoder(Path("e")), **keys)})
    with editing_params() as document:
        document["competitions"]["c"]["blend"] = {"weights": {"c-s": 1}, "folds": 1}
    repro("c")
    own, rows = student_rows("c-s")
    assert np.corrcoef(rows.y[: len(own.y)].ravel(), own.y.ravel())[0, 1] > 0.5
    assert 0 <= rows.y.min() < rows.y.max() <= 1 and len(np.unique(rows.y)) > 10
    models = Predictor("c", params.load().runs).folds
    assert {fold: list(runs) for fold, runs in models.items()} == {0: ["c-s"]}
    competition = params.load().competition("c")
    foldwise("predict", "c", Path("data/c", competition.data.test), "--output", "out")
    assert Path("out").read_bytes() == Path(competition.submission).read_bytes()


@pytest.mark.parametrize(
    ("teacher", "student", "message"),
    [
        ({"model": "linear"}, {"distil": 0.5}, "set `teaches: true` on q-a"),
        (LINEAR, tiny_run("e", layers=2, frozen_layers=2), "leaves none of its `layers`"),
        (LINEAR, {"model": "gbm"}, "takes no `teachers`"),
        ({"model": "imported", "oof": "o.csv", "test": "t.csv"}, {}, "would leak"),
    ],
)
def test_teachers_that_cannot_teach_are_refused(teacher, student, message):
    runs = {"a": teacher, "b": {"model": "linear", "teachers": ["a"], **student}}
    add(SAMPLES / "toy-questions", "q", runs=runs)
    with pytest.raises(FoldwiseError, match=message):
        params.load()


def test_compare_tells_a_real_gain_from_noise(capsys):
    weak = {"model": "gbm", "trees": 1, "leaves": 2, "families": ["style"]}
    runs = {"weak": weak, "a": {"model": "linear"}, "twin": {"model": "linear", "seeds": [1]}}
    add(SAMPLES / "toy-questions", "q", runs=runs)
    repro("q")
    capsys.readouterr()
    foldwise("compare", "q", "a", "q-twin", "weak", "weak+a")
    _, twin, weak, blend = capsys.readouterr().out.splitlines()
    assert twin.endswith("+0.0000 (+0.0000 to +0.0000)  within noise")
    assert weak.endswith("worse") and blend.endswith("within noise")
    assert cli.main(["compare", "q", "a", "waek"]) == 1
    assert "q-weak" in capsys.readouterr().err
    with editing_params() as document:
        document["runs"]["q-twin"]["strength"] = 9
    assert cli.main(["compare", "q", "a", "twin"]) == 1
    assert "q-twin's params, data or code changed" in capsys.readouterr().err


def test_a_stacker_on_a_student_under_one_fold_trains_the_missing_folds():
    runs = {"a": LINEAR, "b": {"model": "linear", "teachers": ["a"]}}
    add(SAMPLES / "toy-questions", "q", "--only-fold", 0, runs=runs)
    repro("q", stages=())
    with editing_params() as document:
        stacker = {"competition": "q", "model": "gbm", "inputs": ["q-b"]}
        document["runs"]["q-c"] = stacker
    foldwise("stage", "train", "q-c")
    assert [len(result(run).jobs) for run in ("q-a", "q-b", "q-c")] == [2, 2, 1]


@pytest.mark.parametrize(
    ("minutes", "flags", "validation", "seeds", "epochs"),
    [
        (1000, [], {"folds": 5}, 3, 3),
        (15, [], {"folds": 5}, 1, 3),
        (7.5, [], {"folds": 3}, 1, 3),
        (3.5, [], {"folds": 3}, 1, 1),
        (2, [], {"folds": 5, "only_fold": 0}, 1, 2),
        (2.2, ["--holdout", "0.1"], {"folds": 3, "holdout": 0.1}, 1, 2),
        (3, ["--folds", "2"], {"folds": 2}, 1, 2),
    ],
)
def test_a_budget_buys_the_most_that_fits(minutes, flags, validation, seeds, epochs, monkeypatch):
    # A pass over all training rows takes a minute.
    monkeypatch.setattr(budget, "measure", lambda run, rows: budget.Pace(0, 60 / len(rows)))
    params.FILE.write_text("competitions: {}\nruns: {}\n")
    foldwise("add", SAMPLES / "toy-questions", "--name", "q", "--minutes", minutes, *flags)
    with editing_params() as document:
        assert document["competitions"]["q"]["validation"] == validation
        run = document["runs"]["q-minilm"]
        assert (len(run["seeds"]), run["epochs"]) == (seeds, epochs)


def test_a_budget_that_buys_nothing_adds_nothing(monkeypatch, capsys):
    monkeypatch.setattr(neural, "MINILM", tiny_encoder(Path("encoder")))
    params.FILE.write_text("competitions: {}\nruns: {}\n")
    assert cli.main(["add", str(SAMPLES / "toy-stance"), "--minutes", "0.00001"]) == 1
    assert "the least training takes about" in capsys.readouterr().err
    assert not params.load().competitions and not Path("data/toy-stance").exists()
