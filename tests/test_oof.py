"""`foldwise oof` writes files that `model: imported` reads back."""

from pathlib import Path

import numpy as np
import pytest

from foldwise.cli import commands as cli
from tests.tables import read, sentence, table
from tests.workspaces import add, editing_params, foldwise, repro, result

CLASSES = ["=cmd", "target", "-1"]
TASKS = {
    "auc": {"target": lambda i: i % 2},
    "accuracy": {"target": lambda i: CLASSES[i % 3]},
    "log-loss": {"target": lambda i: "abc"[i % 3]},
    "rmse": {"target": lambda i: i / 7 - 2},
    "pearson": {"prediction": lambda i: i / 7, "fold": lambda i: -i / 3},
}


@pytest.fixture(autouse=True)
def _in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(metric, *flags):
    table({"id": lambda i: f"=A{i}" if i % 2 else f"00{i}", "text": sentence}, TASKS[metric], {})
    flags = ["--metric", metric, "--target", *TASKS[metric], *flags]
    add("in", "c", *flags, runs={"linear": {"model": "linear"}})
    repro("c")


@pytest.mark.parametrize(
    ("metric", "flags"), [*((m, []) for m in TASKS), ("auc", ["--only-fold", 1])]
)
def test_a_run_comes_back_as_it_was(metric, flags):
    train(metric, *flags)
    foldwise("oof", "c", "linear", "--output", "oof.csv", "--test-output", "test.csv")
    with editing_params() as document:
        keys = {"competition": "c", "model": "imported", "oof": "oof.csv", "test": "test.csv"}
        document["runs"]["back"] = keys
    repro("c")
    for part, predictions in result("c-linear").predictions.items():
        np.testing.assert_allclose(result("back").predictions[part], predictions, atol=1e-6)


def test_users_text_is_no_formula_and_no_data_is_overwritten(capsys):
    train("accuracy")
    foldwise("oof", "c", "--output", "oof.csv")
    header, *rows = read("oof.csv")
    assert header[1:3] == ["fold", "target"] and len(rows) == 40
    assert [row[0] for row in rows[:2]] == ["000", "'=A1"]
    assert {row[2] for row in rows} == {"'=cmd", "target", "'-1"}
    before = Path("data/c/train.csv").read_bytes()
    assert cli.main(["oof", "c", "--output", "data/c/train.csv"]) == 1
    assert cli.main(["oof", "c", "linaer", "--output", "oof.csv"]) == 1
    assert "did you mean 'c-linear'" in capsys.readouterr().err
    assert Path("data/c/train.csv").read_bytes() == before


def test_predictions_are_not_set_beside_folds_that_were_made_later(capsys):
    train("auc")
    with editing_params() as document:
        document["competitions"]["c"]["validation"]["seed"] = 5
    foldwise("stage", "prepare", "c")
    assert cli.main(["oof", "c", "--output", "oof.csv"]) == 1
    assert "changed: run `foldwise run c`" in capsys.readouterr().err
