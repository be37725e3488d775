"""Errors in users' files and params, and hints for them."""

import difflib
import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

OUT_OF_MEMORY = (
    "out of memory; finished work is kept. Close other programs, or use fewer rows "
    "(`validation.subsample`) or a smaller model, and run this again"
)
# How torch, LightGBM, the system and the loader of shared libraries say it.
NO_MEMORY = "(can't|cannot) allocate memory|bad_alloc|failed to map segment|can't start new thread"
OPTIONAL = ("kaggle", "kagglesdk", "papermill")  # an install with --no-deps may lack them


class FoldwiseError(Exception):
    """Bad input or settings. One line names the file or key, the value found and the next step."""


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint for a name that is not among the known ones."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.5)
    if close:
        return f"did you mean '{close[0]}'?"
    return f"choose from: {', '.join(names)}" if names else "there are none yet"


@contextmanager
def as_foldwise_errors() -> Iterator[None]:
    """Turn the system's refusals, of memory or of a file, into errors for the user."""
    try:
        yield
    except FoldwiseError:
        raise
    except Exception as error:
        if _is_lack_of_memory(error):
            raise FoldwiseError(OUT_OF_MEMORY) from error
        if isinstance(error, OSError):
            raise FoldwiseError(str(error)) from error
        if isinstance(error, ModuleNotFoundError) and error.name in OPTIONAL:
            raise FoldwiseError(
                f"this needs {error.name}, which is not installed: run `pip install {error.name}`"
            ) from error
        raise


def _is_lack_of_memory(error: BaseException) -> bool:
    refused = isinstance(error, OSError) and error.errno == errno.ENOMEM
    if refused or isinstance(error, MemoryError) or re.search(NO_MEMORY, str(error), re.I):
        return True
    return error.__cause__ is not None and _is_lack_of_memory(error.__cause__)
