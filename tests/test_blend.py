import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import write_arrays, write_json
from foldwise.ensemble.blend import Blend, saved_answers, saved_summary
from foldwise.jobs.results import RunResult
from foldwise.metrics import metric
from foldwise.metrics.builtin import METRICS, metric_named
from foldwise.metrics.interval import interval
from foldwise.stages import run_stage
from foldwise.tasks.search import flat_peak
from tests.conftest import ROOT
from tests.scored import PATHS, blended, lay_out, make_predictions, make_rows, write_metric

EVERY = [(kind, name) for name, each in METRICS.items() for kind in each.tasks]
KINDS = [
    ("binary", "f1"),
    ("multiclass", "log-loss"),
    ("multilabel", "macro-f1"),
    ("regression", "rmse"),
    ("spans", "span-f1"),
    ("substring", "jaccard"),
]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def three_runs(rows, seed=0):
    return {
        "good": make_predictions(rows, 1.5, seed + 1),
        "loud": make_predictions(rows, 1.5, seed + 2, scale=3, bias=2),
        "noise": make_predictions(rows, 0, seed + 3),
    }


def same(a, b):
    return len(a) == len(b) and all(np.array_equal(x, y) for x, y in zip(a, b, strict=True))


@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_the_blend_beats_its_runs_and_its_estimate_holds_on_new_rows(kind, name):
    count = 400 if kind in ("spans", "substring") else 2000
    train, test = make_rows(kind, name, count), make_rows(kind, name, count, seed=9)
    summary = blended(train, three_runs(train), test, three_runs(test, 10))
    sign, (low, high) = METRICS[name].sign, summary["interval"]
    assert all(sign * summary["cv"] > sign * score for score in summary["runs"].values())
    assert summary["weights"]["noise"] <= 0.35 and summary["loss_without"]["loud"] > 0
    assert low < saved_summary(PATHS.blend)["cv"] < high
    on_test = METRICS[name].score(test, saved_answers(PATHS.blend, "test"))
    assert on_test == pytest.approx(summary["cv"], abs=1.2 * (high - low))


@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_sixty_rows_with_a_class_in_one_fold_only(kind, name):
    rows = make_rows(kind, name, 60)
    if not rows.task.per_character and kind != "regression":
        rows.frame.loc[rows.y[:, 0] == 1, "fold"] = 0
    flat = np.full_like(rows.y, 0.25)
    summary = blended(rows, {"good": make_predictions(rows, 8, 1), "flat": flat})
    assert np.isfinite([summary["cv"], *summary["interval"]]).all()
    assert summary["weights"]["good"] > 0.5 and "too few rows" in summary["warnings"][0]


@pytest.mark.parametrize(("kind", "name"), KINDS)
def test_a_folds_labels_never_reach_its_own_answers(kind, name):
    rows = make_rows(kind, name, 150)
    scores, held = three_runs(rows), rows.validated_in(0)
    blended(rows, scores)
    before = saved_answers(PATHS.blend, "train")
    y, frame = rows.y.copy(), rows.frame.copy()
    y[rows.units(held)] = y[rows.units(held)][::-1]
    if rows.task.per_character:
        frame.loc[held, "answer"] = frame["answer"].to_numpy()[held[::-1]]
    blended(replace(rows, y=y, frame=frame), scores)
    after = saved_answers(PATHS.blend, "train")
    assert same([before[i] for i in held], [after[i] for i in held])
    assert not same(before, after)


@pytest.mark.parametrize(("kind", "name"), [*KINDS, ("binary", "auc"), ("multiclass", "fnc")])
def test_on_noise_the_estimate_is_what_new_rows_get(kind, name):
    """Selection among many useless runs finds something in any rows that it is fitted on."""
    count = 200 if kind in ("spans", "substring") else 600
    train, test = make_rows(kind, name, count), make_rows(kind, name, 5 * count, seed=9)
    noise = [{f"r{i}": make_predictions(r, 0, i + len(r)) for i in range(6)} for r in (train, test)]
    summary = blended(train, noise[0], test, noise[1])
    chance = METRICS[name].score(test, saved_answers(PATHS.blend, "test"))
    low, high = summary["interval"]
    assert METRICS[name].sign * (summary["cv"] - chance) < 0.6 * (high - low)


