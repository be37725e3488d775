"""The n-gram matrix and the FNC-1 baseline's features, each beside the usual way to make it."""

import operator
import re
import zipfile
from collections.abc import Callable
from functools import lru_cache, reduce

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.grown import splice
from benchmarks.harness import Row, Setup
from benchmarks.workspaces import ARCHIVES, prepared
from foldwise.features.cues import BASELINE_REFUTING, STOP
from foldwise.features.fnc_baseline import CHARACTER_GRAMS, WORD_GRAMS, baseline_features
from foldwise.features.lexicon import ENDING
from foldwise.features.ngrams import text_blocks
from foldwise.text.tokens import Tokens, distinct_texts

QUESTIONS = 300_000


def _questions(setup: Setup) -> pd.Series:
    with zipfile.ZipFile(setup.data / ARCHIVES["quora"]) as files:
        questions = pd.read_csv(files.open("train.csv"), keep_default_na=False)
    return splice(questions, int(QUESTIONS * setup.scale), 0)["question_text"]


def our_ngrams(setup: Setup) -> Callable[[], None]:
    """The whole matrix is built, for a fair comparison. The linear model stops at its factors."""
    texts = _questions(setup)

    def work() -> None:
        chains = (block.factors(block.idf(2)) for _, block in text_blocks(texts, 2, 5))
        sparse.hstack([reduce(operator.matmul, chain) for chain in chains], format="csr")

    return work


def sklearn_ngrams(setup: Setup) -> Callable[[], None]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = _questions(setup).tolist()

    def work() -> None:
        common = {"min_df": 2, "sublinear_tf": True, "dtype": np.float32}
        words = TfidfVectorizer(ngram_range=(1, 2), **common)
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), **common)
        sparse.hstack([words.fit_transform(texts), characters.fit_transform(texts)], format="csr")

    return work


def _pairs(setup: Setup) -> pd.DataFrame:
    """A smaller scale keeps some of the bodies, each with all its headlines."""
    frames = [rows.frame[rows.text_columns] for _, rows in prepared(setup.data, "fnc-1")]
    pairs = pd.concat(frames, ignore_index=True).set_axis(["headline", "body"], axis=1)
    codes, bodies = pd.factorize(pairs["body"])
    return pairs[codes < len(bodies) * setup.scale]


def our_fnc(setup: Setup) -> Callable[[], None]:
    pairs = _pairs(setup)

    def work(frame: pd.DataFrame = pairs) -> None:
        texts, (left, right) = distinct_texts(frame["headline"], frame["body"])
        baseline_features(Tokens.of(texts), left, right)

    work(pairs.head(1))  # Numba compiles once per installation, in about 2 s
    return work


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return re.sub(ENDING, r"\1", word)


def one_pair(headline: str, body: str) -> list[float]:
    """The same 44 features, from sets and `in` on strings. Each text is cleaned once per pair."""
    own, theirs = (
        re.findall(r"\w+(?:'\w+)*", text.lower().replace("’", "'")) for text in (headline, body)
    )
    wanted, text = " ".join(own), " ".join(theirs)
    regions = [f" {text} ", f" {text} "[:257]]  # a word must end within the first 255
    stop = frozenset(STOP)
    grams = [
        [" ".join(own[i : i + n]) for i in range(len(own) - n + 1)] for n in (1, *WORD_GRAMS)
    ] + [[word for word in own if word not in stop]]
    values: list[float] = [sum(f" {g} " in r for g in some) for some in grams for r in regions]
    for n in CHARACTER_GRAMS:
        some = [wanted[i : i + n] for i in range(len(wanted) - n + 1)]
        values += [sum(g in region for g in some) for region in (text, text[:255], text[:100])]
    refuting = frozenset(BASELINE_REFUTING)
    values += [sum(word in refuting for word in words) % 2 for words in (own, theirs)]
    values += [word in own for word in BASELINE_REFUTING]
    first, second = ({_stem(word) for word in set(words)} for words in (own, theirs))
    return [*values, len(first & second) / max(len(first | second), 1)]


def pair_by_pair(setup: Setup) -> Callable[[], None]:
    pairs = _pairs(setup).to_numpy().tolist()

    def work() -> None:
        np.array([one_pair(*pair) for pair in pairs], np.float32)

    return work


ROWS = [
    Row(
        "ngrams",
        "Word and character n-gram matrix, 300,000 questions",
        "`TfidfVectorizer`",
        our_ngrams,
        sklearn_ngrams,
    ),
    Row(
        "fnc-features",
        "The FNC-1 baseline's 44 features, 75,385 pairs",
        "the same features pair by pair",
        our_fnc,
        pair_by_pair,
    ),
]
