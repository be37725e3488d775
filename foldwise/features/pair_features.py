"""Similarity between the two texts of a pair, and the second's stance towards the first."""

import numpy as np

from foldwise.core.ragged import offsets, reduce_segments
from foldwise.features.cues import CLAIM_CUES, CUES, STOP
from foldwise.features.fnc_baseline import CHARACTER_GRAMS, baseline_features
from foldwise.features.lexicon import Lexicon, stemmed, weighted
from foldwise.features.style import MARKS, SHAPES, WORD, cue_flags, style_features
from foldwise.text.arrays import (
    Columns,
    Floats,
    Ints,
    family,
    members,
    positions,
    ratio,
    row_sums,
    values_under,
)
from foldwise.text.tokens import PlacedTokens, Tokens, lengths

LEAD = 60  # the tokens that open a text
STANCE_CUES = ("negation", "refuting", "hedging", "reporting")
# Long second texts are few and repeat, so trees would use more of their style to recognise them.
STYLE = ("words", "mean rarity", "capitalised share", "question mark count", "quote count")


def pair_features(tokens: PlacedTokens, left: Ints, right: Ints, lexicon: Lexicon) -> Columns:
    """Features of each pair. `left` and `right` index its two texts among those of `tokens`."""
    stems = stemmed(tokens)
    content = stems.matching(WORD) & ~stems.words.is_in(STOP).to_numpy()
    rarity = lexicon.rarity(stems.words) * np.where(content, 1, 0.1).astype(np.float32)
    baseline, style = baseline_features(tokens, left, right), style_features(tokens, lexicon)
    match = _SentenceMatch(tokens, stems, rarity, left, right)
    letters = (tokens.counts @ ((lengths(tokens.words) + 1) * tokens.matching(WORD)))[left]
    similarity = _similarity(tokens, stems, rarity, left, right, lexicon) | {
        "best sentence": match.best,
        "best sentence's place": match.best_place,
        "mean sentence": ratio(match.total(match.overlap), match.sizes),
        "2-words share": ratio(baseline["2-words in body"], style["words"][left]),
        **{
            f"{n}-characters share": ratio(baseline[f"{n}-characters in body"], letters)
            for n in CHARACTER_GRAMS[1:]
        },
    }
    return (
        family("baseline", baseline)
        | family("similarity", similarity)
        | family("stance", _stance(tokens, match, left, right))
        | family("wording", _wording(tokens, match, left, right))
        | family("style", {f"first {name}": style[name][left] for name in STYLE})
        | family("style", {f"second {name}": style[name][right] for name in STYLE})
    )


def _similarity(
    tokens: Tokens, stems: Tokens, rarity: Floats, left: Ints, right: Ints, lexicon: Lexicon
) -> Columns:
    tfidf = weighted(stems.counts, rarity)
    own = tfidf[left]
    weights, cells = rarity[own.indices], np.diff(own.indptr)

    def share(found: np.ndarray, of: np.ndarray) -> Floats:
        return ratio(row_sums(own, of * found), row_sums(own, of))

    theirs = values_under(own, tfidf, right)
    in_lead = values_under(own, weighted(stems.where(stems.places < LEAD).counts, rarity), right)
    found = theirs > 0
    latent = lexicon.latent(stems, tfidf)
    latent = ratio(latent, np.linalg.norm(latent, axis=1, keepdims=True))
    columns = {
        "cosine": row_sums(own, own.data * theirs),
        "lead cosine": row_sums(own, own.data * in_lead),
        "latent cosine": (latent[left] * latent[right]).sum(axis=1),
        "share found": share(found, weights),
        "share of rare found": share(found, weights**3),
        "share found in lead": share(in_lead > 0, weights),
        "share of second found": row_sums(own, theirs**2),
        "rarity found": row_sums(own, weights * found),
        "rarity missed": row_sums(own, weights * ~found),
        "rarest found": reduce_segments(np.maximum, weights * found, cells),
        "rarest missed": reduce_segments(np.maximum, weights * ~found, cells),
        "most prominent found": reduce_segments(np.maximum, theirs, cells),
    }
    for shape in ("capitalised", "number"):
        shaped = stems.where(tokens.matching(SHAPES[shape])[tokens.ids]).counts
        columns[f"{shape} found"] = row_sums(own, weights * (values_under(own, shaped, right) > 0))
        missed = (values_under(own, shaped, left) > 0) & ~found
        columns[f"{shape} missed"] = row_sums(own, weights * missed)
    return columns


