"""`foldwise compare` with the results of a git revision."""

import shutil
from argparse import Namespace
from pathlib import Path

import pytest
from dvc.repo import Repo

from foldwise.cli import commands as cli
from foldwise.cli import compare
from foldwise.core.workspace import opened
from tests.tiny import SAMPLES
from tests.workspaces import add, editing_params, foldwise, repro, shell

RUNS = {"linear": {"model": "linear"}, "gbm": {"model": "gbm", "trees": 10, "families": ["custom"]}}
NOISE = "def mark(rows):\n    return rows['text'].str.len() % 2\n"
ANSWER = (
    "import pandas as pd\n"
    f"_TRAIN = pd.read_csv({str(SAMPLES / 'toy-questions/train.csv')!r})\n"
    "def mark(rows):\n"
    "    return rows['text'].isin(_TRAIN.query('target == 1')['question_text']) * 1\n"
)


def commit(*words):
    shell(".", "git", "add", "--all")
    shell(".", "git", "commit", "--allow-empty", "-m", "Work")
    if words:
        shell(".", "git", *words)


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    """A workspace whose first results, with a useless feature, are tagged `v1+noise`."""
    folder = tmp_path_factory.mktemp("compare")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        foldwise("init", ".")
        add(SAMPLES / "toy-questions", "q", runs=RUNS)
        Path("features/custom.py").write_text(NOISE)
        commit("tag", "untrained")
        foldwise("stage", "watch")
        repro("q", stages=())
        with Repo() as repo:
            for stage in ("prepare@q", "train@q-linear", "train@q-gbm"):
                repo.commit(stage, force=True)
        commit("tag", "v1+noise")
    return folder


@pytest.fixture(autouse=True)
def workspace(committed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(committed, tmp_path / "copy"))


def compared(capsys, *words):
    capsys.readouterr()
    foldwise("compare", "q", *words)
    return capsys.readouterr().out.splitlines()


def refusal(capsys, *words):
    capsys.readouterr()
    assert cli.main(["compare", "q", *words]) == 1
    return capsys.readouterr().err


def test_a_revision_holds_for_the_runs_after_it():
    assert compare.members("a+HEAD~1:b+c") == [("a", ""), ("b", "HEAD~1"), ("c", "HEAD~1")]
    assert compare.members("v1+noise:a+b") == [("a", "v1+noise"), ("b", "v1+noise")]


def test_a_features_before_and_after_are_paired(capsys, monkeypatch):
    before = compared(capsys, "gbm", "linear+gbm")
    Path("features/custom.py").write_text(ANSWER)
    assert "the features' code changed" in refusal(capsys, "HEAD:gbm", "gbm")
    repro("q", stages=())
    foldwise("gc")
    folder = Path.cwd()
    monkeypatch.chdir(folder.parent)
    with opened(folder):
        capsys.readouterr()
        compare.run(Namespace(name="q", first="HEAD:gbm", others=["v1+noise:linear+gbm", "gbm"]))
    old, blend, new = capsys.readouterr().out.splitlines()
    assert [line.split()[1:] for line in (old, blend)] == [line.split()[1:] for line in before]
    assert "f1 1.0000" in new and new.endswith("better")


def test_a_run_that_is_gone_from_params_can_still_be_compared(capsys):
    with editing_params() as document:
        document["runs"]["q-new"] = document["runs"].pop("q-linear")
    repro("q", stages=())
    assert "+0.0000 (+0.0000 to +0.0000)" in compared(capsys, "HEAD:linear", "new")[1]


def test_revisions_without_the_results_are_refused(capsys):
    assert "git knows no revision 'HAED'" in refusal(capsys, "HAED:gbm", "gbm")
    assert "git knows no revision '--all'" in refusal(capsys, "gbm", "gbm+--all:gbm")
    assert "no run 'gmb' at HEAD; did you mean 'q-gbm'" in refusal(capsys, "HEAD:gmb", "gbm")
    assert "untrained has no results of q" in refusal(capsys, "untrained:gbm", "gbm")
    with editing_params() as document:
        document["runs"]["q-gbm"]["trees"] = 3
    commit()
    assert "was not trained with the keys" in refusal(capsys, "HEAD:gbm", "linear")
    shutil.rmtree(".dvc/cache")
    assert "is not in DVC's cache" in refusal(capsys, "HEAD:linear", "linear")


@pytest.mark.parametrize("changed", ["folds", "training rows", "labels"])
def test_other_rows_or_folds_are_refused(changed, capsys):
    train = Path("data/q/train.csv")
    text = train.read_text()
    train.unlink()
    edits = {"training rows": text + "new,More?,0\n", "labels": text.replace(",0\n", ",1\n", 1)}
    train.write_text(edits.get(changed, text))
    if changed == "folds":
        with editing_params() as document:
            document["competitions"]["q"]["validation"]["folds"] = 3
    foldwise("stage", "prepare", "q")
    assert f"HEAD has other {changed} than" in refusal(capsys, "HEAD:gbm", "HEAD:linear")
