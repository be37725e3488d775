"""The mapping between tokens and characters, against plain loops."""

import numpy as np
import pytest

from foldwise.text.alignment import character_values, token_means

# Two texts of 8 characters, with an empty one between them. Two byte tokens share character 5.
STARTS, ENDS = np.array([[1, 4, 5, 5, 9, 9, 12], [3, 5, 6, 6, 9, 11, 16]])
EDGES = np.array([0, 8, 8, 16])


def test_a_token_gets_the_mean_of_its_characters():
    values = np.random.default_rng(0).random((16, 2), np.float32)
    wanted = [values[a:b].mean(0) if a < b else [0, 0] for a, b in zip(STARTS, ENDS, strict=True)]
    np.testing.assert_allclose(token_means(values, STARTS, ENDS), wanted, rtol=1e-6)


def test_a_space_joins_tokens_but_never_extends_a_span_or_crosses_into_the_next_text():
    tokens = np.float32([[8], [4], [1], [3], [99], [6], [7]])
    characters = character_values(tokens, STARTS, ENDS, EDGES)[:, 0]
    assert characters.tolist() == [0, 8, 8, 4, 4, 2, 0, 0, 0, 6, 6, 6, 7, 7, 7, 7]


@pytest.mark.parametrize("length", [0, 3])
def test_texts_without_tokens(length):
    none = np.zeros(0, np.int64)
    tokens = token_means(np.ones((length, 1), np.float32), none, none)
    assert tokens.shape == (0, 1)
    assert character_values(tokens, none, none, np.array([0, length])).tolist() == [[0]] * length
