import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.features.augment import Augmenter

TEXT = "Big dogs bark, and 😀 cats isn't sleep"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "v.txt"
    path.write_text("big 1 0 0\nlarge .9 .1 0\nhuge 1 0 0\ndogs 0 1 0\ncats 0 0 1\naa 1 1 1\n")
    return str(path)


def copies(source, seed=0):
    augmenter = Augmenter(source, [TEXT, "large"], seed)
    return [augmenter.copy(TEXT)[0] for _ in range(80)]


def test_all_four_edits_happen_with_synonyms_from_the_texts(source):
    made = copies(source)
    assert TEXT.replace("Big", "Large") in made
    assert any("large" in copy and copy.replace("large ", "") == TEXT for copy in made)
    assert any(sorted(copy) == sorted(TEXT) for copy in made)
    assert any(len(copy.split()) < len(TEXT.split()) for copy in made)
    assert not any(copy == TEXT or "huge" in copy.lower() or "  " in copy for copy in made)


def test_the_seed_decides(source):
    assert copies(source) == copies(source) != copies(source, seed=1)


def test_without_vectors_no_word_is_new():
    words = set(TEXT.replace(",", "").split())
    assert all(set(copy.replace(",", "").split()) <= words for copy in copies(None))


@settings(max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([" ", ", ", "\r\n", " 😀\ufeff", ""]))))
def test_spans_keep_exactly_their_own_words(words):
    text, spans = "", []
    for inside, gap in words:
        start = len(text)
        text += "IN OUI" if inside else "no non"
        spans += [(start, len(text))] * inside
        text += gap
    copy, moved = Augmenter(None, [text], len(text)).copy(text, spans)
    assert len(moved) == len(spans)
    assert all(copy[start:end].isupper() for start, end in moved)
    covered = {at for start, end in moved for at in range(start, end)}
    assert {at for at, sign in enumerate(copy) if sign.isupper()} <= covered
