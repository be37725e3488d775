"""Calibration and averaging are used only where they beat the plain predictions."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from foldwise.config.blend import Blending
from foldwise.ensemble import calibration
from foldwise.ensemble.blend import Blend, saved_answers
from foldwise.ensemble.calibration import Loss
from foldwise.ensemble.mix import Mixer
from foldwise.ensemble.ranking import is_ranking
from foldwise.metrics.builtin import METRICS, metric_named
from foldwise.metrics.gains import beyond_noise
from foldwise.tasks import task_named
from foldwise.tasks.decisions import Labels
from foldwise.tasks.logits import from_logits
from foldwise.tasks.sample import Sample
from tests.scored import PATHS, blended, make_predictions, make_rows, write_metric


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_metric("spearman", "regression", "score", "stats.spearmanr(truth, answers).statistic")


def three_prompts(name, slopes=(0.3, 1.0, 1.1), levels=(0.5, 0.0, -0.1)):
    """A sound run, and three folds, in the first of which the targets follow it much less."""
    rows, rng = make_rows("regression", name, 1500), np.random.default_rng(0)
    fold, run = rows.frame["fold"].to_numpy(), rng.normal(size=1500)
    rows.y[:, 0] = np.take(slopes, fold) * run + np.take(levels, fold) + rng.normal(0, 0.5, 1500)
    return rows, run[:, None].astype(np.float32)


def unchanged(rows, run):
    clipped = run.clip(rows.y.min(), rows.y.max())
    return np.allclose(saved_answers(PATHS.blend, "test"), clipped, atol=1e-6)


@pytest.mark.parametrize("name", ["rmse", "mae"])
@pytest.mark.parametrize("named", [True, False])
def test_one_odd_group_in_three_does_not_shrink_the_predictions(name, named):
    rows, run = three_prompts(name)
    if named:  # otherwise only the folds show the grouping
        rows.frame["group"] = rows.frame["fold"]
    assert not blended(rows, {"run": run})["calibrated"] and unchanged(rows, run)


def test_the_same_rows_in_no_groups_do_earn_a_calibration():
    rows, run = three_prompts("rmse")
    rows.frame["fold"] = np.arange(len(rows)) // 500
    summary = blended(rows, {"run": run})
    assert summary["calibrated"] and summary["cv"] < summary["runs"]["run"] - 0.01


def test_three_groups_that_agree_earn_a_calibration():
    rows, run = three_prompts("rmse", slopes=(0.45, 0.5, 0.55), levels=(1.0, 0.9, 1.1))
    rows.frame["group"] = rows.frame["fold"]
    assert blended(rows, {"run": run})["cv"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("name", ["rmse", "mae"])
def test_one_validated_group_earns_nothing(name):
    rows, run = three_prompts(name)
    rows.frame["group"] = rows.frame["fold"]
    summary = blended(rows, {"run": run}, scored=[0])
    assert summary["cv"] == summary["runs"]["run"]
    assert unchanged(rows.take(rows.validated_in(0)), run)


@pytest.mark.parametrize("scored", [(0,), (0, 1, 2)])
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("binary", "auc"),
        ("multiclass", "auc"),
        ("multilabel", "auc"),
        ("regression", "pearson"),
        ("regression", "spearman"),
    ],
)
def test_a_ranking_metric_scores_a_single_run_as_it_is(kind, name, scored):
    rows = make_rows(kind, name, 180)
    run = make_predictions(rows, 1, 1, scale=0.2, bias=2.5)
    held = np.flatnonzero(rows.frame["fold"].isin(scored))
    own = metric_named(name).score(rows.take(held), run[held])
    summary = blended(rows, {"run": run}, scored=scored)
    assert [summary["cv"], summary["runs"]["run"]] == pytest.approx([own, own], abs=1e-6)


def test_folds_of_unequal_prevalence_cost_a_blend_no_auc():
    """A fold's bias is fitted on the other folds, and so runs against its own prevalence."""
    rows = make_rows("binary", "auc", 1500)
    prevalence = np.take([0.05, 0.3, 0.7], rows.frame["fold"])
    rows.y[:, 0] = np.random.default_rng(0).random(1500) < prevalence
    runs = {"a": make_predictions(rows, 1, 1), "b": make_predictions(rows, 1, 2)}
    average = METRICS["auc"].score(rows, runs["a"] + runs["b"])
    assert blended(rows, runs)["cv"] == pytest.approx(average, abs=0.005)


def test_ranking_metrics_are_told_from_others():
    def ranking(kind, name):
        return is_ranking(metric_named(name), Sample.of(make_rows(kind, name, 50), {}))

    assert ranking("regression", "spearman") and ranking("multiclass", "auc")
    assert not (ranking("regression", "mae") or ranking("binary", "log-loss"))


