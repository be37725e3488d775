"""The vectors of texts that a frozen encoder has read already, for the other folds of its run."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from foldwise.core.dataset import Predictions

MOST_BYTES = 250_000_000  # later texts are not kept


class Embedded:
    def __init__(self) -> None:
        self._vectors: dict[Hashable, Predictions] = {}

    def vectors(
        self, texts: pd.Series, embed: Callable[[pd.Series], Predictions], in_any_batch: bool
    ) -> Predictions:
        """`embed(texts)`, byte for byte. Unless a text's vector has the same bytes `in_any_batch`,
        it is reused only among the very same texts.
        """
        keys: Sequence[Hashable] = texts.tolist()
        if not in_any_batch:
            company = hash(tuple(keys))
            keys = [(company, number) for number in range(len(keys))]
        missing = {key: number for number, key in enumerate(keys) if key not in self._vectors}
        if not missing:
            return np.stack([self._vectors[key] for key in keys])
        fresh = embed(texts.iloc[list(missing.values())].reset_index(drop=True))
        new = dict(zip(missing, fresh, strict=True))
        if (len(self._vectors) + len(new)) * fresh[0].nbytes <= MOST_BYTES:
            self._vectors |= new
        return np.stack([new[key] if key in new else self._vectors[key] for key in keys])


@lru_cache(maxsize=1)
def embedded_by(encoder: Hashable) -> Embedded:
    """`encoder` stands for all that its vectors depend on. Only the latest one's are kept."""
    return Embedded()
