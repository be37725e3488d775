"""Easy data augmentation (Wei and Zou 2019), with word-vector neighbours as the synonyms."""

import bisect
import itertools
import random
import re
from collections.abc import Iterable, Sequence

import numpy as np

from foldwise.text.vectors import read_vectors

# Whole words only: "isn't" and "well-known" are never taken apart.
WORD = re.compile(r"\w[\w\u0300-\u036f]*(?:['’-]\w+)*")
EDIT_RATE = 0.1  # the fraction of a text's words that are edited, as the paper advises
NEIGHBOURS = 3
CLOSE = 0.7  # the least cosine between a word and its synonym
# Vector files list words by frequency. The first are function words, whose neighbours are not
# synonyms ("he", "she"), so they are neither replaced nor inserted.
COMMON = 100
COMMON_FRACTION = 0.02

Edits = dict[int, str]  # new forms of words, by their positions


class Augmenter:
    """Synonyms come from the words of `texts`. Without vectors, it only swaps and deletes."""

    def __init__(self, vectors: str | None, texts: Sequence[str], seed: int) -> None:
        self.random = random.Random(seed)
        self.words: list[str] = []
        if vectors is not None:
            used = {word.lower() for text in set(texts) for word in WORD.findall(text)}
            words, matrix = read_vectors(vectors, {word for word in used if word.isalpha()})
            skipped = min(COMMON, int(COMMON_FRACTION * len(words)))
            self.words, matrix = words[skipped:], matrix[skipped:]
            self.unit = matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
        self.places = {word: place for place, word in enumerate(self.words)}
        self.found: dict[int, list[str]] = {}

    def synonyms(self, word: str) -> list[str]:
        place = self.places.get(word.lower())
        if place is None:
            return []
        if place not in self.found:
            cosines = self.unit @ self.unit[place]
            close = np.flatnonzero(cosines >= CLOSE)
            ranked = close[np.argsort(-cosines[close], kind="stable")]
            self.found[place] = [self.words[at] for at in ranked[ranked != place][:NEIGHBOURS]]
        return self.found[place]

    def copy(
        self, text: str, spans: Iterable[Sequence[int]] = ()
    ) -> tuple[str, list[tuple[int, int]]]:
        """The text after one kind of edit, and where its spans now lie.

        The spans' ends cut the text into parts. No edit crosses a cut or empties a part.
        """
        pairs = [(int(start), int(end)) for start, end in spans]
        cuts = sorted({0, len(text), *itertools.chain(*pairs)})
        found = [(bisect.bisect(cuts, match.start()) - 1, match) for match in WORD.finditer(text)]
        found = [(part, match) for part, match in found if match.end() <= cuts[part + 1]]
        edits = self._edits([match[0] for _, match in found], [part for part, _ in found])

        parts = [text[start:end] for start, end in itertools.pairwise(cuts)]
        for place in sorted(edits, reverse=True):
            part, match = found[place]
            head = parts[part][: match.start() - cuts[part]]
            tail = parts[part][match.end() - cuts[part] :]
            if not edits[place]:  # a deleted word takes a space with it
                head, tail = (head, tail[1:]) if tail[:1] == " " else (head.removesuffix(" "), tail)
            parts[part] = head + edits[place] + tail
        moved = dict(zip(cuts, itertools.accumulate(map(len, parts), initial=0), strict=True))
        return "".join(parts), [(moved[start], moved[end]) for start, end in pairs]

    def _edits(self, words: list[str], parts: list[int]) -> Edits:
        """Edits of the first kind, in a random order, that this text allows."""
        count = max(1, round(EDIT_RATE * len(words)))
        order = self.random.sample(range(len(words)), len(words))
        for kind in self.random.sample(["replace", "insert", "swap", "delete"], 4):
            if kind in ("replace", "insert"):
                edits = self._with_synonyms(words, order, count, insert=kind == "insert")
            else:
                edits = _rearranged(words, parts, order, count, swap=kind == "swap")
            if edits:
                return edits
        return {}

    def _with_synonyms(self, words: list[str], order: list[int], count: int, insert: bool) -> Edits:
        edits: Edits = {}
        for place in itertools.islice((at for at in order if self.synonyms(words[at])), count):
            synonym = self.random.choice(self.synonyms(words[place]))
            if insert:
                at = self.random.choice(order)
                edits[at] = f"{synonym} {edits.get(at, words[at])}"
            else:
                edits[place] = synonym.capitalize() if words[place][0].isupper() else synonym
        return edits


def _rearranged(
    words: list[str], parts: list[int], order: list[int], count: int, swap: bool
) -> Edits:
    """Pairs of words from one part: swapped, or one deleted and the other left as it is."""
    edits: Edits = {}
    waiting: dict[int, int] = {}
    for place in order:
        other = waiting.pop(parts[place], None)
        if other is None:
            waiting[parts[place]] = place
        elif count:
            edits |= {place: words[other], other: words[place]} if swap else {place: ""}
            count -= 1
    return edits
