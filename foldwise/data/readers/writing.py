"""Delimited files, written a chunk at a time."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from foldwise.data.readers.table import is_unnamed


def write_table(
    path: Path,
    names: Sequence[str],
    chunks: Iterable[Mapping[str, Any]],
    delimiter: str = ",",
    header: bool = True,
) -> None:
    """Each chunk maps the names to columns: lists of strings, or arrays of numbers."""
    import polars as pl  # Python's csv module leaves a lone carriage return unquoted before 3.13

    with path.open("wb") as file:
        titles = {name: [None if is_unnamed(name) else name] for name in names}
        for chunk in chain([titles] if header else [], chunks):
            frame = pl.DataFrame({name: chunk[name] for name in names})
            frame.write_csv(file, separator=delimiter, include_header=False)
