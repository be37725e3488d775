import json
from pathlib import Path

import pytest
from matplotlib import pyplot

from foldwise.notebooks import explore
from tests.conftest import ROOT
from tests.scored import make_rows


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "regression", "spans"])
def test_each_task_can_be_explored(kind, monkeypatch):
    monkeypatch.setattr(pyplot, "show", pyplot.close)
    train = make_rows(kind, "", 90)
    if not train.task.per_character:
        train.frame.loc[
            train.y[:, 0] > (3 if kind == "regression" else 0), train.text_columns[0]
        ] += " telltale"
    parts = {"train": train, "test": make_rows(kind, "", 30, seed=1).unlabelled()}
    explore.lengths(parts)
    assert len(explore.sample(parts)) == 10
    assert explore.by_fold(parts)["rows"].tolist() == [30, 30, 30]
    assert explore.data_checks(parts).loc["test rows that are in train", "found"] == 0
    leading = [words.split()[0] for words in explore.predictive_words(parts)["for"]]
    assert ("telltale" in leading) != train.task.per_character


def test_the_notebook_runs_in_an_empty_workspace(tmp_path, monkeypatch, capsys):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "params.yaml").write_text("competitions: {}\nruns: {}\n")
    monkeypatch.chdir(tmp_path / "notebooks")
    cells = json.loads((ROOT / "notebooks/explore.ipynb").read_text())["cells"]
    exec("\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code"), {})
    assert "no competition yet" in capsys.readouterr().out
    assert Path.cwd() == tmp_path / "notebooks"
