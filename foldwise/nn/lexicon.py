"""Words, and a fixed vector for any word, whether or not it was seen in training."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from foldwise.text.vectors import Combine, Matrix, locate, look_up

_UNSPACED = r"\u0e00-\u0eff\u3040-\u9fff"  # Thai, Lao, kana and Han: a token per character
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0970-\u0dff])"
# As GloVe's corpora were cut: "don't" is "do" and "n't". Masked numbers ("###") stay whole.
_TOKEN = re.compile(rf"(?i)[a-z]+(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|{_LETTER}+|#+|\S")
SIZE = 50  # of vectors, when there is no source
NOISE = 0.7  # unknown words get values within this much of zero, about as large as GloVe's


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(text.replace("’", "'"))


class Lexicon:
    """It reads its sources only for words that it has not yet been asked about."""

    def __init__(self, sources: Sequence[str], combine: Combine) -> None:
        self.sources, self.combine = sources, combine
        self.places: dict[str, int] = {}
        self.table: Matrix = look_up(sources, [], combine)[0] if sources else _noise([], SIZE)
        self.found: NDArray[np.bool_] = np.zeros(0, bool)  # whether a source has the word

    @property
    def size(self) -> int:
        return self.table.shape[1]

    def index(self, words: Sequence[str]) -> NDArray[np.int32]:
        """Where some distinct words lie in `table`."""
        if new := [word for word in words if word not in self.places]:
            vectors, found = _noise(new, self.size), np.zeros(len(new), bool)
            if self.sources:
                read, found = look_up(self.sources, new, self.combine)
                vectors[found] = read[found]
            self.places |= {word: at for at, word in enumerate(new, len(self.table))}
            self.table, self.found = np.vstack([self.table, vectors]), np.r_[self.found, found]
        return np.array([self.places[word] for word in words], np.int32)


def lexicon(sources: Sequence[str], combine: Combine) -> Lexicon:
    """One for all of a run's folds in this process, as a large file takes a minute to read."""
    files = [locate(source)[0].stat() for source in sources]
    return _shared(tuple(sources), combine, *((f.st_ino, f.st_size, f.st_mtime_ns) for f in files))


@lru_cache(maxsize=2)
def _shared(sources: tuple[str, ...], combine: Combine, *_versions: object) -> Lexicon:
    return Lexicon(sources, combine)


def _noise(words: Sequence[str], size: int) -> Matrix:
    """Made from the spelling, so that a name matches itself in any text, fold or process."""
    raw = b"".join(hashlib.shake_128(word.lower().encode()).digest(size) for word in words)
    return np.frombuffer(raw, np.int8).reshape(-1, size) * np.float32(NOISE / 128)
