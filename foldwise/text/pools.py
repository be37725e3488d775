"""Work that needs no labels, done once for texts that several folds or models will read.

A pool only saves time. Whoever uses one takes just its own texts' rows, and drops the columns that
these leave empty, so it gets exactly what those texts give alone, and nothing leaks between folds.
"""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.text.arrays import Ints
from foldwise.text.tokens import PlacedTokens, Tokens, distinct_texts

Result = TypeVar("Result")
Fields = Callable[[], Sequence[pd.Series]]  # gives columns of texts, when they are first needed
MOST_BYTES = 30_000_000  # of a pool's distinct texts. Their n-grams take five times as much.
FEW = 64  # up to this many rows, the calls to libraries cost more than the work that they do


class Pool:
    _lock = threading.RLock()  # one for all, as work for one pool may ask another

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._results: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], Result]) -> Result:
        with self._lock:
            if key not in self._results:
                self._results[key] = make()
            result: Result = self._results[key]
            return result

    @property
    def texts(self) -> pd.Series:
        """The distinct texts, or none if they are too many to keep their n-grams."""

        def load() -> pd.Series:
            texts, _ = distinct_texts(*self._fields())
            return texts if texts.nbytes <= MOST_BYTES else pd.Series([], dtype=texts.dtype)

        return self.once("texts", load)

    def places(self, texts: pd.Series) -> Ints | None:
        """Where these lie in the pool, or None if it lacks any."""
        if not 0 < len(texts) <= len(self.texts):
            return None
        found = pc.index_in(pa.array(texts), value_set=pa.array(self.texts))
        return None if found.null_count else found.to_numpy()


_open: list[Pool] = []


@contextmanager
def sharing(*parts: Fields) -> Iterator[None]:
    """Within this block, and in every thread, each part's texts form a pool."""
    pools = [Pool(fields) for fields in parts]
    _open.extend(pools)
    try:
        yield
    finally:
        for pool in pools:
            _open.remove(pool)


def pool_with(texts: pd.Series) -> tuple[Pool, Ints] | None:
    """An open pool that holds all of these texts, and their places in it."""
    for pool in tuple(_open):
        if (places := pool.places(texts)) is not None:
            return pool, places
    return None


def reused(
    key: Hashable, columns: Iterable[pd.Series], make: Callable[[], Iterable[Result]]
) -> Iterable[Result]:
    """`make()`, which reads only `columns`. For a few rows, an open pool keeps all its results."""
    columns = list(columns)
    if len(columns[0]) > FEW or not (pools := _open[:1]):
        return make()
    cells = tuple(tuple(column.tolist()) for column in columns)
    return pools[0].once((key, cells), lambda: list(make()))


def plain_tokens(texts: pd.Series) -> Tokens:
    (tokens,) = reused(Tokens, [texts], lambda: [Tokens.of(texts)])
    return tokens


def placed_tokens(texts: pd.Series) -> PlacedTokens:
    (tokens,) = reused(PlacedTokens, [texts], lambda: [PlacedTokens.of(texts)])
    return tokens
