"""From a logit for each word to spans, or to one substring."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from foldwise.core.dataset import Index
from foldwise.core.links import SIGMOID
from foldwise.metrics import spans
from foldwise.metrics.definition import Array, Floats, Metric, as_array
from foldwise.tasks.decisions import Decision
from foldwise.tasks.logits import from_logits
from foldwise.tasks.sample import Batch, Sample
from foldwise.tasks.search import best_of, flat_peak, grid_over
from foldwise.tasks.words import Words


@dataclass(frozen=True)
class SpanDecoder(Decision):
    """Maximal runs of whole words. Two spans always have a word or a line break between them."""

    stored_as = "Spans"

    threshold: float = 0.0  # a logit
    gap: int = 0  # a span bridges up to this many words below the threshold
    min_length: int = 0  # characters
    cross_lines: bool = True
    reach: float = 0.0  # a span that passes the threshold extends over words this far below it

    def __call__(self, z: Floats, batch: Batch) -> list[Index]:
        return spans.by_row(self.flattened(z, batch.text), len(batch.text.counts))

    def flattened(self, z: Floats, words: Words) -> Index:
        on = z[:, 0] > self.threshold - self.reach
        # joins[i]: words i - 1 and i are both on, with nothing between them that ends a span
        joins = np.zeros(len(on) + 1, bool)
        joins[1:-1] = on[1:] & on[:-1]
        boundaries = words.first if self.cross_lines else words.line_starts
        joins[boundaries] = False
        first, last = np.flatnonzero(on & ~joins[:-1]), np.flatnonzero(on & ~joins[1:])
        piece = np.searchsorted(boundaries, first, "right")
        apart = (first[1:] - last[:-1] > self.gap + 1) | (piece[1:] > piece[:-1])
        first, last = spans.joined(first, last, apart).T
        if self.reach:
            seeds = np.flatnonzero(z[:, 0] > self.threshold)
            kept = np.searchsorted(seeds, first) < np.searchsorted(seeds, last, "right")
            first, last = first[kept], last[kept]
        found = np.stack([words.bounds[0][first], words.bounds[1][last]], 1)
        return found[found[:, 1] - found[:, 0] >= self.min_length]

    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self:
        gold, best = spans.flattened(sample.truth), cls()

        def objective(**change: Any) -> float:
            return score(replace(best, **change))

        @cache
        def score(trial: SpanDecoder) -> float:
            if metric.own:
                answers = as_array(trial(z, sample))
                return metric.sign * metric.measure(sample.truth, answers, sample.task)
            return float(metric.total(spans.overlaps(gold, trial.flattened(z, sample.text))))

        def with_best(name: str, *options: Any) -> Any:
            return replace(best, **{name: best_of(lambda o: objective(**{name: o}), options)})

        grid = grid_over(z[::8], 21)
        for _ in range(2):
            threshold = flat_peak(lambda t: objective(threshold=t), grid, best.threshold)
            best = replace(best, threshold=threshold)
            best = with_best("cross_lines", True, False)
            best = with_best("reach", 0.0, 0.3, 0.6, 1.0, 1.5)
            best = with_best("gap", 0, 1, 2, 4, 8, 16)
            best = with_best("min_length", 0, 3, 6, 12, 24)
            grid = threshold + (grid[1] - grid[0]) / 2 * np.arange(-4, 5)
        return best


LEVELS = (np.arange(12) + 0.5) / 12
PUNCTUATION = ".,;:!?\"'()[]“”‘’«»।،؟。，、；：！？（）「」"


@dataclass(frozen=True)
class SubstringDecoder(Decision):
    """The range of words with the best expected Jaccard overlap.

    Words of one answer are in it together, so their probabilities are read as nested ranges:
    the range above a level is the right answer if a uniform draw falls on that level.
    """

    stored_as = "Substring"
    slow = True

    tilt: float = 0.0  # exponential tilting: above 0, the higher levels weigh more
    brevity: float = 0.0  # above 0, short ranges are preferred
    trim: bool = False  # strip punctuation from both ends: "Paris." shares no word with "Paris"

    def __call__(self, z: Floats, batch: Batch) -> list[str]:
        candidates = _Candidates(z, batch.text)
        answers = candidates.strings(self._choose(candidates))
        return list(map(_trimmed, answers)) if self.trim else answers

    def _choose(self, candidates: "_Candidates") -> Index:
        """(rows,) the level of each row's best range."""
        odds = np.exp(self.tilt * LEVELS).astype(np.float32)
        expected = sum(w * overlap for w, overlap in zip(odds, candidates.overlaps, strict=True))
        return np.argmax(expected * candidates.lengths**-self.brevity, axis=0)

    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self:
        candidates = _Candidates(z, sample.text)
        objective = candidates.scorer(sample, metric)
        tilt = flat_peak(lambda t: objective(cls(t)._choose(candidates)), np.linspace(-4, 4, 9))
        grid = np.linspace(-0.4, 0.4, 9)
        brevity = flat_peak(lambda t: objective(cls(tilt, t)._choose(candidates)), grid)
        # Answers to questions seldom keep punctuation; a third of Tweet Sentiment's phrases do.
        punctuated = np.mean([_trimmed(answer) != answer.strip() for answer in sample.truth])
        return cls(tilt, brevity, bool(punctuated < 0.15))


