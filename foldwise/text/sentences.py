"""Sentence splitting, and ranking a text's sentences against a query."""

import math
import re
from collections import Counter

# After a line break, a full stop that no initial or title explains, or a CJK stop.
_BREAK = re.compile(
    r"(?=[\n.!?…。！？])"  # rules most places out at once, which is five times as fast
    r"(?:\n\s*"
    r"|(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Jr|vs))(?<!\b(?:Mrs|Sen|Rep|Gov|Gen))"
    r"[.!?…]+[\"'”’)\]]*\s+(?![a-z\s])"
    r"|[。！？]+[」』”]*\s*)"
)
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")
_STEM = 5  # words match on their first letters, which needs no stemmer and suits many languages


def sentence_bounds(text: str) -> list[int]:
    """Offsets from 0 to `len(text)`. A sentence keeps the white space after it."""
    ends = (match.end() for match in _BREAK.finditer(text))
    return [0, *(end for end in ends if end < len(text)), len(text)]


def stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM] for word in _WORD.findall(text.lower()))


class Passages:
    """One text's sentences, ready to be ranked against many queries."""

    def __init__(self, text: str) -> None:
        self.bounds = sentence_bounds(text)
        self._stems = [stems(text[a:b]) for a, b in zip(self.bounds, self.bounds[1:], strict=False)]
        self._frequency = Counter(stem for sentence in self._stems for stem in sentence)

    def ranked(self, query: frozenset[str]) -> list[int]:
        """Sentence numbers, best first. Long, rare words count most, and so does coming early."""

        def match(number: int) -> float:
            shared = query & self._stems[number]
            weight = math.fsum(len(stem) ** 2 / math.sqrt(self._frequency[stem]) for stem in shared)
            return (weight + _STEM**2) / (number + 1) ** 0.5

        return sorted(range(len(self._stems)), key=match, reverse=True)
