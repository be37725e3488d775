"""Errors in users' files and params, and hints for them."""

import difflib
from collections.abc import Iterable


class FoldwiseError(Exception):
    """Bad input or settings. One line names the file or key, the value found and the next step."""


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint for a name that is not among the known ones."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.5)
    if close:
        return f"did you mean '{close[0]}'?"
    return f"choose from: {', '.join(names)}" if names else "there are none yet"
