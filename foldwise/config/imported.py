"""Keys of a run whose scores were made elsewhere."""

from dataclasses import MISSING, dataclass

from foldwise.core.keys import key


@dataclass(frozen=True, kw_only=True)
class Imported:
    oof: str = key(MISSING, "A table of out-of-fold scores for the training rows.", file=True)
    test: str = key(MISSING, "A table of scores for the test rows.", file=True)
    dev: str | None = key(None, "The same for the dev rows, if there are any.", file=True)
    id: str | None = key(None, "The tables' id column, if it is not the first.")
    columns: tuple[str, ...] = key((), "The score columns, in the order of the labels.")