def test_a_runs_score_is_that_of_its_own_predictions():
    rows = make_rows("binary", "log-loss", 900)
    run = make_predictions(rows, 2, 1, scale=3, bias=2)
    summary = blended(rows, {"run": run})
    assert summary["runs"]["run"] == pytest.approx(METRICS["log-loss"].score(rows, run), rel=1e-4)
    assert summary["cv"] < summary["runs"]["run"] / 2


def test_a_run_that_helps_in_one_group_alone_is_not_averaged_in():
    rows, sound = three_prompts("rmse", slopes=(1, 1, 1), levels=(0, 0, 0))
    rows.frame["group"] = rows.frame["fold"]
    noise = np.random.default_rng(1).normal(0, 0.6, sound.shape).astype(np.float32)
    lucky = np.where(rows.frame[["fold"]] == 0, rows.y, sound + noise)
    assert blended(rows, {"sound": sound, "lucky": lucky})["weights"]["sound"] == 1


@pytest.mark.parametrize("groups", [3, 20, 600])
def test_a_gain_of_nothing_passes_as_often_as_the_confidence_allows(groups):
    rng, group = np.random.default_rng(0), np.arange(600) % groups
    passed = [
        beyond_noise(rng.normal(size=groups)[group] + rng.normal(size=600), group, group % 3, 0.9)
        for _ in range(1000)
    ]
    assert np.mean(passed) == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("full_hessian", [100, 0])
@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
def test_calibration_finds_the_least_loss_for_soft_targets(kind, full_hessian, monkeypatch):
    monkeypatch.setattr(calibration, "FULL_HESSIAN", full_hessian)
    z = np.random.default_rng(0).normal(size=(2000, 6))
    true = 0.6 * z + np.linspace(-1, 1, 6)
    link = task_named(kind).link
    loss = Loss(link, from_logits(link, true))
    least = minimize(lambda t: loss.by_unit(t[0] * z + t[1:]).sum(), np.ones(7)).fun
    found = loss.calibrate(z)
    assert found.scale == pytest.approx(0.6, abs=0.01)
    assert loss.by_unit(found(z)).sum() == pytest.approx(least, abs=0.2)


def test_memory_grows_with_neither_the_rows_nor_the_square_of_the_classes():
    rows, classes = 6000, 3000
    task = task_named("multiclass")("accuracy", tuple(map(str, range(classes))))
    truth = np.arange(rows) % classes
    y = np.eye(classes, dtype=np.float32)[truth]
    sample = Sample(task, {"run": (y + 1e-3) / 4}, None, y, truth)
    tracemalloc.start()
    member = Mixer(sample, Blending()).members["run"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert member.calibration.scale > 1.5 and peak < y.size * 8


def test_classes_that_are_equally_common_get_no_offsets():
    classes, rng = 400, np.random.default_rng(0)
    task = task_named("multiclass")("accuracy", tuple(map(str, range(classes))))
    truth = rng.permutation(np.arange(2 * classes) % classes)[:classes]
    y = np.eye(classes, dtype=np.float32)[truth]
    z = 2 * y + rng.normal(size=y.shape)
    assert not any(Labels.tune(z, Sample(task, {}, None, y, truth), METRICS["accuracy"]).offsets)


def test_a_format_1_blend_gives_its_answers():
    levels = np.linspace(0.0005, 0.9995, 1000)
    member = {"floor": 1e-7, "calibration": {"scale": 1.0, "bias": [0.0]}}
    members = {
        "a": {**member, "quantiles": [levels.tolist()]},
        "b": {**member, "quantiles": [(levels / 2).tolist()]},
    }
    mix = {"kind": "binary", "space": "rank", "weights": {"a": 0.5, "b": 0.5}, "members": members}
    values = {"low": [0.0], "high": [1.0], "centre": [0.0], "shift": [0.0], "stretch": 1.0}
    mix["calibration"] = {"scale": 2.0, "bias": [0.0]}
    PATHS.blend.mkdir(parents=True)
    (PATHS.blend / "blend.json").write_text(
        json.dumps({"format": 1, "mix": mix, "decision": {"Values": values}})
    )
    rows = replace(make_rows("binary", "auc", 1), y=None)
    given = {"a": np.float32([[0.9]]), "b": np.float32([[0.3]])}  # ranks 0.9 and 0.6: odds of 3
    assert Blend.load(PATHS.blend).answers(rows, given)[0, 0] == pytest.approx(0.9)
