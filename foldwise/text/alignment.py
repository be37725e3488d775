"""Moving values between characters and tokens, for any tokenizer. This needs only NumPy.

A token is the characters from its start up to its end. Offsets count through all the texts, one
after another. Tokens may be empty, and may overlap, as the byte tokens of one character do.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.ragged import ranges


def token_means(
    values: NDArray[Any], starts: NDArray[Any], ends: NDArray[Any]
) -> NDArray[np.float32]:
    """(characters, columns) to (tokens, columns): the mean of each token, or 0 for an empty one.

    Sums are taken in the precision of `values`.
    """
    padded = np.concatenate([values, np.zeros((1, values.shape[1]), values.dtype)])
    sums = np.add.reduceat(padded, np.column_stack([starts, ends]).ravel())[::2]
    sizes = ends - starts
    sums[sizes == 0] = 0
    return (sums / np.maximum(sizes, 1)[:, None]).astype(np.float32)


def character_values(
    values: NDArray[Any], starts: NDArray[Any], ends: NDArray[Any], text_edges: NDArray[Any]
) -> NDArray[np.float32]:
    """(tokens, columns) to (characters, columns): the mean of the tokens that hold a character.

    A character between two tokens, such as a space, gets the lower of its neighbours' values, so
    that it can join a span but never extends one. At either end of a text it gets 0. Text i
    holds the characters from `text_edges[i]` up to `text_edges[i + 1]`.
    """
    length, sizes = int(text_edges[-1]), ends - starts
    held = ranges(starts, sizes)
    counts = np.bincount(held, minlength=length)
    result = np.empty((length, values.shape[1]), np.float32)
    for column, per_token in enumerate(values.T):
        sums = np.bincount(held, np.repeat(per_token, sizes), length)
        result[:, column] = sums / np.maximum(counts, 1)

    covered = np.flatnonzero(counts)
    gaps = np.flatnonzero(np.diff(covered) > 1)
    before, after = covered[gaps], covered[gaps + 1]
    inside = text_edges[np.searchsorted(text_edges, before, side="right")] > after
    before, after = before[inside], after[inside]
    lower, widths = np.minimum(result[before], result[after]), after - before - 1
    result[ranges(before + 1, widths)] = np.repeat(lower, widths, axis=0)
    return result
