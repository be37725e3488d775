"""Every stage with `quick`, beside a plain scikit-learn recipe on the same folds."""

import json
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from benchmarks.harness import Row, Setup
from benchmarks.workspaces import ARCHIVES, command, fresh, prepared
from foldwise.core.dataset import Dataset
from foldwise.metrics.builtin import metric_named


def ours(words: str, name: str, setup: Setup) -> Callable[[], float]:
    folder = fresh("repro", setup.data / ARCHIVES[name], name)

    def work() -> float:
        command(folder, *words.split())
        return float(json.loads((folder / "reports" / name / "metrics.json").read_text())["cv"])

    return work


def _matrices(train: Dataset, test: Dataset) -> list[sparse.csr_matrix]:
    """Word and character TF-IDF; for pairs, words of both texts, their product and its sum."""
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    if not train.task.is_pair:
        grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
        fitted = [v.fit_transform(train.text) for v in (words, grams)]
        others = [v.transform(test.text) for v in (words, grams)]
        return [sparse.hstack(blocks).tocsr() for blocks in (fitted, others)]
    words.set_params(ngram_range=(1, 1), stop_words="english")
    words.fit([text for field in train.texts for text in field.unique()])
    matrices = []
    for rows in (train, test):
        columns = (field.factorize() for field in rows.texts)
        first, second = (words.transform(texts)[codes] for codes, texts in columns)
        shared = first.multiply(second)
        matrices.append(sparse.hstack([first, second, shared, 10 * shared.sum(1)]).tocsr())
    return matrices


def recipe(name: str, setup: Setup) -> Callable[[], float]:
    data = prepared(setup.data, name)

    def work() -> float:
        train, test = data.rows("train"), data.rows("test")
        x, x_test = _matrices(train, test)
        probabilities = np.zeros((len(train), len(train.task.labels)))
        for fold in data.folds:
            fit, held = train.trained_in(fold), train.validated_in(fold)
            model = LogisticRegression(C=1 if train.task.is_pair else 4).fit(
                x[fit], train.classes[fit]
            )
            probabilities[held] = model.predict_proba(x[held])
            model.predict_proba(x_test)
        if train.task.is_pair:
            return metric_named(train.task.metric).score(train, probabilities.argmax(axis=1))
        precision, recall, _ = precision_recall_curve(train.classes, probabilities[:, 1])
        return float((2 * precision * recall / (precision + recall + 1e-12)).max())

    return work


ROWS = [
    Row(
        f"{words.split()[1]}-{name}",
        f"`{words}` from nothing, `quick`, {name}",
        "scikit-learn TF-IDF recipe",
        partial(ours, words, name),
        partial(recipe, name),
    )
    for words in ("foldwise run", "dvc repro")
    for name in ("quora", "fnc-1")
]
