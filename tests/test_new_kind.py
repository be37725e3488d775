"""A new kind of task is one module and a format. This one predicts rates between 0 and 1."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from foldwise import params, presets
from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.core.links import SIGMOID
from foldwise.core.paths import Paths
from foldwise.data.formats.builtin import FORMATS
from foldwise.data.formats.numbers import Numbers
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import Blend
from foldwise.stages import everything
from foldwise.tasks import TASKS, task_named
from foldwise.tasks.decisions import DECISIONS, Decision
from foldwise.tasks.logits import from_logits
from foldwise.tasks.regression import Regression


@pytest.fixture
def rates():
    @dataclass(frozen=True)
    class WholePercent(Decision):
        @classmethod
        def tune(cls, z, sample, metric):
            return cls()

        def __call__(self, z, batch):
            return from_logits(batch.task.link, z).round(2).astype(np.float32)

    class Rates(Regression):
        kind = "rates"
        link = SIGMOID
        extra_metrics = ("rmse",)

        def decision(self, wants):
            return WholePercent

        def describe_label(self, y, column):
            return f"{y[column]:.0%} of readers"

        def quick_runs(self, runs):
            return {"linear": runs["linear"] | {"strength": 10.0}}

    class RateColumns(Numbers):
        tasks = ("rates",)

    FORMATS.append(RateColumns)
    yield
    FORMATS.remove(RateColumns)
    del TASKS["rates"], DECISIONS["WholePercent"]


def posts(count, seed):
    """Each "good" in a post raises its rate, and each "bad" lowers it."""
    rng = np.random.default_rng(seed)
    words = rng.choice(["good", "bad"] * 20 + [f"w{n}" for n in range(200)], (count, 12))
    logits = 1.5 * ((words == "good").any(1).astype(int) - (words == "bad").any(1))
    frame = pd.DataFrame({"id": range(count), "post": map(" ".join, words)})
    return frame.assign(rate=from_logits(SIGMOID, logits).round(3))


def test_a_new_kind_goes_through_every_stage(rates, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("source").mkdir()
    train, test = posts(300, 0), posts(60, 1)
    train.to_csv("source/train.csv", index=False)
    test.drop(columns="rate").to_csv("source/test.csv", index=False)
    data = {"task": "rates", "id": "id", "text": ["post"], "target": ["rate"]}
    data["header"] = ["id", "rate"]
    validation, runs = presets.entries("toy", "quick", Data(**data), "rmse", len(train))
    entry = {"source": "source", "submission": "toy.csv", "metric": "rmse", "data": data}
    document = {"competitions": {"toy": entry | {"validation": validation}}, "runs": runs}
    Path("params.yaml").write_text(yaml.safe_dump(document))

    everything.run(params.load(), "toy")

    paths = Paths("toy")
    rows = Prepared(paths.prepared).rows("train")
    assert pd.Series(rows.y[:, 0]).groupby(rows.frame["fold"]).mean().std() < 0.01
    blend = Blend.load(paths.blend)
    assert blend.members == ["toy-linear"] and blend.decision.stored_as == "WholePercent"
    answers = pd.read_csv("toy.csv")["rate"]
    assert answers.between(0, 1).all() and np.allclose(answers, answers.round(2))
    assert np.sqrt(((answers - test["rate"]) ** 2).mean()) < 0.7 * test["rate"].std()
    assert (
        json.loads((paths.reports / "metrics.json").read_text())["cv"] < 0.7 * train["rate"].std()
    )
    page = (paths.reports / "index.html").read_text()
    assert "82% of readers" in page and "Target against prediction" in page


def test_an_unknown_kind_is_an_error():
    with pytest.raises(
        FoldwiseError, match="unknown task 'multi-class'; did you mean 'multiclass'"
    ):
        task_named("multi-class")
