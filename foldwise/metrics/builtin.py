"""The built-in metrics. Over several target columns, each is the mean of the columns' scores,
except `micro-f1`, `f1` and `fB`, which pool them, and `accuracy`, which needs a whole row right."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.task import Task
from foldwise.core.workspace import user_module
from foldwise.metrics import confusion, spans
from foldwise.metrics.definition import Array, Floats, Metric

CLASSES = ("binary", "multiclass", "multilabel")
F_BETA = re.compile(r"f(\d+(?:\.\d+)?)")  # such as f0.5 and f2
RANKED = re.compile(r"(map|ndcg|mrr|recall|precision)(@|[-_]?at[-_]?)?\d+|map|ndcg|mrr")


def _ratio(sums: Floats) -> float:
    return float(sums[0] / sums[1])


def _right(truth: Array, answers: Array, task: Task) -> Floats:
    same = ((truth > 0.5) == (answers > 0.5)).all(1) if truth.ndim == 2 else truth == answers
    return np.array([np.count_nonzero(same), len(truth)], float)


def _fnc_points(truth: Array, answers: Array, task: Task) -> Floats:
    """The points earned, and the most that could be."""
    if "unrelated" not in task.labels:
        raise FoldwiseError("the fnc metric needs a class 'unrelated': choose macro-f1 or accuracy")
    unrelated = task.labels.index("unrelated")
    related = truth != unrelated
    sides = np.count_nonzero(related == (answers != unrelated))
    exact = np.count_nonzero(related & (truth == answers))
    return np.array([sides + 3 * exact, len(truth) + 3 * np.count_nonzero(related)]) / 4


def _log_loss(truth: Array, answers: Array, task: Task) -> Floats:
    """As Kaggle's: a row's class probabilities are scaled to sum to 1, and clipped at 1e-15."""
    given = np.clip(answers.astype(float), 1e-15, None)
    if task.link.exclusive:
        right = given[np.arange(len(truth)), truth] / given.sum(1)
    else:
        right = np.where(truth.reshape(given.shape) > 0.5, given, 1 - given)
    return np.array([-np.log(np.clip(right, 1e-15, 1)).sum(), right.size])


def column_auc(positive: Array, predictions: Array) -> float:
    hits, others = np.sort(predictions[positive]), np.sort(predictions[~positive])
    beaten = np.searchsorted(others, hits, "left") + np.searchsorted(others, hits, "right")
    return float(beaten.sum() / (2 * len(hits) * len(others)))


def _columns(truth: Array, answers: Array, task: Task) -> list[tuple[Array, Array]]:
    """Each output's positives and predictions. One with a single class cannot be ranked."""
    if task.link.exclusive:
        truth = truth[:, None] == np.arange(task.width)
    columns = zip(truth.reshape(answers.shape).T > 0.5, answers.T, strict=True)
    return [(gold, predictions) for gold, predictions in columns if 0 < gold.sum() < len(gold)]


def _auc(truth: Array, answers: Array, task: Task) -> Floats:
    return np.array([column_auc(*column) for column in _columns(truth, answers, task)] or [0.5])


def _average_precision(truth: Array, answers: Array, task: Task) -> Floats:
    from sklearn.metrics import average_precision_score

    columns = _columns(truth, answers, task)
    return np.array([average_precision_score(*column) for column in columns] or [0.0])


def _squares(truth: Array, answers: Array, task: Task) -> Floats:
    errors = truth.astype(float) - answers.reshape(truth.shape)
    return np.append((errors**2).sum(0), len(truth))


def _rmse(sums: Floats) -> float:
    return float(np.sqrt(sums[:-1] / sums[-1]).mean())


def _pearson(truth: Array, answers: Array, task: Task) -> Floats:
    """A constant column correlates with nothing: it counts as 0."""
    x, y = (values.reshape(truth.shape).astype(float) for values in (truth, answers))
    x, y = x - x.mean(0), y - y.mean(0)
    spread = np.sqrt((x * x).sum(0) * (y * y).sum(0))
    return (x * y).sum(0) / np.where(spread > 0, spread, 1)


def _spearman(truth: Array, answers: Array, task: Task) -> Floats:
    from scipy.stats import rankdata

    return _pearson(rankdata(truth, axis=0), rankdata(answers.reshape(truth.shape), axis=0), task)


