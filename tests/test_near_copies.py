import numpy as np
import pandas as pd
import pytest

from foldwise.data.near_copies import near_copy_codes
from foldwise.data.readers.table import strings


def sentences(count, length=10, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(f"w{n}" for n in rng.integers(5000, size=length)) for _ in range(count)]


def codes(texts):
    return near_copy_codes(strings(texts))


@pytest.mark.parametrize(
    "copy",
    [
        "{}!!",
        "“{}”",
        "RT @someone: {}",
        "RT {}",
        "{} https://t.co/a1B2",
        "{} via @news 🔥",
        "@a @b {} &amp; www.example.com/x",
        "{} #breaking",
        "Wow {}",
    ],
)
def test_a_decorated_copy_joins_its_original_and_no_other(copy):
    originals = sentences(100, length=14)
    found = codes(originals + [copy.format(text) for text in originals])
    assert len(set(found[:100])) == 100
    assert (found[:100] == found[100:]).mean() >= 0.97


def test_a_long_text_with_a_few_words_changed_is_a_copy():
    originals = sentences(50, length=200)
    edited = [" ".join(["Dear", "all", *text.split()[3:-4], "thanks"]) for text in originals]
    found = codes(originals + edited)
    assert (found[:50] == found[50:]).all() and len(set(found)) == 50


def test_copies_in_a_script_without_spaces():
    text = "今天的天气很好我们一起去公园散步吧"
    found = codes([text, f"{text}！！", "明天会下雨所以大家都留在家里看书"])
    assert found[0] == found[1] != found[2]


def test_small_edits_do_not_chain_unlike_texts():
    words = sentences(1, length=400)[0].split()
    windows = [" ".join(words[at : at + 30]) for at in range(300)]
    found = codes(windows + sentences(5000, seed=1))[:300]
    assert max(np.ptp(np.flatnonzero(found == code)) for code in set(found)) < 15


def test_a_shared_template_is_no_copy():
    opening = sentences(1, length=60)[0]
    assert len(set(codes([f"{opening} {end}" for end in sentences(200, 2, seed=1)]))) == 200
    assert len(set(codes([f"see https://example.com/{n}" for n in range(200)]))) == 200


@pytest.mark.parametrize("texts", [[], [""], ["", "!!", "🔥", "https://a.b/c", "@you"]])
def test_texts_without_words_stay_apart(texts):
    assert codes(texts).tolist() == list(range(len(texts)))


@pytest.mark.parametrize(
    "copy",
    ["[USER] {} [URL]", "<user> {} pic.example.com/Ab3", "@USER {} URL", "{}. #news #now! t.co/x"],
)
def test_a_short_copy_with_masks_links_or_hashtags(copy):
    texts = ["the ferry is late", "the bus is late", copy.format("the ferry is late"), "#a", "#b"]
    assert codes(texts).tolist() == [0, 1, 0, 3, 4]


def test_a_text_that_is_cut_off_joins_the_whole_one():
    start = "this morning the old ferry left the harbour"
    whole = f"{start} without its captain, who had gone back to the inn for his hat and his dog"
    other = f"{start} in thick fog, and nobody on the quay could tell which way it had turned"
    texts = [f"RT @a: {whole[:60]}… https://t.co/x", other, whole, f"{start} at ten to six..."]
    found = codes([*texts, f"{whole[:70]}...", "this morning the…"])
    assert pd.factorize(found)[0].tolist() == [0, 1, 0, 2, 0, 3]
