"""Seeded properties of span and substring decoding, on awkward texts."""

import re

import numpy as np
import pandas as pd
import pytest

from foldwise.core.dataset import Dataset
from foldwise.metrics import spans
from foldwise.tasks import task_named
from foldwise.tasks.decisions import DECISIONS
from foldwise.tasks.decoding import SpanDecoder, SubstringDecoder
from foldwise.tasks.sample import Batch

PIECES = [*"  \n\t.,!“中文😀\ufeff\u00a0", "\r\n", "cat", "e\u0301te\u0301", "42", "слово", "a"]


def batch_of(texts, kind="spans"):
    task = task_named(kind)("span-f1" if kind == "spans" else "jaccard")
    return Batch.of(
        Dataset(task, pd.DataFrame({task.text_columns[0]: pd.Series(texts, dtype=str)})), {}
    )


def random_case(seed, kind):
    rng = np.random.default_rng(seed)
    texts = ["", " ", *("".join(rng.choice(PIECES, rng.integers(30))) for _ in range(12)), ""]
    batch = batch_of(texts, kind)
    return rng, texts, batch, 2 * rng.normal(size=(batch.words.counts.sum(), 1))


def alone(decision, texts, batch, z):
    pieces = zip(texts, np.split(z, batch.words.first[1:-1]), strict=True)
    return [decision(own, batch_of([text], batch.task.kind))[0] for text, own in pieces]


@pytest.mark.parametrize("seed", range(25))
def test_spans_are_whole_words_in_range_and_never_touch(seed):
    rng, texts, batch, z = random_case(seed, "spans")
    decision = SpanDecoder(
        rng.normal(), rng.integers(3), rng.integers(6), seed % 2 == 0, rng.random()
    )
    answers = decision(z, batch)
    for text, found, single in zip(texts, answers, alone(decision, texts, batch, z), strict=True):
        assert np.array_equal(found, single)
        assert (np.diff([-1, *found.ravel(), len(text) + 1]) > 0).all()
        for start, end in found:
            span = text[start:end]
            assert span == span.strip() and len(span) >= decision.min_length
            assert decision.cross_lines or "\n" not in span
            for cut in (start, end):
                around = text[max(cut - 1, 0) : cut + 1]
                assert not (len(around) == 2 and around.isalnum() and max(around) < "\u0e00")
                assert text[cut : cut + 1] != "\u0301"


@pytest.mark.parametrize("seed", range(25))
def test_sure_scores_decode_to_the_spans_that_they_came_from(seed):
    _, texts, batch, z = random_case(seed, "spans")
    gold = SpanDecoder()(z, batch)
    marks = [
        any(a <= i < b for a, b in s)
        for t, s in zip(texts, gold, strict=True)
        for i in range(len(t))
    ]
    again = SpanDecoder(0.5)(batch.words.means(np.array(marks, np.float32)[:, None]), batch)
    assert np.array_equal(spans.flattened(again), spans.flattened(gold))


@pytest.mark.parametrize("seed", range(25))
def test_a_substring_is_a_range_of_its_texts_words(seed):
    rng, texts, batch, z = random_case(seed, "substring")
    decision = SubstringDecoder(rng.normal(), rng.normal() / 5)
    answers = decision(z, batch)
    assert answers == alone(decision, texts, batch, z)
    for text, answer in zip(texts, answers, strict=True):
        assert answer in text and bool(answer) == bool(text.split())
        part, whole = (" ".join(re.findall(r"[中文]|[^\s中文]+", s)) for s in (answer, text))
        assert not answer or f" {part} " in f" {whole} "


def test_a_gap_is_bridged_and_a_short_span_dropped():
    batch, z = batch_of(["aa b cc d e f"]), np.array([[1], [-1], [1], [-1], [-1], [1]])
    assert SpanDecoder()(z, batch)[0].tolist() == [[0, 2], [5, 7], [12, 13]]
    assert SpanDecoder(gap=1, min_length=2)(z, batch)[0].tolist() == [[0, 7]]


def test_a_sure_word_takes_its_doubtful_neighbours_in():
    batch, z = batch_of(["a b c d"]), np.array([[-0.5], [1], [-3], [-0.5]])
    assert SpanDecoder(reach=1)(z, batch)[0].tolist() == [[0, 3]]


def test_the_likelier_of_a_word_and_the_whole_text_is_chosen():
    batch = batch_of(["a b sad c d e f g"] * 2, "substring")
    p = np.repeat([0.35, 0.65], 8)[:, None]
    p[[2, 10]] = 0.99
    assert SubstringDecoder()(np.log(p / (1 - p)), batch) == ["sad", "a b sad c d e f g"]


def test_texts_without_words_have_empty_answers():
    none = np.zeros((0, 1))
    assert SubstringDecoder()(none, batch_of(["", " "], "substring")) == ["", ""]
    assert batch_of([" "]).words.means(np.ones((1, 1), np.float32)).shape == (0, 1)
    assert SpanDecoder()(none, batch_of([""]))[0].shape == (0, 2)


def test_stored_blends_keep_their_decisions_names():
    assert DECISIONS["Spans"] is SpanDecoder and DECISIONS["Substring"] is SubstringDecoder
