"""A competitor's day, through the real `foldwise` and `dvc` commands. The tests go in order."""

import json
import re

import pytest

from foldwise import presets
from tests.tiny import SAMPLES, tiny_encoder
from tests.workspaces import editing_params, shell, tiny_run


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    top = tmp_path_factory.mktemp("repro")
    folder, encoder = top / "my work", tiny_encoder(top / "encoder")
    shell(top, "foldwise", "init", folder)
    flags = ["--name", "s", "--preset", "quick", "--folds", 2]
    shell(folder, "foldwise", "add", SAMPLES / "toy-stance", *flags)
    gated = tiny_run(encoder, gate=["gbm"], gate_label="unrelated", long_text="best-sentences")
    with editing_params(folder) as document:
        document["runs"] = presets.complete("s", {"gbm": {"model": "gbm"}, "net": gated})
    (top / "first.log").write_text(shell(folder, "dvc", "repro"))
    return folder


def weights(folder):
    files = (folder / "work/s/jobs").glob("*/model/weights.safetensors")
    return {file: file.stat().st_mtime_ns for file in files}


def test_repro_trains_in_a_notebook_and_ends_with_the_score_and_paths(workspace):
    log = (workspace.parent / "first.log").read_text()
    assert "s-net, fold 1, seed 0 (job 2 of 2" in log
    assert "submissions/s.csv" in log and "reports/s/index.html" in log
    assert (workspace / "submissions/s.csv").read_text().startswith("Headline,Body ID,Stance")
    metrics = json.loads((workspace / "reports/s/metrics.json").read_text())
    assert (metrics["metric"], set(metrics["runs"])) == ("fnc", {"s-gbm", "s-net"})
    assert metrics["cv"] > 0.6
    assert "image/png" in (workspace / "reports/s/notebooks/s-net.ipynb").read_text()


def test_weights_are_on_disk_once(workspace):
    copies = [*workspace.glob("work/**/weights.safetensors")]
    assert len(copies) == 4
    assert {file.stat().st_nlink for file in copies} == {3}  # the store, the run and DVC's cache


def test_a_second_repro_does_nothing(workspace):
    log = shell(workspace, "dvc", "repro")
    assert re.findall("Running stage '(.*)'", log) == ["watch"]
    assert json.loads(shell(workspace, "dvc", "status", "--json")) == {"watch": ["always changed"]}


def test_editing_a_feature_and_adding_a_seed_repeat_no_neural_job(workspace):
    before, stored = weights(workspace), len([*(workspace / "work/s/jobs").iterdir()])
    with (workspace / "features/custom.py").open("a") as file:
        file.write("\ndef size(rows):\n    return rows['text'].str.len()\n")
    with editing_params(workspace) as document:
        document["runs"]["s-gbm"]["trees"] = 15
        document["runs"]["s-net"]["seeds"] = [0, 1]
    shell(workspace, "dvc", "repro")
    after = weights(workspace)
    assert len(after) == 4 and before.items() < after.items()
    assert len([*(workspace / "work/s/jobs").iterdir()]) == stored + 4


def test_a_run_like_another_is_the_only_one_that_trains(workspace):
    with editing_params(workspace) as document:
        document["runs"]["s-more"] = {"competition": "s", "like": "s-gbm", "trees": 20}
    log = shell(workspace, "dvc", "repro")
    assert re.findall("Running stage '(train.*)'", log) == ["train@s-more"]


def test_an_edited_stage_script_is_what_runs(workspace):
    with (workspace / "pipeline/submit.py").open("a") as file:
        file.write("    print('my own step')\n")
    assert "my own step" in shell(workspace, "dvc", "repro")


def test_predict_gives_the_submission_in_a_second_clone(workspace):
    top, submission = workspace.parent, (workspace / "submissions/s.csv").read_bytes()
    shell(workspace, "dvc", "remote", "add", "--default", "store", top / "remote")
    shell(workspace, "git", "add", "--all")
    shell(workspace, "git", "commit", "-m", "First results")
    shell(workspace, "dvc", "push")
    shell(top, "git", "clone", workspace, "clone")
    shell(top / "clone", "dvc", "pull")
    stances = "s/competition_test_stances_unlabeled.csv"
    shell(top / "clone/data", "foldwise", "predict", "s", stances, "--output", "../again.csv")
    assert (top / "clone/again.csv").read_bytes() == submission
    assert "jobs are finished already" in shell(
        top / "clone", "foldwise", "stage", "train", "s-net"
    )


def test_experiments_and_metrics(workspace):
    log = shell(workspace, "dvc", "exp", "run", "-S", "competitions.s.validation.folds=2")
    assert "Running stage 'train" not in log
    assert "reports/s/metrics.json" in shell(workspace, "dvc", "metrics", "show")


def test_bad_data_gets_one_line_and_loses_nothing(workspace):
    kept = [workspace / name for name in ("submissions/s.csv", "reports/s/metrics.json")]
    before = [file.read_bytes() for file in kept]
    with (workspace / "data/s/train_stances.csv").open("a") as file:
        file.write("A headline,987654,agree\n")
    log = shell(workspace, "dvc", "repro", fails=True)
    (line,) = [line for line in log.splitlines() if line.startswith("foldwise:")]
    assert "train_stances.csv" in line and "987654" in line and "Traceback" not in log
    assert [file.read_bytes() for file in kept] == before
    assert (workspace / "work/s/prepared/train.parquet").exists()
    assert (workspace / "data/s/train_stances.csv").stat().st_mode & 0o200, "it must be correctable"
