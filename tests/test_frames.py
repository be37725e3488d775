"""DataFrames as people have them give the result of the clean files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.api.typed import typed
from foldwise.stages import everything
from tests.tables import sentence

QUICK = {"preset": "quick", "folds": 2}


@pytest.fixture(autouse=True)
def _without_reports(tmp_path, monkeypatch):
    run = everything.run
    monkeypatch.setattr(everything, "run", lambda *given: run(*given, with_report=False))
    monkeypatch.chdir(tmp_path)


def rows(labels, count=60):
    numbers = range(count)
    texts = [f"{sentence(i)} word{'xyz'[i % len(labels)] * 3}" for i in numbers]
    frame = pd.DataFrame({"id": [100 + i for i in numbers], "text": texts})
    return frame.assign(label=[labels[i % len(labels)] for i in numbers])


def from_files(frame, **flags):
    Path("in").mkdir()
    frame[:48].to_csv("in/train.csv", index=False)
    frame[48:].drop(columns="label").to_csv("in/test.csv", index=False)
    return foldwise.fit("in", **QUICK, **flags)


def from_frames(frame, **flags):
    return foldwise.fit(train=frame[:48], test=frame[48:].drop(columns="label"), **QUICK, **flags)


@pytest.mark.parametrize(
    "untidy",
    [
        lambda frame: frame.astype({"label": "float32", "id": float}).set_axis(range(60, 0, -1)),
        lambda frame: frame.astype("category").set_index("id"),
        lambda frame: frame.convert_dtypes().set_index("id", drop=False),
    ],
)
def test_types_and_indexes_change_nothing(untidy):
    frame = rows([1, 2, 10])
    frame.loc[50, "text"] = np.nan
    clean = from_files(frame, metric="accuracy", target="label")
    result = from_frames(untidy(frame), metric="accuracy", target="label")
    assert result.submission_path.read_bytes() == clean.submission_path.read_bytes()
    pd.testing.assert_frame_equal(result.oof(), clean.oof())
    assert result.oof()["target"].tolist() == frame["label"][:48].tolist()
    assert result.submission()["id"].tolist() == frame["id"][48:].tolist()


def test_lists_in_cells_are_label_lists():
    frame = rows([["red"], np.array(["red", "blue"]), ("green",)])
    result = from_frames(frame, metric="f1", target="label")
    assert {"target:red", "target:blue", "green"} < set(result.oof())
    assert result.cv > 0.9


def test_a_sample_and_dev_rows_may_be_frames():
    frame = rows(["NA", "007", "x"], 72)
    sample = frame[["id"]][48:60].assign(x=0.0, NA=0.0, **{"007": 0.0})
    result = from_frames(frame[:60], metric="log-loss", sample=sample, dev=frame[60:])
    assert list(result.submission()) == list(sample)
    assert result.submission()[["x", "NA", "007"]].sum(axis=1).tolist() == pytest.approx([1] * 12)
    assert result.predictions(part="dev")["id"].tolist() == frame["id"][60:].tolist()
    assert set(result.oof()["target"]) == {"NA", "007", "x"}


def test_other_rows_are_another_competition_and_one_frame_is_enough():
    first, second = (foldwise.fit(rows([True, False], n), metric="f1", **QUICK) for n in (40, 50))
    assert (len(first.oof()), len(second.oof())) == (40, 50)
    assert first.predict(rows([True, False], 2))["label"].tolist() == [True, False]


def test_a_missing_label_is_refused_with_the_frames_name():
    frame = rows([0, 1]).astype({"label": float})
    frame.loc[4, "label"] = np.nan
    with pytest.raises(foldwise.FoldwiseError, match="the DataFrame `train`, row 5: label is emp"):
        from_frames(frame, metric="f1")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2"], [1, -2]),
        (["0.5", "1"], [0.5, 1.0]),
        *((c, c) for c in (["007", "8"], ["nan"], ["1e5"], ["1", "1.0"], ["1_0"], ["1", "x"])),
    ],
)
def test_only_what_loses_nothing_becomes_a_number(cells, values):
    assert list(map(repr, typed(cells))) == list(map(repr, values))
