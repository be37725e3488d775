"""Scores per character are blended and decoded per word, so that no answer cuts a word."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.rows import Index, Rows, Scores, offsets, ranges
from pipeline.scoring.definition import Array
from pipeline.scoring.spans import ROW

SPACE, LETTER, ALONE = 0, 1, 2
# Thai and Lao, Tibetan and Myanmar, Khmer, kana, Han: no space shows where their words end.
UNSPACED = (
    (0xE00, 0x109F),
    (0x1780, 0x17FF),
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)


def _kind(code: int, by_spaces: bool) -> int:
    if chr(code).isspace():
        return SPACE
    spaced = not any(low <= code <= high for low, high in UNSPACED)
    return (
        LETTER if by_spaces or (spaced and unicodedata.category(chr(code))[0] in "LMN") else ALONE
    )


@dataclass(frozen=True)
class Words:
    """Runs of letters and digits, and single other characters.

    For the `jaccard` metric, a word is whatever lies between spaces, as the metric has it.
    """

    texts: Array  # (rows,)
    counts: Index  # (rows,) words in each
    start: Index  # (words,) offsets in the word's own text
    end: Index
    line: Index  # (words,) the line breaks before it, in all texts

    @classmethod
    def of(cls, rows: Rows) -> "Words":
        texts = rows.frame["text"].to_numpy(object)
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
        table = np.zeros(int(codes.max(initial=0)) + 1, np.uint8)
        table[codes] = 1
        seen = np.flatnonzero(table)
        table[seen] = [_kind(code, rows.task.metric == "jaccard") for code in seen.tolist()]
        kinds = table[codes]
        # cut[i]: characters i - 1 and i are not of one word
        cut = np.ones(len(codes) + 1, bool)
        cut[1:-1] = (kinds[1:] != LETTER) | (kinds[:-1] != LETTER)
        cut[rows.starts] = True
        start = np.flatnonzero(cut[:-1] & (kinds != SPACE))
        end = np.flatnonzero(cut[1:] & (kinds != SPACE)) + 1
        counts = np.diff(np.searchsorted(start, rows.starts))
        line = np.searchsorted(np.flatnonzero(codes == ord("\n")), start)
        before = np.repeat(rows.starts[:-1], counts)
        return cls(texts, counts, start - before, end - before, line)

    @cached_property
    def first(self) -> Index:
        """(rows + 1,) row i holds words `first[i]` up to `first[i + 1]`."""
        return offsets(self.counts)

    @cached_property
    def row(self) -> Index:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def bounds(self) -> tuple[Index, Index]:
        """Starts and ends on the one line of `spans.py`."""
        return self.start + self.row * ROW, self.end + self.row * ROW

    @cached_property
    def _edges(self) -> Index:
        sizes = np.fromiter(map(len, self.texts), np.int64, len(self.texts))
        return (np.stack([self.start, self.end], 1) + offsets(sizes)[self.row, None]).ravel()

    def means(self, scores: Scores) -> Scores:
        """(characters, 1) to (words, 1)."""
        sums = np.add.reduceat(np.append(scores[:, 0], np.float32(0)), self._edges)[::2]
        return (sums / (self.end - self.start)).astype(np.float32)[:, None]

    def units(self, index: Index) -> Index:
        return ranges(self.first[index], self.counts[index])

    def take(self, index: Index) -> "Words":
        at = self.units(index)
        return Words(
            self.texts[index], self.counts[index], self.start[at], self.end[at], self.line[at]
        )
