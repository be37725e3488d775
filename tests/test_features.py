import operator
from collections import Counter
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.text_rows import one_pair
from foldwise.core.dataset import SIDE, Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import opened
from foldwise.features.featurizer import Featurizer
from foldwise.features.fnc_baseline import baseline_features
from foldwise.features.lexicon import Lexicon
from foldwise.features.ngrams import text_blocks
from foldwise.features.side_columns import SideColumn
from foldwise.features.style import style_features
from foldwise.tasks import task_named
from foldwise.text.tokens import PlacedTokens, Tokens, distinct_texts


def strings(*texts):
    return pd.Series(texts, dtype="string")


def words_of(tokens):
    return tokens.words.gather(tokens.ids).to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t  stop,\nnow!", ["Don’t", "stop", ",", "now", "!"]),
        ("猫がok", ["猫", "が", "ok"]),
        ("ไทย", ["ไ", "ท", "ย"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("see http://a.example/x?1 🙂", ["see", "http://a.example/x?1", "🙂"]),
        (" \t", []),
    ],
)
def test_tokens_in_any_script(text, expected):
    assert words_of(Tokens.of(strings(text))) == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("aB1 \t\n\r\xa0\u2028\x00\ufeff.'’İ猫🙂", max_size=20), min_size=1))
def test_tokens_point_at_their_characters_and_cover_all_but_spaces(texts):
    tokens, joined = PlacedTokens.of(strings(*texts)), "".join(texts)
    found = [joined[s : s + w] for s, w in zip(tokens.starts, tokens.widths, strict=True)]
    assert found == words_of(tokens)
    assert "".join(found) == "".join(joined.split())
    assert tokens.sentence_sizes.sum() == tokens.sizes.sum()
    assert tokens.sentences_per_text.sum() == len(tokens.sentence_sizes)


def test_a_space_joins_two_marked_tokens_and_never_extends_one():
    tokens = PlacedTokens.of(strings(" ab c d ", " e"))
    values = np.array([[0.5], [1], [0], [1]], np.float32)
    spread = tokens.to_characters(values)
    assert spread[:, 0].tolist() == [0, 0.5, 0.5, 0.5, 1, 0, 0, 0, 0, 1]
    assert np.array_equal(tokens.from_characters(spread), values)


def test_ngram_factors_multiply_to_the_plain_counts():
    texts = ["the cat the hat", "", "A cat", "hat trick"]
    blocks = dict(text_blocks(strings(*texts), 2, 3))
    spelled = blocks["characters"]
    counts = (spelled.counts @ spelled.spelling).toarray()
    plain = [
        Counter(
            gram
            for word in text.lower().split()
            for n in (1, 2, 3)
            for i in range(len(word) + 3 - n)
            if (gram := f" {word} "[i : i + n]) != " "
        )
        for text in texts
    ]
    expected = pd.DataFrame(plain).fillna(0).to_numpy()
    assert sorted(map(tuple, counts.T)) == sorted(map(tuple, expected.T))
    words = reduce(operator.matmul, blocks["words"].factors(blocks["words"].idf(2))).toarray()
    assert words.shape == (4, 2)  # only "cat" and "hat" are in two texts
    assert np.allclose((words**2).sum(axis=1), [1, 0, 1, 1])


def test_the_baseline_features_equal_a_pair_by_pair_version():
    random = np.random.default_rng(0)
    words = "The a fake not hoax dogs dog barked bark it’s É 12 , . extraordinarily".split()  # noqa: SIM905
    heads = [" ".join(random.choice(words, n)) for n in (0, 1, 5, 12, 30)]
    bodies = [" ".join(random.choice(words, n)) for n in (0, 2, 40, 400)]
    bodies += [f"{bodies[3][:at]} {heads[3]}" for at in (0, 70, 230)]
    pairs = random.permutation([(head, body) for head in heads for body in bodies]).tolist()
    texts, (left, right) = distinct_texts(*(strings(*side) for side in zip(*pairs, strict=True)))
    ours = np.column_stack(list(baseline_features(Tokens.of(texts), left, right).values()))
    assert ours.shape[1] == 44
    assert np.allclose(ours, [one_pair(*pair) for pair in pairs])


def test_style_counts():
    lexicon = Lexicon.fit(strings("why is it", "it is"), 0)
    style = style_features(Tokens.of(strings("WHY is it never Paris?!", "")), lexicon)
    expected = {"words": 5, "question mark count": 1, "upper case share": 0.2, "unseen share": 0.4}
    assert {name: style[name][0] for name in expected} == pytest.approx(expected)
    assert all(values[1] == 0 for values in style.values())


def test_side_columns_give_numbers_or_flags():
    prices = strings("1.5", "20", "NA", "NA", "NA", "3", "")
    columns = SideColumn.fit(prices).features("price", strings("7", "NA", "1e999"))
    assert np.array_equal(columns["price"], [7, np.nan, np.nan], equal_nan=True)
    assert columns["price = NA"].tolist() == [False, True, False]
    columns = SideColumn.fit(strings(*"aaabbbc")).features("kind", strings("b", "new"))
    flags = {name: values.tolist() for name, values in columns.items() if "=" in name}
    assert flags == {"kind = a": [False, False], "kind = b": [True, False]}


@pytest.fixture
def user_feature(tmp_path):
    """The values of a feature in `features/custom.py` that returns the given expression."""

    def run(expression, fields=("question",)):
        (tmp_path / "features").mkdir(exist_ok=True)
        (tmp_path / "features/custom.py").write_text(f"def mine(rows):\n    return {expression}\n")
        task = task_named("binary")("f1", ("0", "1"), fields)
        texts = [strings("a!", "b", "c!!"), strings("dddd", "", "e")]
        frame = pd.DataFrame(dict(zip(task.text_columns, texts, strict=False)))
        rows = Dataset(task, frame.assign(**{f"{SIDE}topic": strings("xx", "y", "y")}))
        with opened(tmp_path):
            found = Featurizer.fit(rows).custom(rows.frame)
        return found["custom:mine"].tolist() if found else None

    return run


def test_a_users_feature_is_one_function(user_feature):
    assert user_feature("rows['text'].str.count('!')") == [1, 0, 2]
    assert user_feature("None") is None


@pytest.mark.parametrize(
    ("fields", "column", "lengths"),
    [
        (("question",), "question", [2, 1, 3]),
        (("question",), "topic", [2, 1, 1]),
        (("headline", "body"), "headline", [2, 1, 3]),
        (("headline", "body"), "body", [4, 0, 1]),
        (("headline", "body"), "text2", [4, 0, 1]),
        (("title", "text"), "text", [2, 1, 3]),
    ],
)
def test_a_users_feature_finds_fields_by_name_and_position(user_feature, fields, column, lengths):
    assert user_feature(f"rows[{column!r}].str.len()", fields) == lengths


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("rows['target']", "KeyError.*has the columns topic, text, question"),
        ("[1]", r"shape \(1,\) for 3 rows"),
        ("rows['text']", "return numbers"),
        ("rows['text'].str.len().rank()", "nothing but the row itself"),
    ],
)
def test_a_faulty_feature_is_named(user_feature, expression, message):
    with pytest.raises(FoldwiseError, match=rf"features/custom.py, mine\(\): .*{message}"):
        user_feature(expression)