def _quadratic_kappa(truth: Array, answers: Array, task: Task) -> Floats:
    """As in scikit-learn, the grades that occur are taken to lie equally far apart."""
    both = np.stack([truth, answers.reshape(truth.shape)]).astype(np.float32)
    kappas = []
    for column in np.moveaxis(both, 2, 0):
        gold, given = np.unique(column, return_inverse=True)[1].reshape(column.shape)
        by_chance = gold.var() + given.var() + (gold.mean() - given.mean()) ** 2
        kappas.append(1 - np.mean((gold - given) ** 2) / by_chance if by_chance else 0.0)
    return np.array(kappas)


def word_jaccard(gold: str, answer: str) -> float:
    a, b = set(gold.lower().split()), set(answer.lower().split())
    return len(a & b) / len(a | b) if a or b else 1.0


def _jaccard(truth: Array, answers: Array, task: Task) -> Floats:
    return np.array([sum(map(word_jaccard, truth, answers)), len(truth)])


def _overlaps(truth: Array, answers: Array, task: Task) -> Floats:
    return spans.overlaps(spans.flattened(truth), spans.flattened(answers))


def _span_f1(sums: Floats) -> float:
    return spans.precision_recall_f1(sums)[2]


def _by_class(name: str, tasks: tuple[str, ...], total: Callable[[Floats], float]) -> Metric:
    return Metric(name, tasks, "label", confusion.class_counts, total)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("f1", ("binary", "multilabel"), "label", confusion.counts, confusion.pooled_f),
        _by_class("macro-f1", CLASSES, confusion.macro_f1),
        _by_class("micro-f1", CLASSES, confusion.pooled_f),
        _by_class("weighted-f1", CLASSES, confusion.weighted_f1),
        _by_class("balanced-accuracy", ("binary", "multiclass"), confusion.balanced_accuracy),
        _by_class("mcc", ("binary", "multiclass"), confusion.matthews),
        Metric("accuracy", CLASSES, "label", _right, _ratio),
        Metric("log-loss", CLASSES, "score", _log_loss, _ratio, higher_is_better=False),
        Metric("auc", CLASSES, "score", _auc, np.mean, additive=False),
        Metric("average-precision", CLASSES, "score", _average_precision, np.mean, additive=False),
        Metric("mcrmse", ("regression",), "score", _squares, _rmse, higher_is_better=False),
        Metric("rmse", ("regression",), "score", _squares, _rmse, higher_is_better=False),
        Metric("pearson", ("regression",), "score", _pearson, np.mean, additive=False),
        Metric("spearman", ("regression",), "score", _spearman, np.mean, additive=False),
        # Grades are a regression with tuned cut points, since classes would ignore their order.
        Metric("qwk", ("regression",), "label", _quadratic_kappa, np.mean, additive=False),
        Metric("jaccard", ("substring",), "label", _jaccard, _ratio),
        Metric("fnc", ("multiclass",), "label", _fnc_points, _ratio, odd_class="unrelated"),
        Metric("span-f1", ("spans",), "label", _overlaps, _span_f1),
    )
}


def metric_named(name: str) -> Metric:
    """A built-in metric, or one of the user's from `custom.py`, which wins over a built-in."""
    own = getattr(user_module("pipeline.scoring.custom"), "__dict__", {})
    known = METRICS | {m.name: m for m in own.values() if isinstance(m, Metric)}
    if (found := known.get(name.replace("_", "-"))) is None:
        if (beta := F_BETA.fullmatch(name)) and float(beta[1]) > 0:
            total = partial(confusion.pooled_f, beta=float(beta[1]))
            return replace(METRICS["f1"], name=name, total=total)
        if RANKED.fullmatch(name.lower()):
            raise FoldwiseError(
                f"{name} scores ranked answers, several labels in a cell with the best first, "
                "and ranked answers are not modelled: only a metric of one answer a row can be used"
            )
        raise FoldwiseError(
            f"unknown metric '{name}'; {nearest(name, known)} "
            "(your own is one function in pipeline/scoring/custom.py)"
        )
    return found


def companions(truth: Array, answers: Array, task: Task) -> dict[str, float]:
    """Figures that are read beside the task's metric, by name."""
    if task.metric == "fnc":
        return {"macro-f1": METRICS["macro-f1"].measure(truth, answers, task)}
    if METRICS["span-f1"].suits(task):
        precision, recall, _ = spans.precision_recall_f1(_overlaps(truth, answers, task))
        return {"precision": precision, "recall": recall}
    if F_BETA.fullmatch(task.metric):
        hits, gold, predicted = confusion.counts(truth, answers, task).sum(1).tolist()
        return {"precision": hits / max(predicted, 1), "recall": hits / max(gold, 1)}
    return {}
