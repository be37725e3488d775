import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn import metrics as sk

from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.metrics.builtin import METRICS, companions, metric_named
from foldwise.metrics.definition import as_array, truth_of
from foldwise.tasks import task_named

STANCES = ("agree", "disagree", "discuss", "unrelated")


def gold(kind, y, labels=()):
    y = np.asarray(y, np.float32)
    labels = labels or tuple("abcdef"[: max(y.shape[1], 2 * (kind == "binary"))])
    return Dataset(task_named(kind)("", labels), pd.DataFrame(index=range(len(y))), y)


def written(kind, answers):
    return Dataset(task_named(kind)(""), pd.DataFrame({"answer": as_array(answers)}))


@pytest.mark.parametrize("seed", range(3))
def test_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    flags, guesses = rng.integers(2, size=(2, 80, 3))
    flags[:, 2] *= seed > 0  # a label that is never there
    guesses[:, 2] *= seed > 0
    classes, said = rng.integers(3, size=(2, 80))
    p = rng.dirichlet(np.ones(3), 80)
    tied = p.round(1)
    binary, several = gold("binary", flags[:, :1]), gold("multilabel", flags)
    three, four = gold("multiclass", np.eye(3)[classes]), gold("multiclass", np.eye(4)[classes])
    values, y, g = gold("regression", p[::-1]), flags[:, 0], guesses[:, 0]
    grades, graded = gold("regression", classes[:, None] ** 2), (classes + said) ** 2
    cases = [
        ("f1", binary, g, sk.f1_score(y, g)),
        ("f1", several, guesses, sk.f1_score(flags, guesses, average="micro")),
        ("macro-f1", binary, g, sk.f1_score(y, g, average="macro")),
        ("macro-f1", four, said, sk.f1_score(classes, said, average="macro")),
        (
            "macro-f1",
            several,
            guesses,
            sk.f1_score(flags, guesses, average="macro", zero_division=0),
        ),
        ("accuracy", three, said, sk.accuracy_score(classes, said)),
        ("accuracy", several, guesses, sk.accuracy_score(flags, guesses)),
        ("log-loss", binary, p[:, :1], sk.log_loss(y, p[:, 0])),
        ("log-loss", three, p / 2, sk.log_loss(classes, p)),
        ("auc", binary, tied[:, :1], sk.roc_auc_score(y, tied[:, 0])),
        ("auc", three, p, sk.roc_auc_score(classes, p, multi_class="ovr")),
        ("auc", several, p, sk.roc_auc_score(flags[:, flags.any(0)], p[:, flags.any(0)])),
        ("rmse", values, p, sk.root_mean_squared_error(p[::-1], p)),
        ("pearson", values, p, np.diag(np.corrcoef(p[::-1].T, p.T)[:3, 3:]).mean()),
        ("mcrmse", values, p, sk.root_mean_squared_error(p[::-1], p)),
        ("spearman", values, tied, np.diag(spearmanr(p[::-1], tied).statistic[:3, 3:]).mean()),
        ("qwk", grades, graded, sk.cohen_kappa_score(classes**2, graded, weights="quadratic")),
        ("f0.5", binary, g, sk.fbeta_score(y, g, beta=0.5)),
        ("f2", several, guesses, sk.fbeta_score(flags, guesses, beta=2, average="micro")),
        ("average-precision", binary, tied[:, :1], sk.average_precision_score(y, tied[:, 0])),
        ("average-precision", three, p, sk.average_precision_score(classes, p)),
    ]
    for rows, truth, answers in [(binary, y, g), (four, classes, said), (several, flags, guesses)]:
        for kind in ("micro", "weighted"):
            expected = sk.f1_score(truth, answers, average=kind, zero_division=0)
            cases.append((f"{kind}-f1", rows, answers, expected))
    for rows, truth, answers in [(binary, y, g), (four, classes, said), (binary, y, 0 * g)]:
        cases.append(("mcc", rows, answers, sk.matthews_corrcoef(truth, answers)))
        balanced = sk.balanced_accuracy_score(truth, answers)
        cases.append(("balanced-accuracy", rows, answers, balanced))
    for name, rows, answers, expected in cases:
        assert metric_named(name).score(rows, answers) == pytest.approx(expected, abs=1e-6), name


def test_jaccard_is_over_sets_of_lower_case_words():
    rows = written("substring", ["So so good", "bad!", ""])
    assert METRICS["jaccard"].score(rows, ["so  GOOD day", "bad", ""]) == pytest.approx(5 / 9)


def test_fnc_gives_a_quarter_for_the_right_side():
    rows = gold("multiclass", np.eye(4)[[0, 0, 3, 3]], STANCES)
    assert METRICS["fnc"].score(rows, np.array([0, 2, 3, 1])) == 1.5 / 2.5


def test_spans_merge_when_they_overlap_and_not_when_they_touch():
    rows, score = written("spans", [[0, 10], []]), METRICS["span-f1"].score
    assert score(rows, [np.array([[0, 6], [5, 20]]), np.zeros((0, 2))]) == pytest.approx(2 / 3)
    assert score(rows, [np.array([[0, 2], [2, 20]]), np.zeros((0, 2))]) == pytest.approx(26 / 31)
    assert score(rows, [np.zeros((0, 2)), np.array([[0, 10]])]) == 0


def test_mistakes_are_named():
    with pytest.raises(FoldwiseError, match="did you mean 'log-loss'"):
        metric_named("logloss")
    with pytest.raises(FoldwiseError, match="1 answers for 2 rows"):
        METRICS["f1"].score(gold("binary", [[0], [1]]), np.array([1]))


def test_the_fnc_winners_get_their_published_scores(real_data):
    with zipfile.ZipFile(real_data / "fnc-1.zip") as archive:
        name = next(n for n in archive.namelist() if n.endswith("competition_test_stances.csv"))
        stances = pd.read_csv(archive.open(name))["Stance"].map(STANCES.index)
    rows = gold("multiclass", np.eye(4)[stances], STANCES)
    winners = pd.read_csv(real_data / "known-answers/fnc-1-winners.csv.gz").map(STANCES.index)
    known = {"talos": (9556.5, 0.578), "athene": (9550.75, 0.6), "ucl": (9521.5, 0.579)}
    for team, (points, macro) in known.items():
        assert METRICS["fnc"].score(rows, winners[team].to_numpy()) == points / 11651.25
        assert round(METRICS["macro-f1"].score(rows, winners[team].to_numpy()), 3) == macro


def test_span_scores_are_the_official_scorers(real_data):
    archive = zipfile.Path(real_data / "known-answers/propaganda-dev.zip")
    expected = json.loads((archive / "expected.json").read_text())
    tables = {
        name: np.array((archive / name).read_text().split(), np.int64).reshape(-1, 3)
        for name, values in expected.items()
        if values != "error"
    }
    articles = np.unique(tables["whole_article.tsv"][:, 0])
    found = {name: [t[t[:, 0] == a, 1:] for a in articles] for name, t in tables.items()}
    rows = written("spans", [spans.ravel() for spans in found["gold.tsv"]])
    for name, answers in found.items():
        ours = companions(truth_of(rows), as_array(answers), rows.task)
        ours["f1"] = METRICS["span-f1"].score(rows, answers)
        assert ours == pytest.approx(expected[name], abs=1e-6), name
