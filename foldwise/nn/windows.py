"""Rows as a transformer reads them: a lead (side columns, a pair's other text) and a main text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.dataset import SIDE, Dataset, Index, Predictions
from foldwise.core.ragged import offsets, ranges
from foldwise.nn.batches import Arrays, Examples
from foldwise.nn.subwords import Subwords
from foldwise.text.alignment import character_values, token_means
from foldwise.text.sentences import Passages, stems


def window_ranges(tokens: int, budget: int, overlap: float) -> list[Index]:
    """The fewest windows of one size that cover every token."""
    shared = int(overlap * budget)
    count = max(1, -(-(tokens - shared) // (budget - shared)))
    size = -(-(tokens + (count - 1) * shared) // count)
    starts = np.linspace(0, tokens - size, count).round().astype(np.int64)
    return [np.arange(start, start + size) for start in starts]


def _text_columns(rows: Dataset) -> list[str]:
    """The main text comes last: the second of a pair, unless spans are marked in the first."""
    return rows.text_columns[::-1] if rows.task.per_character else rows.text_columns


def _lead(rows: Dataset) -> "pd.Series[str] | None":
    parts = [f"{c.removeprefix(SIDE)}: " + rows.frame[c].astype(str) for c in rows.side_columns]
    parts += [rows.frame[column].astype(str) for column in _text_columns(rows)[:-1]]
    return parts[0].str.cat(parts[1:], sep="; ") if parts[1:] else next(iter(parts), None)


class Windows(Examples):
    """All examples' tokens lie in one flat sequence, where example i begins at `starts[i]`."""

    def __init__(
        self, rows: Dataset, subwords: Subwords, limit: int, long_text: str, overlap: float
    ) -> None:
        self.rows, self.subwords = rows, subwords
        self.long_text, self.overlap = long_text, overlap
        self.tagging = rows.task.per_character
        self.by_sentence = rows.task.is_pair and long_text == "best-sentences"
        self.main = subwords.split(
            rows.frame[_text_columns(rows)[-1]], self.tagging or self.by_sentence
        )
        self._passages: dict[int, tuple[Passages, list[Index]]] = {}
        self.truncated = 0  # rows that lose tokens
        lead_texts = _lead(rows)
        leads = None if lead_texts is None else subwords.split(lead_texts)
        template = subwords.template(1 if leads is None else 2)
        budget = limit - sum(len(part) for part, _ in template if isinstance(part, list))
        parts: list[Any] = []
        row, kept = [], []
        for number, code in enumerate(self.main.codes.tolist()):
            main, lead = self.main.ids[code], []
            if leads is not None:
                lead = [leads.ids[leads.codes[number]][: max(budget // 2, budget - len(main))]]
            for tokens in self._choose(number, code, budget - sum(map(len, lead))):
                texts = [*lead, main[tokens]]
                parts += [texts[part] if isinstance(part, int) else part for part, _ in template]
                row.append(number)
                if self.tagging:
                    kept.append(tokens)
        sizes = np.fromiter(map(len, parts), np.int64, len(parts))
        self.row = np.array(row, np.int64)
        self.lengths = sizes.reshape(len(row), -1).sum(axis=1)
        self.starts = offsets(self.lengths)
        self.ids = np.concatenate(parts, dtype=np.int32)
        self.types = np.repeat(
            np.tile(np.array([kind for _, kind in template], np.int8), len(row)), sizes
        )
        if self.tagging:
            is_main = [part == (0 if leads is None else 1) for part, _ in template]
            self._index_tokens(np.repeat(np.tile(is_main, len(row)), sizes), kept)

    def _choose(self, row: int, code: int, budget: int) -> list[Index]:
        """The main text's tokens in each of a row's examples."""
        count, how = len(self.main.ids[code]), self.long_text
        if count <= budget:
            return [np.arange(count)]
        if self.tagging or how == "windows":
            return window_ranges(count, budget, self.overlap)
        self.truncated += 1
        if self.by_sentence:
            return [np.sort(np.concatenate(list(self._best_sentences(row, code)))[:budget])]
        tail = budget // 4 if how == "head-tail" else 0
        return [np.r_[: budget - tail, count - tail : count]]

    def _best_sentences(self, row: int, code: int) -> Iterator[Index]:
        if code not in self._passages:
            passages, begins = Passages(self.main.texts[code]), self.main.spans[code][:, 0]
            cuts = np.searchsorted(begins, passages.bounds[1:-1])
            self._passages[code] = passages, np.split(np.arange(len(begins)), cuts)
        passages, sentences = self._passages[code]
        return (sentences[n] for n in passages.ranked(stems(self.rows.text.iat[row])))

    def _index_tokens(self, is_main: NDArray[np.bool_], kept: list[Index]) -> None:
        """Number the main texts' tokens through all rows; `source` maps windows' tokens to them."""
        spans = [self.main.spans[code] for code in self.main.codes]
        counts = np.array([len(own) for own in spans])
        self.first_token = offsets(counts)
        self.spans = np.concatenate(spans) + np.repeat(self.rows.starts[:-1], counts)[:, None]
        self.source = np.full(len(self.ids), -1)
        self.source[is_main] = np.concatenate(
            [tokens + self.first_token[row] for row, tokens in zip(self.row, kept, strict=True)]
        )
        if self.rows.y is not None:
            targets = token_means(self.rows.y[:, :1].astype(np.float64), *self.spans.T)
            self.targets = np.append(targets, np.float32(0))  # the last one is for source -1

    def _padded(self, flat: NDArray[Any], index: Index, filler: int) -> Index:
        lengths = self.lengths[index]
        padded = np.full((len(index), max(1, lengths.max())), filler, np.int64)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = flat[
            ranges(self.starts[index], lengths)
        ]
        return padded

    def batch(self, index: Index) -> Arrays:
        ids = self._padded(self.ids, index, self.subwords.pad_id)
        batch: Arrays = {
            "ids": ids,
            "types": self._padded(self.types, index, 0),
            "mask": np.arange(ids.shape[1]) < np.maximum(self.lengths[index, None], 1),
            "cls": (ids == self.subwords.cls_id).argmax(axis=1),  # XLNet puts it last
        }
        if self.tagging:
            source = self._padded(self.source, index, -1)
            batch["counted"] = source >= 0
            if self.rows.y is not None:
                batch["y"] = self.targets[source][..., None]
        elif self.rows.y is not None:
            batch["y"] = self.rows.y[self.row[index]]
        return batch

    def collect(self, outputs: list[tuple[Index, Predictions]]) -> Predictions:
        if not self.tagging:
            return super().collect(outputs)
        totals, weights = np.zeros((2, self.first_token[-1]))
        for index, output in outputs:
            source = self._padded(self.source, index, -1)
            counted = source >= 0
            # Where windows overlap, the one with more context around the token counts more.
            context = np.minimum(counted.cumsum(1), counted[:, ::-1].cumsum(1)[:, ::-1])[counted]
            np.add.at(totals, source[counted], output[..., 0][counted] * context)
            np.add.at(weights, source[counted], context)
        starts, ends = self.spans.T
        return character_values((totals / weights)[:, None], starts, ends, self.rows.starts)