class _SentenceMatch:
    """The fraction of a pair's first text that occurs in each sentence of its second text."""

    def __init__(
        self, tokens: PlacedTokens, stems: Tokens, rarity: Floats, left: Ints, right: Ints
    ) -> None:
        self.sizes = tokens.sentences_per_text[right]
        self.sentences = members(tokens.sentences_per_text, right)
        # Only the first text's lead, or two long documents would cost the product of their sizes.
        wanted = weighted(stems.where(stems.places < LEAD).counts, rarity)
        held = stems.regrouped(tokens.sentence_sizes).counts
        own = wanted[np.repeat(left, self.sizes)]
        self.overlap = row_sums(own, own.data**2 * (values_under(own, held, self.sentences) > 0))
        self.best = reduce_segments(np.maximum, self.overlap, self.sizes)
        self.closeness = ratio(self.overlap, np.repeat(self.best, self.sizes))
        place = np.where(self.closeness == 1, np.arange(len(self.overlap)), len(self.overlap))
        first = reduce_segments(np.minimum, place, self.sizes) - offsets(self.sizes)[:-1]
        self.best_place = np.where(self.best > 0, first, -1)

    def total(self, values: np.ndarray) -> np.ndarray:
        return reduce_segments(np.add, values, self.sizes)

    def mean(self, of_sentences: np.ndarray, weights: np.ndarray) -> Floats:
        """A weighted mean over each pair's sentences."""
        return ratio(self.total(weights * of_sentences[self.sentences]), self.total(weights))


def _stance(tokens: PlacedTokens, match: _SentenceMatch, left: Ints, right: Ints) -> Columns:
    cues = cue_flags(tokens)
    flags = {name: cues[name] for name in STANCE_CUES}
    flags["asking"] = tokens.matching(MARKS["question mark"])
    columns: Columns = {}
    for name, flag in flags.items():
        marked = flag[tokens.ids].astype(np.float32)
        count = reduce_segments(np.add, marked, tokens.sizes)
        lead = reduce_segments(np.add, marked * (tokens.places < LEAD), tokens.sizes)
        near = match.mean(
            reduce_segments(np.add, marked, tokens.sentence_sizes), match.closeness**3
        )
        columns |= {
            f"{name} in first": count[left],
            f"{name} share in second": ratio(count, tokens.sizes)[right],
            f"{name} in lead": lead[right],
            f"{name} where they match": near,
            f"{name} mismatch": np.abs(np.minimum(count[left], 1) - np.minimum(near, 1)),
        }
    return columns


def _wording(tokens: PlacedTokens, match: _SentenceMatch, left: Ints, right: Ints) -> Columns:
    """How the second text words the claim. Early cues count most: news opens on its stance."""
    early = np.exp(-tokens.places / LEAD)
    prominence = (match.closeness + 0.2) / np.sqrt(positions(match.sizes) + 1)
    broad, narrow = prominence**2, prominence**16
    columns: Columns = {}
    for name, flag in cue_flags(tokens, {n: CUES[n] for n in STANCE_CUES} | CLAIM_CUES).items():
        marked = flag[tokens.ids].astype(np.float32)
        by_sentence = reduce_segments(np.add, marked, tokens.sentence_sizes)
        columns |= {
            f"{name} early": np.sqrt(reduce_segments(np.add, marked * early, tokens.sizes))[right],
            f"{name} around the claim": np.sqrt(match.mean(by_sentence, broad)),
            f"{name} at the claim": np.minimum(match.mean(by_sentence, narrow), 1),
        }
        if name in CLAIM_CUES:
            count = reduce_segments(np.add, marked, tokens.sizes)
            columns[f"{name} in first"] = count[left]
            columns[f"{name} in second"] = np.sqrt(count / (tokens.sizes + LEAD))[right]
    return columns
