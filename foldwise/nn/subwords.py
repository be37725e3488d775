"""A Hugging Face tokenizer's tokens, with exact character offsets, and its special tokens."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tokenizers import Tokenizer, processors

from foldwise.core.dataset import Index

CHUNK = 4096  # texts tokenised at a time; the library's objects are far larger than our arrays


@dataclass(frozen=True)
class Tokenized:
    """A column of texts, each distinct one tokenised once and in full."""

    codes: Index  # (rows,) each row's distinct text
    texts: list[str]
    ids: list[NDArray[np.int32]]
    spans: list[Index]  # (tokens, 2) character offsets, where they were asked for


def trimmed(spans: Index, text: str) -> Index:
    """Offsets without the whitespace around a token, unless it holds nothing else.

    ModernBERT's and SentencePiece's tokens begin at the space before a word. That space lies
    outside a span that starts with the word, and belongs to the sentence before.
    """
    visible = np.flatnonzero(~np.strings.isspace(np.frombuffer(text.encode("utf-32-le"), "<U1")))
    first, end = np.searchsorted(visible, spans.T)
    words, spans = first < end, spans.copy()
    spans[words] = np.column_stack([visible[first[words]], visible[end[words] - 1] + 1])
    return spans


def ensure_frame(tokenizer: Any) -> None:
    """transformers 5.0 leaves [CLS] and [SEP] out of what DeBERTa's tokenizer encodes."""
    backend, cls, sep = tokenizer.backend_tokenizer, tokenizer.cls_token, tokenizer.sep_token
    if not backend.encode("").ids:
        backend.post_processor = processors.TemplateProcessing(
            f"{cls} $A {sep}",
            f"{cls} $A {sep} $B:1 {sep}:1",
            [(cls, tokenizer.cls_token_id), (sep, tokenizer.sep_token_id)],
        )


class Subwords:
    def __init__(self, tokenizer: Any, trim: bool = True, saved: Path | None = None) -> None:
        """`saved` is a `tokenizer.json` to follow to the letter. transformers takes only the
        vocabulary from one, and puts its own version's normaliser and special tokens around it.
        """
        self.trim = trim
        self.pad_id: int = tokenizer.pad_token_id or 0
        self.cls_id: int | None = tokenizer.cls_token_id
        rules = saved.read_text("utf-8") if saved else tokenizer.backend_tokenizer.to_str()
        self._backend = Tokenizer.from_str(rules)
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # "[SEP]" in a user's text is only text

    def split(self, column: "pd.Series[str]", with_spans: bool = False) -> Tokenized:
        codes, distinct = pd.factorize(column)
        texts, ids, spans = distinct.tolist(), [], []
        encode = self._backend.encode_batch if with_spans else self._backend.encode_batch_fast
        for start in range(0, len(texts), CHUNK):
            for encoding in encode(texts[start : start + CHUNK], add_special_tokens=False):
                ids.append(np.array(encoding.ids, np.int32))
                if with_spans:
                    spans.append(np.array(encoding.offsets, np.int64).reshape(-1, 2))
        if with_spans and self.trim:
            spans = list(map(trimmed, spans, texts))
        return Tokenized(codes, texts, ids, spans)

    def template(self, texts: int) -> list[tuple[int | list[int], int]]:
        """The layout of one text or two. A part is a text's number or special ids, and a type."""
        sample = self._backend.encode("a", "a" if texts == 2 else None)
        tokens = zip(sample.sequence_ids, sample.type_ids, sample.ids, strict=True)
        return [
            ([token[2] for token in part] if text is None else text, kind)
            for (text, kind), part in groupby(tokens, key=lambda token: token[:2])
        ]