def test_a_run_that_only_knows_the_other_folds_mean_gains_nothing():
    rows = make_rows("regression", "pearson", 600)
    fold = rows.frame["fold"].to_numpy()
    rows.y[:, 0] += 3 * fold
    means = np.array([rows.y[fold != k].mean() for k in range(3)], np.float32)[fold, None]
    assert blended(rows, {"mean": means + make_predictions(rows, 0, 1, scale=0.1)})["cv"] < 0


@pytest.mark.parametrize("space", ["logit", "probability", "rank"])
@pytest.mark.parametrize(("kind", "name"), KINDS)
def test_a_row_gets_the_same_answer_alone_as_in_a_batch(kind, name, space):
    rows = make_rows(kind, name, 150)
    scores = {run: make_predictions(rows, 2, seed) for seed, run in enumerate("ab")}
    summary = blended(rows, scores, space=space)
    assert METRICS[name].sign * (summary["cv"] - np.mean(list(summary["runs"].values()))) > 0
    blend, alone = Blend.load(PATHS.blend), []
    for index in np.arange(20)[:, None]:
        given = {run: values[rows.units(index)] for run, values in scores.items()}
        alone.extend(blend.answers(rows.take(index).unlabelled(), given))
    assert same(alone, saved_answers(PATHS.blend, "test")[:20])


@pytest.mark.parametrize(("kind", "name"), [("regression", "rmse"), ("binary", "log-loss")])
def test_a_nearly_perfect_run_is_not_watered_down_on_few_rows(kind, name):
    rows = make_rows(kind, name, 200)
    sharp = make_predictions(rows, 50 if kind == "regression" else 7, 1)
    summary = blended(rows, {"sharp": sharp, "fair": make_predictions(rows, 2, 2)})
    assert summary["cv"] < 1.1 * summary["runs"]["sharp"] + 0.002


def test_calibration_undoes_a_runs_scale_and_bias():
    rows = make_rows("multiclass", "log-loss", 3000)
    off = make_predictions(rows, 2, 1, scale=0.3, bias=np.array([1, 0, 0, -1]))
    true = blended(rows, {"true": make_predictions(rows, 2, 1)})["cv"]
    assert blended(rows, {"off": off})["cv"] == pytest.approx(true, abs=0.003)


def test_a_hold_out_is_scored_on_its_own_rows():
    rows = make_rows("binary", "auc", 900)
    rows.frame.loc[:50, "fold"] = -1
    scores, held = make_predictions(rows, 2, 1), rows.validated_in(1)
    partial = np.where(rows.frame[["fold"]] == 1, scores, np.nan)
    summary = blended(rows, {"a": partial}, rows.unlabelled(), {"a": scores}, scored=[1])
    assert len(saved_answers(PATHS.blend, "train")) == len(held) and len(summary["folds"]) == 5
    plain = METRICS["auc"].score(rows.take(held), scores[held])
    assert summary["cv"] == pytest.approx(plain, abs=0.02)


@pytest.mark.parametrize(
    ("value", "words"), [(np.nan, "NaN predictions"), (0.2, "the same prediction")]
)
def test_a_diverged_fold_takes_its_run_out_loudly(value, words, capsys):
    rows = make_rows("binary", "f1", 600)
    scores = {"weak": make_predictions(rows, 1, 1), "broken": make_predictions(rows, 5, 2)}
    scores["broken"][rows.validated_in(2)] = value
    summary = blended(rows, scores)
    assert summary["weights"] == {"weak": 1.0}
    assert (
        f"'broken' gave {words}" in capsys.readouterr().err and "fold 2" in summary["warnings"][0]
    )
    with pytest.raises(FoldwiseError, match=f"no run left to blend. Run 'broken' gave {words}"):
        blended(rows, {"broken": scores["broken"]})
    assert Blend.load(PATHS.blend).members == ["weak"]


