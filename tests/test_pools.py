"""Shared n-gram counts give what each fold's texts give alone, and overlapping jobs share time."""

import time
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from foldwise.core import threads
from foldwise.features.lexicon import Lexicon
from foldwise.features.ngrams import pair_blocks, text_blocks, word_blocks
from foldwise.jobs import digests
from foldwise.text import pools, tokens

WORDS = ["the", "Cat", "cats", "sat", "漢字", "don't", "http://a.b/c", "", "\n", "é"]


def texts(count, seed=0):
    rng = np.random.default_rng(seed)
    words = WORDS + [f"w{n}ing" for n in range(300)]
    return pd.Series([" ".join(rng.choice(words, rng.integers(9))) for _ in range(count)])


def contents(first, second):
    found = []
    for name, block in [*text_blocks(first, 3, 4), *pair_blocks(first, second)]:
        factors = [factor.toarray().tolist() for factor in block.factors(block.idf(2))]
        found.append((name, block.keys.tolist(), factors))
    return found, {name: a.tolist() for name, a in asdict(Lexicon.fit(first, 2)).items()}


@pytest.fixture
def splits(monkeypatch):
    """How many texts were tokenised, call by call."""
    sizes, split = [], tokens._Split
    monkeypatch.setattr(tokens, "_Split", lambda some: sizes.append(len(some)) or split(some))
    return sizes


def test_a_fold_gets_what_its_texts_give_alone_from_one_tokenising(splits):
    first, second = texts(120), texts(120, seed=1).astype("category")
    folds = [np.arange(120), np.arange(119, 30, -1), np.array([5, 5, 7])]
    alone = [contents(first.iloc[fold], second.iloc[fold]) for fold in folds]
    splits.clear()
    with pools.sharing(lambda: [first, second]):
        assert [contents(first.iloc[fold], second.iloc[fold]) for fold in folds] == alone
    assert len(splits) == 1


def test_side_columns_together_give_what_each_gives_alone():
    columns = [texts(40), pd.Series([""] * 40), texts(40, seed=3).astype("category")]
    for column, together in zip(columns, word_blocks(columns), strict=True):
        ((_, alone),) = text_blocks(column, 1, 0)
        assert np.array_equal(together.keys, alone.keys)
        for ours, plain in zip(*(b.factors(b.idf(1)) for b in (together, alone)), strict=True):
            assert np.array_equal(ours.toarray(), plain.toarray())


def test_texts_that_no_pool_holds_are_counted_afresh():
    first, other = texts(100), texts(80, seed=2)
    alone = contents(other, other)
    with pools.sharing(lambda: [first]):
        assert contents(other, other) == alone


def test_large_data_is_not_pooled(monkeypatch, splits):
    monkeypatch.setattr(pools, "MOST_BYTES", 100)
    every = texts(200)
    with pools.sharing(lambda: [every]):
        list(text_blocks(every[:70], 1, 0))
    assert splits == [every[:70].nunique()]


def test_results_are_reused_only_for_the_same_few_rows_in_an_open_pool():
    one, other, many = pd.Series(["a b"]), pd.Series(["a c"]), texts(pools.FEW + 1)
    with pools.sharing(lambda: [one]):
        kept = pools.placed_tokens(one)
        assert pools.placed_tokens(one.copy()) is kept
        assert sorted(pools.placed_tokens(other).words) == ["a", "c"]
        assert pools.placed_tokens(many) is not pools.placed_tokens(many)
    assert pools.placed_tokens(one) is not kept


def test_a_categorical_column_has_the_digest_of_its_values(monkeypatch):
    monkeypatch.setattr(digests, "ROWS", 7)
    column = pd.concat([texts(20), pd.Series([None, '"\\', "the"])], ignore_index=True)
    assert digests._of_column(column.astype("category")) == digests._of_column(column)


def test_the_times_of_overlapping_jobs_add_up_to_no_more_than_passed():
    def job(_):
        started = threads.clock()
        time.sleep(0.05)
        return threads.clock() - started

    started = time.monotonic()
    times = threads.each(job, range(5), 3)
    assert min(times) > 0 and sum(times) <= time.monotonic() - started


def test_blas_gets_its_threads_back_after_folds_in_threads(monkeypatch):
    def counts(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    monkeypatch.setattr(threads.pyarrow, "cpu_count", lambda: 2)
    with threadpool_limits(2, "blas"):
        before = counts()
        assert all(found <= {1} for found in threads.each(counts, range(3), 3))
        assert counts() == before
