import itertools

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.cleaning.cleaner import Cleaner
from foldwise.cleaning.steps import STEPS
from foldwise.core.errors import FoldwiseError
from foldwise.data.cleaning_maps import read_maps

MAPS = read_maps()


def fit(texts, steps, english, known=None):
    return Cleaner.fit(texts, steps, english, MAPS, known)


def clean(text, steps=STEPS, english=True):
    texts = pd.Series([text])
    return fit(texts, steps, english).apply(texts)[0]


@pytest.mark.parametrize(
    ("step", "before", "after"),
    [
        ("lower", "Word  UP\nÉté", "word  up\nété"),
        ("contractions", "Why shouldn’t?", "Why should not?"),
        ("contractions", "I'm sure HE'S Ann's, 'isn't' it", "I am sure HE IS Ann's, 'is not' it"),
        ("contractions", "Won't/wouldn`t've", "Will not/would not have"),
        ("contractions", "dont orthodontist", "do not orthodontist"),
        ("special", "well, resumé", "well , resume"),
        ("special", "the re\u0301sume\u0301 of “Straße” 10²", 'the resume of " Strasse " 10 2'),
        ("special", "a\u00a0b\ufeff 👩🏽‍🚀🇳🇿!", "a b 👩🏽‍🚀 🇳🇿 !"),
        ("misspellings", "Qoura's (qoura) QOURA", "Quora's (quora) QUORA"),
        ("misspellings", "wich sandwich, Norwich", "which sandwich, Norwich"),
        ("digits", "$350 in 1999", "$### in ####"),
    ],
)  # fmt: skip
def test_each_step_alone(step, before, after):
    assert clean(before, [step]) == after


def test_all_steps_respect_words():
    assert clean("Qoura showdown: $350, shouldn’t?") == "quora showdown : $ ### , should not ?"


@pytest.mark.parametrize(
    "text",
    [
        "мой новый ёж", "हिन्दी में क्या है", "がぎぐ パン ｶﾞ", "ㅋㅋ 한국어", "น้ำ ทำ", "می‌خواهم",
        "είναι ωραίο", "tôi yêu việt nam", "le café dont je parle est fermé",
        "die straße ist schön",
    ],
)  # fmt: skip
def test_other_languages_survive_among_english_texts(text):
    texts = pd.Series(["What's a café?", text])
    cleaned = fit(texts, STEPS, english=True).apply(texts)
    assert cleaned.tolist() == ["what is a cafe ?", text]


def test_english_steps_are_off_for_other_languages():
    assert clean("Dont Café, 12 wich", english=False) == "dont café , ## wich"


CORPUS = (
    ["the hospital and the marital question of Johnson in the country"] * 40
    + ["the hopsital", "the hospitall", "a qusetion", "the hospitals", "the martial county"]
    + ["the Johnsson", "the hospitl", "the questin"]
    + ["a carved beam"] * 40
    + ["craved", "craving"]
    + ["a perfect day"] * 40
    + ["prefer a defect"] * 3
    + ["the prefect"]
)


def mined(known=None):
    changes = fit(pd.Series(CORPUS), ["misspellings"], True, known).changes
    return {(row.before, row.after, row[-1]) for row in changes.itertuples()}


def test_rare_words_are_mined_but_not_endings_names_or_look_alikes():
    expected = {("hopsital", "hospital"), ("hospitall", "hospital"), ("qusetion", "question")}
    assert mined() == {(*pair, 1) for pair in expected}


def test_a_vocabulary_protects_its_words_and_exposes_the_rest():
    found = {before for before, *_ in mined({"Hospital", "question", "hopsital", "johnson"})}
    assert found == {"hospitall", "qusetion", "hospitl", "questin"}


def test_saved_cleaner_cleans_the_same(tmp_path):
    cleaner = fit(pd.Series([*CORPUS, "It's 5!"]), STEPS, True)
    cleaner.save(tmp_path)
    loaded = Cleaner.load(tmp_path)
    assert loaded.apply(pd.Series(["A Hopsital!"]))[0] == "a hospital !"
    pd.testing.assert_frame_equal(loaded.changes, cleaner.changes)
    assert set(loaded.changes["step"]) == set(STEPS)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("texts", [[], [""], ["A", "a", "NA", "A", " "]])
def test_any_series_keeps_its_index_and_kind(dtype, texts, monkeypatch):
    monkeypatch.setattr("foldwise.cleaning.cleaner.CHUNK", 2)
    series = pd.Series(texts, index=range(7, 7 + len(texts)), dtype=dtype, name="body")
    cleaned = fit(series, STEPS, True).apply(series)
    assert cleaned.tolist() == [text.lower() for text in texts]
    assert cleaned.index.equals(series.index)
    assert cleaned.name == "body"
    assert (cleaned.dtype == "category") == (dtype == "category")


def test_unknown_step_is_named():
    with pytest.raises(FoldwiseError, match=r"no cleaning step 'stem'.*lower"):
        clean("x", ["stem"])


PIECES = ["isn't", "Qoura", "le", "est", "the", " ", " ", "\n", "é", "\u0301", "’", "7", "#"]
TEXTS = st.lists(st.one_of(st.sampled_from(PIECES), st.text(max_size=4)), max_size=8).map("".join)
SUBSETS = [steps for n in range(6) for steps in itertools.combinations(STEPS, n)]


@settings(max_examples=40, deadline=None)
@given(st.lists(TEXTS, max_size=4), st.sampled_from(SUBSETS))
def test_a_text_is_cleaned_the_same_alone_or_among_others(texts, steps):
    series = pd.Series(texts, dtype=object)
    cleaner = fit(series, steps, True)
    alone = [cleaner.apply(pd.Series([text]))[0] for text in texts]
    assert cleaner.apply(series).tolist() == alone
    assert steps or alone == texts


@settings(max_examples=40, deadline=None)
@given(st.text(st.characters(min_codepoint=0x370, max_codepoint=0x1CFF, categories=["L", "M"])))
def test_no_letter_or_mark_of_another_script_is_lost(word):
    assert clean(f"the {word}", ["contractions", "misspellings", "special"]) == f"the {word}"


@pytest.mark.parametrize("known", [None, ["witness", "alteration", "hospital", "question"]])
def test_rare_words_of_edited_text_stay_and_typos_of_careless_text_go(known):
    edited = ["a witness saw the alteration of the hospital in question"] * 40
    edited += ["the wetness of an altercation", *["and so on " * 20] * 600, "untill " * 9]
    cleaner = fit(pd.Series(edited), ["misspellings"], True, known)
    assert cleaner.changes["before"].tolist() == ["untill"]
    careless = [*edited, "a hopsital", "a qusetion", "the hospitall"]
    cleaner = fit(pd.Series(careless), ["misspellings"], True, known)
    assert cleaner.apply(pd.Series(["hopsital qusetion"]))[0] == "hospital question"