def test_a_collapsed_tagger_is_seen_in_a_product():
    rows = make_rows("spans", "span-f1", 400)
    gate = make_predictions(rows, 3, 1)
    params = lay_out(rows, {"gate": gate, "tagger": gate * np.float32(0.4)})
    params.runs["tagger"] = replace(params.runs["tagger"], gate=("gate",), gate_rule="product")
    run_stage("blend", params, "toy")
    (warning,) = saved_summary(PATHS.blend)["warnings"]
    assert "'tagger' gave the same prediction" in warning


def test_under_fnc_the_likeliest_stance_is_answered():
    rows = make_rows("multiclass", "fnc", 1200)
    blended(rows, {"weak": make_predictions(rows, 1, 1)})
    *stances, unrelated = Blend.load(PATHS.blend).decision.offsets
    assert stances == [0, 0, 0] and unrelated < 0


def test_a_collapse_is_seen_behind_a_gate_and_among_seeds():
    rows = make_rows("multiclass", "fnc", 1200)
    gate = make_predictions(rows, 3, 1)
    behind, passed = gate.copy(), gate[:, 3] < 0.5
    behind[passed, :3] = (1 - gate[passed, 3:]) * np.float32([0.3, 0.1, 0.6])
    params = lay_out(rows, {"gate": gate, "behind": behind, "seeds": gate})
    params.runs["behind"] = replace(params.runs["behind"], gate=("gate",), gate_label="unrelated")
    params.runs["seeds"] = replace(params.runs["seeds"], seeds=(0, 7))
    result, job = RunResult.of("seeds", params.runs["seeds"]), {"hash": "h", "scoring": "s"}
    write_json(result.manifest, {"jobs": [{**job, "fold": 1, "seed": 7}]})
    flat = {"train": np.full((400, 4), 0.25, np.float32)}
    write_arrays(result.job_folder(job) / "scores-s.safetensors", flat)
    run_stage("blend", params, "toy")
    first, second = sorted(saved_summary(PATHS.blend)["warnings"])
    assert "'behind' gave the same prediction" in first and "fold 1, seed 7" in second
    assert Blend.load(PATHS.blend).members == ["gate"]


def test_members_come_from_params():
    rows = make_rows("binary", "f1", 600)
    scores = three_runs(rows)
    assert blended(rows, scores, weights={"good": 3, "noise": 1})["weights"]["good"] == 0.75
    summary = blended(rows, scores, exclude=("good",))
    assert summary["weights"]["good"] == 0 and summary["runs"]["good"] > 0.4
    with pytest.raises(FoldwiseError, match="no run 'god'; did you mean 'good'"):
        blended(rows, scores, exclude=("god",))
    params = lay_out(rows, scores)
    run_stage("blend", replace(params, runs={"loud": params.runs["loud"]}), "toy")
    assert Blend.load(PATHS.blend).members == ["loud"]


OWN = {
    "f4": "metrics.fbeta_score(truth, answers, beta=4, zero_division=0)",
    "kappa": "metrics.cohen_kappa_score(truth, answers, weights='quadratic')",
    "shortfall": "np.maximum(9 * (truth - answers), answers - truth).mean()",
    "counts": "np.mean([len(t) == len(a) for t, a in zip(truth, answers, strict=True)])",
    "brevity": "-np.mean([len(answer) for answer in answers])",
}


