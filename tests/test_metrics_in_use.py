"""Each metric, from `add` to a file whose cells it can score."""

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.cli import commands

WORDS = np.array(["awful", "poor", "fair", "good", "superb"])


@pytest.mark.parametrize(
    ("metric", "classes", "least"),
    [
        ("qwk", 5, 0.8),
        ("spearman", 5, 0.8),
        ("mcc", 3, 0.6),
        ("weighted-f1", 3, 0.7),
        ("balanced-accuracy", 2, 0.8),
        ("f0.5", 2, 0.8),
        ("average-precision", 2, 0.8),
    ],
)
def test_a_planted_signal_is_found_in_cv_and_in_the_file(metric, classes, least, tmp_path, capsys):
    rng = np.random.default_rng(0)
    grades = rng.integers(classes, size=400)
    shown = np.clip(grades + rng.choice([-1, 0, 1], 400, p=[0.05, 0.9, 0.05]), 0, classes - 1)
    texts = [f"{word} w{rng.integers(1e6)} v{rng.integers(1e6)}" for word in WORDS[shown]]
    rows = pd.DataFrame({"id": range(400), "text": texts, "target": grades})
    keys = {"metric": metric, "preset": "quick", "folds": 2, "name": "c", "workspace": tmp_path}
    result = foldwise.fit(train=rows[:300], test=rows[300:].drop(columns="target"), **keys)
    assert result.cv > least
    answers = result.submission()["target"]
    assert answers.isin(range(classes)).all() == (metric not in ("spearman", "average-precision"))

    rows[300:][["id", "target"]].to_csv(tmp_path / "gold.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        capsys.readouterr()
        assert commands.main(["score", "c", "submissions/c.csv", "--gold", "gold.csv"]) == 0
    assert float(capsys.readouterr().out.split()[1]) > least
