"""`blend.refit`: one model on all training rows answers, by the folds' weights and decision."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import params
from foldwise.cli import commands as cli
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_arrays, read_json
from foldwise.core.paths import Paths
from foldwise.data.prepared import Prepared
from foldwise.ensemble import freshness
from foldwise.ensemble.blend import saved_summary
from foldwise.jobs.fold_model import FoldModel
from foldwise.jobs.parts import REFIT
from foldwise.jobs.plan import plan
from foldwise.models.linear import LinearModel
from foldwise.stages import everything
from tests.tiny import SAMPLES, tiny_encoder
from tests.workspaces import add, editing_params, foldwise, result, tiny_run

QUESTIONS = SAMPLES / "toy-questions"
LINEAR, TREES = {"model": "linear"}, {"model": "gbm", "trees": 5, "min_leaf": 5}
# Every way in which one run can feed on another.
GRAPHS = {
    "toy-questions": {
        "a": LINEAR | {"teaches": True, "seeds": [0, 1]},
        "b": TREES | {"inputs": ["a"], "teaches": True},
        "student": LINEAR | {"teachers": ["b"], "distil": 0.5},
    },
    "toy-stance": {"a": TREES, "b": LINEAR | {"gate": ["a"], "gate_label": "unrelated"}},
    "toy-spans": {
        "a": LINEAR | {"view": "sentence-labels"},
        "b": LINEAR | {"view": "sentences", "gate": ["a"], "gate_rule": "product"},
    },
}


@pytest.fixture(autouse=True)
def in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fits(monkeypatch):
    """The number of rows of each fit."""
    counts, fit = [], FoldModel.fit

    def counted(self, rows, *args):
        counts.append(len(rows))
        return fit(self, rows, *args)

    monkeypatch.setattr(FoldModel, "fit", counted)
    return counts


def set_refit(refit):
    with editing_params() as document:
        weights = dict.fromkeys(document["runs"], 1.0)
        document["competitions"]["c"]["blend"] = {"refit": refit, "weights": weights}


def run(refit):
    set_refit(refit)
    everything.run(params.load(), "c", with_report=False)
    return Path(params.load().competition("c").submission).read_bytes()


def rows(part="train"):
    return Prepared(Paths("c").prepared).rows(part)


@pytest.mark.parametrize("keep_models", [True, False])
@pytest.mark.parametrize("sample", GRAPHS)
def test_turning_it_on_and_off_trains_only_the_refit_and_keeps_the_cv(sample, keep_models, fits):
    runs = {name: keys | {"keep_models": keep_models} for name, keys in GRAPHS[sample].items()}
    add(SAMPLES / sample, "c", runs=runs)
    by_folds, blend = run(False), Paths("c").blend
    fitted = saved_summary(blend), read_json(blend / "blend.json")
    fits.clear()
    by_refit = run(True)
    assert len(fits) == sum(len(keys.get("seeds", [0])) for keys in runs.values())
    assert min(fits) == len(rows())
    assert (saved_summary(blend), read_json(blend / "blend.json")) == fitted
    if keep_models:  # this replays stored rows through the models
        assert list(freshness.require_models(params.load(), "c").folds) == [REFIT]
    fits.clear()
    assert (run(False), run(True), fits) == (by_folds, by_refit, [])
    shutil.rmtree("work")
    assert run(True) == by_refit


@pytest.mark.parametrize("flags", [(), ("--holdout", 0.3), ("--only-fold", 1)])
def test_the_answers_are_those_of_models_on_all_rows(flags, tmp_path):
    pd.read_csv(QUESTIONS / "train.csv", dtype=str)[:30].add("1").assign(target=[0, 1] * 15).to_csv(
        "more.csv", index=False
    )
    runs = {"a": LINEAR, "b": TREES | {"inputs": ["a"]}}
    add(QUESTIONS, "c", "--metric", "auc", "--extra", "more.csv", "--folds", 3, *flags, runs=runs)
    submission = run(True)
    (tmp_path / "model").mkdir()
    model = FoldModel(params.load().run("c-a"), 0, tmp_path / "model")
    model.fit(rows(), {}, tmp_path)
    np.testing.assert_array_equal(
        result("c-a").predictions["test"], model.predict(rows("test"), {})
    )
    foldwise("predict", "c", "data/c/test.csv", "--output", "out.csv")
    assert Path("out.csv").read_bytes() == submission


def test_fold_models_predict_test_rows_only_for_a_student():
    add(QUESTIONS, "c", runs=GRAPHS["toy-questions"])
    run(True)
    for name, expected in {"c-a": True, "c-b": True, "c-student": False}.items():
        stored = read_arrays(plan(params.load(), name)[0].predictions_file)
        assert ("test" in stored) == expected


def test_new_test_rows_leave_the_folds_alone(fits):
    add(QUESTIONS, "c", runs={"a": LINEAR | {"keep_models": False}})
    run(True)
    test = Path("data/c/test.csv")
    test.write_text(test.read_text().replace("?", " now?", 1))
    fits.clear()
    run(True)
    assert fits == [len(rows())]


def test_a_fold_does_not_reuse_predictions_from_behind_another_gate():
    add(SAMPLES / "toy-stance", "c", runs=GRAPHS["toy-stance"])
    run(False)
    before = result("c-b").predictions["train"]
    with editing_params() as document:
        document["runs"]["c-b"]["gate_threshold"] = 0.8
    run(True)
    after = result("c-b").predictions["train"]
    run(False)
    assert np.array_equal(after, result("c-b").predictions["train"])
    assert not np.array_equal(after, before)


def test_an_imported_run_keeps_its_test_predictions():
    add(QUESTIONS, "c", "--holdout", 0.3, runs={"a": LINEAR})
    run(False)
    foldwise("oof", "c", "c-a", "--output", "oof.csv")
    theirs = np.linspace(0.1, 0.9, len(rows("test")))
    rows("test").frame[["id"]].assign(prediction=theirs).to_csv("theirs.csv", index=False)
    with editing_params() as document:
        keys = {"competition": "c", "model": "imported", "oof": "oof.csv", "test": "theirs.csv"}
        document["runs"]["c-mate"] = keys
    run(True)
    np.testing.assert_allclose(result("c-mate").predictions["test"][:, 0], theirs, 1e-6)


def test_a_network_refits_in_its_notebook_and_chooses_its_own_epoch():
    keys = tiny_run(tiny_encoder(Path("e")), epochs=2, choose_epoch=0.2, layers=1)
    add(QUESTIONS, "c", "--only-fold", 0, runs={"net": keys})
    run(True)
    [job] = result("c-net").answering_jobs(None)
    assert job["fold"] == REFIT and len(job["notes"]["epoch_scores"]) == 2


def test_a_refit_that_collapses_is_left_out_of_the_blend(monkeypatch):
    add(SAMPLES / "toy-stance", "c", "--folds", 3, runs={"a": LINEAR, "b": TREES})
    monkeypatch.setattr("foldwise.ensemble.health.FEW_ROWS", 0)
    run(False)
    monkeypatch.setattr(LinearModel, "predict", lambda _, given: np.full((len(given), 4), 0.25))
    run(True)
    summary = saved_summary(Paths("c").blend)
    assert list(summary["weights"]) == ["c-b"] and "refit on all rows" in summary["warnings"][0]


def test_a_changed_model_is_noticed_without_test_rows(monkeypatch):
    add(QUESTIONS, "c", runs={"a": LINEAR})
    with editing_params() as document:
        document["competitions"]["c"]["data"] |= {"test": None, "sample": None}
    run(True)
    freshness.require_models(params.load(), "c")
    predict = LinearModel.predict
    monkeypatch.setattr(LinearModel, "predict", lambda *args: predict(*args) / 2)
    with pytest.raises(FoldwiseError, match="no longer give their stored predictions"):
        freshness.require_models(params.load(), "c")


def test_runs_from_before_and_after_the_change_are_never_mixed(capsys):
    add(QUESTIONS, "c", runs={"a": LINEAR, "b": TREES})
    run(False)
    set_refit(True)
    foldwise("stage", "train", "c-a")
    assert cli.main(["stage", "blend", "c"]) == 1
    assert "c-b was trained before `blend.refit` changed" in capsys.readouterr().err
    with pytest.raises(FoldwiseError, match="only some of c's runs"):
        freshness.require_models(params.load(), "c")


def test_gc_keeps_the_refit_and_the_kernel_holds_one_model_a_run(fits, capsys):
    add(QUESTIONS, "c", runs={"a": LINEAR, "b": TREES | {"inputs": ["a"]}})
    run(False)
    submission = run(True)
    foldwise("gc")
    shutil.rmtree(Paths("c").runs)
    fits.clear()
    assert (run(True), fits) == (submission, [])
    with editing_params() as document:
        document["competitions"]["c"]["slug"] = "toy"
    foldwise("kaggle", "export", "c")
    assert "for 100,000" in capsys.readouterr().out
    for bundle in Path("submissions/c-kernel/input").iterdir():
        shutil.unpack_archive(bundle, "unpacked", "zip")
    assert len(list(Path("unpacked").glob("work/c/runs/*/jobs/*"))) == 2


def test_it_does_not_go_with_a_number_of_folds():
    add(QUESTIONS, "c")
    with editing_params() as document:
        document["competitions"]["c"]["blend"] = {"refit": True, "folds": 1}
    with pytest.raises(FoldwiseError, match="delete `folds` or `refit`"):
        params.load()


def test_the_flag_sets_the_key_and_dvc_sees_it_change():
    add(QUESTIONS, "c", "--refit", runs={"a": LINEAR})
    assert params.load().competition("c").blend.refit

    def watched():
        foldwise("stage", "watch")
        return Path("work/.watched/train@c-a.json").read_bytes()

    before = watched()
    set_refit(False)
    assert watched() != before
