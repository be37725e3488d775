"""Whether texts are English, which picks the default encoder and the cleaning that is safe."""

import re
from collections.abc import Sequence
from unicodedata import normalize

# Function words, without those that are also common words or slang on the other side.
ENGLISH = (
    "the and of to is that it for with was you this are have not but what how why they from be "
    "my he she his her we your on at or if can will would there their about just i a in"
)
OTHER = (
    "de la el los las que y en un una por para con del es se muy pero le les des et est une dans "
    "pas qui sur du je il ce der das und ist nicht ein eine ich mit zu den auf sehr che di non "
    "per sono della não uma os com muito het een van niet och att är det og ikke jeg nie się jest "
    "na bir ve bu çok yang dan ini tidak itu ja ei ang mga hai nahi"
)
NEUTRAL = ("i", "a", "in", "to", "is", "was", "on", "he", "my", "we", "at", "be", "of")


def is_english(texts: Sequence[str]) -> bool:
    """False where a tenth of the texts are foreign, or running prose has no English grammar."""
    english, other = set(ENGLISH.split()), set(OTHER.split())
    foreign = english_words = words = count = 0
    for text in texts:
        tokens = re.findall(r"[^\W\d_]+", normalize("NFC", text[:1000]).lower())
        if not (letters := "".join(tokens)):
            continue
        ours = sum(token in english and token not in NEUTRAL for token in tokens)
        theirs = sum(token in other for token in tokens)
        accented = 1 - len(letters.encode("ascii", "ignore")) / len(letters)
        foreign += accented > (0.3 if ours else 0.03) or theirs > 2 * ours
        english_words += sum(token in english for token in tokens)
        words, count = words + len(tokens), count + 1
    return foreign <= 0.1 * count and not (words > 8 * count and english_words < 0.02 * words)
