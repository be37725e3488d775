"""With shuffled labels, the nested estimate sits at chance, through the real quick models.

Every text is there twice with one label, and has words of its own. So the models can learn each
training row by heart, and any leak between folds would show.
"""

import random

import numpy as np
import pytest

from foldwise import params
from foldwise.core.paths import Paths
from foldwise.ensemble.blend import saved_summary
from foldwise.metrics.builtin import METRICS
from tests import tables, workspaces

TEXTS, WORDS = 200, 5
STANCES = ("unrelated", "agree", "disagree", "discuss")


def words(i):
    draw = random.Random(i % TEXTS)
    return ["".join(draw.choices("abcdefghiklmnoprstuw", k=6)) for _ in range(WORDS)]


def shuffled(values, seed=0):
    """Each value for as many texts, whatever they say."""
    dealt = np.random.default_rng(seed).permutation(np.resize(values, TEXTS)).tolist()
    return lambda i: dealt[i % TEXTS]


def targets(kind):
    place = shuffled(range(WORDS))
    return {
        "binary": {"target": shuffled([0, 1])},
        "multiclass": {"target": shuffled(STANCES)},
        "multilabel": {"rude": shuffled([0, 1]), "loud": shuffled([0, 0, 0, 1], seed=1)},
        "regression": {"target": shuffled([-1.4, -0.7, 0.0, 0.7, 1.4])},
        "substring": {"target": lambda i: words(i)[place(i)]},
        "spans": {
            "target": shuffled([f"{7 * k} {7 * k + 6}" for k in range(WORDS)] + [""] * WORDS)
        },
    }[kind]


# The quick runs stack `gbm` on `linear`; under `fnc`, two runs are behind a gate instead.
GATED_SPANS = {
    "sentences": {"model": "linear", "view": "sentence-labels"},
    "linear": {"model": "linear", "view": "sentences", "gate": ["sentences"]},
    "gbm": {"model": "gbm", "inputs": ["linear"], "trees": 20},
}
# Chance is the best score of an answer that ignores the text. Slack is about 3 standard errors.
CASES = [
    ("binary", "auc", 0.5, 0.12, None),
    ("binary", "f1", 2 / 3, 0.05, None),  # all positive
    ("multiclass", "log-loss", np.log(4), 0.05, None),
    ("multiclass", "fnc", 1.5 / 3.25, 0.08, None),  # all of one related stance
    ("multilabel", "auc", 0.5, 0.1, None),
    ("regression", "pearson", 0.0, 0.21, None),
    ("substring", "jaccard", 1 / WORDS, 0.08, None),
    (
        "spans",
        "span-f1",
        2 * 3 / (3 + 34),
        0.06,
        None,
    ),  # whole texts, of which 3 characters in 34 are marked
    ("spans", "span-f1", 2 * 3 / (3 + 34), 0.06, GATED_SPANS),
]


@pytest.mark.parametrize(("kind", "metric", "chance", "slack", "runs"), CASES)
def test_shuffled_labels_score_at_chance(tmp_path, monkeypatch, kind, metric, chance, slack, runs):
    tables.enter(tmp_path, monkeypatch)
    inputs = {"id": str, "text": lambda i: " ".join(words(i))}
    if metric in ("fnc", "pearson"):
        inputs["other"] = lambda i: " ".join(words(i)[:2] + words(i + 1)[2:])
    tables.table(inputs, targets(kind), sample={}, rows=2 * TEXTS)
    workspaces.add("in", "c", "--metric", metric, "--task", kind, "--folds", 3, runs=runs)
    trained = params.load().runs_of("c")
    assert any(run.inputs or run.gate for run in trained.values())
    workspaces.repro("c", stages=["blend"])

    summary = saved_summary(Paths("c").blend)
    for score in (summary["cv"], *summary["runs"].values()):
        assert METRICS[metric].sign * (score - chance) < slack
    assert summary["cv"] == pytest.approx(chance, abs=2 * slack)