def _trimmed(answer: str) -> str:
    return answer.strip().strip(PUNCTUATION).strip() or answer.strip()


class _Candidates:
    """For each level, and each row that has words, the range that is most above the level."""

    def __init__(self, z: Floats, words: Words) -> None:
        self.words, self.rows = words, np.flatnonzero(words.counts)
        self.starts, counts = words.first[self.rows], words.counts[self.rows]
        p = from_logits(SIGMOID, z[:, 0])
        relative = p / np.repeat(np.maximum.reduceat(p, self.starts), counts)
        # Whole numbers add up exactly, so that a row's answer does not depend on those before it.
        gains = ((4096 * (relative - level)).astype(np.int64) for level in LEVELS)
        found = np.array([self._heaviest(gain, counts) for gain in gains])
        self.first, self.last = found[:, 0], found[:, 1]  # (levels, rows); `last` is exclusive
        self.lengths = (self.last - self.first).astype(np.float32)
        self.overlaps = [self._jaccard(first, last) for first, last in found]

    def _heaviest(self, gain: Index, counts: Index) -> tuple[Index, Index]:
        """Kadane's algorithm on all rows at once."""
        place = np.arange(len(gain))
        before = np.cumsum(gain) - gain - (self.words.row << 36)  # each row lower than all before
        lowest = np.minimum.accumulate(before)
        opens = np.maximum.accumulate(np.where(before == lowest, place, 0))
        weight = before + gain - lowest
        most = np.repeat(np.maximum.reduceat(weight, self.starts), counts)
        last = np.maximum.reduceat(np.where(weight == most, place, 0), self.starts)
        return opens[last], last + 1

    def _jaccard(self, first: Index, last: Index) -> Array:
        shared = np.maximum(np.minimum(self.last, last) - np.maximum(self.first, first), 0)
        return (shared / (self.lengths + (last - first) - shared)).astype(np.float32)

    def strings(self, level: Index) -> list[str]:
        chosen = (level, np.arange(len(level)))
        start, end = np.zeros((2, len(self.words.counts)), np.int64)
        start[self.rows] = self.words.start[self.first[chosen]]
        end[self.rows] = self.words.end[self.last[chosen] - 1]
        cuts = zip(self.words.texts, start.tolist(), end.tolist(), strict=True)
        return [text[a:b] for text, a, b in cuts]

    def scorer(self, sample: Sample, metric: Metric) -> Callable[[Index], float]:
        """The score of a choice of levels. For `jaccard`, from word positions, not strings."""
        if metric.own:
            return lambda level: (
                metric.sign
                * metric.measure(sample.truth, as_array(self.strings(level)), sample.task)
            )
        whole, touched = np.append(0, np.cumsum(sample.y[:, 0] == 1)), sample.y[:, 0] > 0
        shared = whole[self.last] - whole[self.first]
        gold = np.add.reduceat(touched.astype(np.int64), self.starts)
        scores = shared / (self.lengths + gold - shared)
        return lambda level: float(scores[level, np.arange(len(level))].sum())