@pytest.mark.parametrize(
    ("kind", "usual", "name", "wants"),
    [
        ("binary", "f1", "f4", "label"),
        ("regression", "rmse", "kappa", "label"),
        ("regression", "rmse", "shortfall", "score"),
        ("spans", "span-f1", "counts", "label"),
        ("substring", "jaccard", "brevity", "label"),
    ],
)
def test_the_decision_is_tuned_to_a_users_own_metric(kind, usual, name, wants):
    write_metric(name, kind, wants, OWN[name], higher_is_better=name != "shortfall")
    own = metric_named(name)
    rows = make_rows(kind, usual, 600 if kind == "regression" else 200)
    scores = {"a": make_predictions(rows, 0.6, 1)}
    blended(rows, scores)
    untuned = saved_answers(PATHS.blend, "train")
    untuned = own.score(rows, untuned.round() if name == "kappa" else untuned)
    tuned = blended(replace(rows, task=replace(rows.task, metric=own.name)), scores)["cv"]
    assert own.sign * (tuned - untuned) > 0.02


def test_a_broken_metric_is_named():
    broken = metric(tasks=["binary"], wants="label")(lambda truth, answers: 1 / 0)
    with pytest.raises(FoldwiseError, match=r"custom\.py, <lambda>: ZeroDivisionError"):
        broken.score(make_rows("binary", "f1", 3), np.zeros(3))
    with pytest.raises(FoldwiseError, match="did you mean 'label'"):
        metric(tasks=["binary"], wants="labels")(max)


def test_a_threshold_comes_from_the_plateau_and_not_from_a_spike():
    def curve(t):
        return 1.0 if t == -3 else 0.9 * (2 <= t <= 8)

    assert 4 <= flat_peak(curve, np.arange(-10.0, 11)) <= 6


@pytest.mark.parametrize("additive", [True, False])
def test_the_interval_counts_groups_and_not_rows(additive):
    accuracy = replace(METRICS["accuracy"], additive=additive)
    task, right = make_rows("binary", "accuracy", 1).task, np.repeat(np.arange(2500) % 2, 40)
    groups = np.arange(len(right)) // 40
    low, high = interval(accuracy, np.ones_like(right), right, task, groups)
    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 50, rel=0.2)


def test_prediction_imports_nothing_that_kaggle_lacks():
    code = "import sys, foldwise.ensemble.blend; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"pydantic", "ruamel", "dvc", "sklearn", "lightgbm"} & set(loaded)


@pytest.mark.parametrize("empty_rows", [False, True])
def test_a_row_gets_no_label_only_if_training_rows_do(empty_rows):
    rows = make_rows("multilabel", "f1", 300)
    rows.y[~rows.y.any(1), 0] = not empty_rows
    blended(rows, {"weak": make_predictions(rows, 2.0, 1)})
    nothing = {"weak": np.full_like(rows.y, 1e-4)}
    answers = Blend.load(PATHS.blend).answers(rows.unlabelled(), nothing)
    assert set(answers.sum(1)) == {0 if empty_rows else 1}


def test_values_that_the_file_rounds_are_scored_rounded():
    rows = make_rows("regression", "rmse", 600)
    run = rows.y + np.random.default_rng(0).normal(0, 0.4, rows.y.shape).astype(np.float32)
    summary = blended(rows, {"run": run}, data={"submit": "label"})
    answers = saved_answers(PATHS.blend, "train")
    assert (
        set(answers.ravel()) == set(saved_answers(PATHS.blend, "test").ravel()) == {1, 2, 3, 4, 5}
    )
    assert summary["cv"] == pytest.approx(METRICS["rmse"].score(rows, answers))
    rounded = METRICS["rmse"].score(rows, run.round().clip(1, 5))
    assert summary["runs"]["run"] == pytest.approx(rounded, abs=0.01)


def test_a_file_with_room_for_one_span_is_scored_on_one():
    rows = make_rows("spans", "span-f1", 150)
    summary = blended(
        rows,
        {"run": make_predictions(rows, 0.6, 1)},
        data={"offsets": "columns", "target": ("start", "end")},
    )
    answers = saved_answers(PATHS.blend, "train")
    assert max(map(len, answers)) == 1
    assert summary["cv"] == pytest.approx(METRICS["span-f1"].score(rows, answers))
