"""Misspellings mined from a corpus: unusual words that are one edit away from a frequent word.

A wrong fix costs more than a missed one, so only the edits that typists really make are tried,
and never on a word's first or last letter, where prefixes and endings make different words.
Proofread text is not mined at all: there, a rare word near a common one is nearly always a word.
"""

from collections.abc import Collection, Mapping

import polars as pl

from foldwise.cleaning import wordlists

LONGEST = 24
FREQUENT = 5  # uses that make a word a possible right spelling
RARE = 2  # without a vocabulary, the most uses that a misspelling can have
# The shortest word that each edit may explain, with a vocabulary and without. Short words have
# many real neighbours, and without a vocabulary nothing says that a rare word is not one of them.
SHORTEST = {
    "swapped": (5, 6),
    "doubled": (5, 7),
    "halved": (5, 8),
    "dropped": (6, 9),
    "added": (7, 10),
    "vowel": (7, 10),
}
LONG = 9
ENDING = r"(?:e|e?s|ed|ers?|ings?|ions?|e?ly)$"
RATIO = (5, 10)  # how many times commoner the right word must be, with a vocabulary and without
# Below this rate of plain typos (listed ones, swaps, doubled letters), a text counts as proofread.
# Novels and school readers have under 4 in 100,000, and questions typed on a forum over 20.
TYPO_RATE = 5e-5


def mine(
    words: pl.DataFrame, listed: Mapping[str, str], known: Collection[str] | None = None
) -> dict[str, str]:
    """Misspellings that `listed` lacks, with their corrections.

    `words` has the columns `word` (as typed) and `count`. With a `known` vocabulary the candidates
    are the words outside it, and without one the rare words. A word that `listed` maps to itself
    is never a candidate.
    """
    typos = [wrong for wrong, right in listed.items() if wrong != right.lower()]
    protected = [*wordlists.look_alikes(), *listed]
    word, count = pl.col("word"), pl.col("count")
    table = (
        words.filter(word.str.contains(rf"^[A-Za-z][a-z]{{3,{LONGEST}}}$"))
        .group_by(word.str.to_lowercase())
        .agg(count.sum(), name=count.filter(word < "a").sum() * 2 > count.sum())
        .filter(~word.is_in(typos))
    )
    if known is None:
        candidates, correct = table.filter(count <= RARE), table.filter(count > RARE)
    else:
        vocabulary = pl.DataFrame({"word": list(known)}, {"word": pl.String})
        vocabulary = vocabulary.select(word.str.to_lowercase())
        candidates, correct = (table.join(vocabulary, "word", how=how) for how in ("anti", "semi"))
    # A word that is also seen with another ending ("craved", "craving") is a word of its own.
    alone = table.filter(word.str.replace(ENDING, "").is_unique())
    candidates = candidates.filter(~word.is_in(protected)).join(alone, "word", how="semi")
    right = correct.filter(count >= FREQUENT)

    strict = int(known is None)
    shortest = {edit: lengths[strict] for edit, lengths in SHORTEST.items()}
    pairs = (
        _edits(candidates, right)
        .join(candidates, "word")
        .join(right, left_on="right", right_on="word")
        .filter(
            word.str.len_bytes() >= pl.col("edit").replace_strict(shortest, return_dtype=pl.Int64),
            pl.col("count_right") >= RATIO[strict] * count,
            # Names have many right spellings (Jonson, Johnson), but none by a swap.
            ~pl.col("name") | (pl.col("edit") == "swapped"),
        )
        .unique(["word", "right"])
        .filter(word.is_unique())  # a word that is close to two is left alone
        .sort("word")
    )
    # "Prefect" is spelt as other words are, and "pefrect" is not. Only a vocabulary can say that
    # a word of the first kind is wrong, and only of a long one, for vocabularies have gaps.
    usual = {gram for known_word in correct["word"] for gram in _four_grams(known_word)}
    odd = word.is_in([wrong for wrong in pairs["word"] if not usual.issuperset(_four_grams(wrong))])
    plain = pairs.filter(odd, pl.col("edit").is_in(["swapped", "doubled"]))
    if _is_proofread(words, typos, len(plain)):
        return {}
    long = (word.str.len_bytes() >= LONG) & (known is not None)
    return dict(pairs.filter(odd | long).select("word", "right").iter_rows())


def _is_proofread(words: pl.DataFrame, typos: list[str], mined_typos: int) -> bool:
    word, count = pl.col("word").str.to_lowercase(), pl.col("count").sum()
    total = words.select(count).item()
    listed = words.filter(word.is_in(typos)).group_by(word).agg(count)
    # One author's habit, such as an old spelling, says little of the rest.
    uses = listed["count"].clip(upper_bound=1 + int(total * TYPO_RATE / 10)).sum()
    return bool(mined_typos + uses - 1 < TYPO_RATE * total)  # one alone may be a rare word


def _four_grams(word: str) -> list[str]:
    """The word's character 4-grams."""
    return [word[at : at + 4] for at in range(len(word) - 3)]


def _edits(candidates: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    """(word, right, edit) for each pair one edit apart, by joins on words with a letter cut out."""
    before, letter, after = pl.col("before"), pl.col("letter"), pl.col("after")
    twin = (before.str.tail(1) == letter) | (after.str.head(1) == letter)
    vowel = letter.is_in(list("aeiou"))
    wrong, good = _cuts(candidates), _cuts(right).rename({"word": "right"})
    swapped = good.filter(after.str.len_bytes() > 1).select(
        "right",
        word=before + after.str.head(1) + letter + after.str.slice(1),
        edit=pl.lit("swapped"),
    )
    shorter = good.select(
        "right",
        word=before + after,
        edit=pl.when(twin).then(pl.lit("halved")).otherwise(pl.lit("dropped")),
    )
    longer = wrong.select(
        "word",
        right=before + after,
        edit=pl.when(twin).then(pl.lit("doubled")).otherwise(pl.lit("added")),
    )
    changed = wrong.filter(vowel).join(good.filter(vowel), ["before", "after"])
    changed = changed.select("word", "right", edit=pl.lit("vowel"))
    return pl.concat([swapped, shorter, longer, changed], how="diagonal")


def _cuts(words: pl.DataFrame) -> pl.DataFrame:
    """A row for each inner letter of each word, with what comes before and after it."""
    word = pl.col("word")
    return pl.concat(
        words.filter(word.str.len_bytes() > at + 1).select(
            word,
            before=word.str.head(at),
            letter=word.str.slice(at, 1),
            after=word.str.slice(at + 1),
        )
        for at in range(1, LONGEST)
    )
