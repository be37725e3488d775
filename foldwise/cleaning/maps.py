"""The contraction and misspelling maps, and what counts as a word in each."""

from collections.abc import Mapping
from dataclasses import dataclass

from foldwise.cleaning.wordlists import APOSTROPHES

CLEANER_FILE = "cleaning.json"  # a fitted cleaner, with its maps
WORD = r"[\w\u0300-\u036f]+"
CONTRACTION = rf"{WORD}(?:[{APOSTROPHES}]{WORD})*"
_PLAIN_APOSTROPHE = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))


@dataclass(frozen=True)
class Maps:
    """Each map gives the replacement for a word, which is spelt as `entry_for` spells it."""

    contractions: Mapping[str, str]
    misspellings: Mapping[str, str]


def entry_for(word: str) -> str:
    """A word as the maps list it: in lower case, and with plain apostrophes."""
    return word.lower().translate(_PLAIN_APOSTROPHE)
