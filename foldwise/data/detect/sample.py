"""The shape of a sample submission: whether it has a header row, and a row for each test row."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.detect.columns import first_number
from foldwise.data.readers.dispatch import JSON, PARQUET, read_table
from foldwise.data.readers.opening import stem_and_form
from foldwise.data.readers.table import Table, among, shown


def headerless(
    path: Path, how: Data, test: Table, answers: Sequence[str], specified: bool
) -> Table | None:
    """The sample, if its first row is an answer like the others, or we are `told` so."""
    if not specified and stem_and_form(path)[1] in (*JSON, *PARQUET):
        return None  # their records name their own columns
    try:
        sample = read_table(path, how, header_row=False)
    except FoldwiseError:
        if specified:
            raise
        return None  # such as a title above the header, which the usual reading allows
    ids, last = (sample.stripped(sample.columns[i]) for i in (0, -1))
    name = None
    if len(sample.columns) > 1 and ids.is_unique:
        name = next((n for n in test.columns if among(ids, test.stripped(n)).all()), None)
        name = name or ("id" if first_number(ids) is not None and len(ids) > 1 else None)
    alike = len(sample) == len(test) and last.iloc[1:].eq(last.iloc[0]).any()
    if not (specified or name or (alike and len(sample.columns) == 1)):
        return None
    count = len(sample.columns) - bool(name)
    if len(answers := answers or ["prediction"]) != count:
        raise FoldwiseError(
            f"{path} has no header row: name its {count} answer column(s) in their order with "
            "--answers, each after its class or target"
        )
    return replace(sample, frame=sample.frame.set_axis([*filter(None, [name]), *answers], axis=1))


def refuse_joined_ids(sample: Table, name: str, test: Table) -> None:
    """Stop if the sample's ids join a test id with a suffix, such as `1869_B`."""
    ids = sample.stripped(name)
    stems = ids.str.replace(r"[_:|/.-][^_:|/.-]+$", "", regex=True)
    joined = (stems != ids).all() and not stems.is_unique
    for own in test.columns if joined else ():
        if among(stems, test.stripped(own)).all():
            raise FoldwiseError(
                f"{sample.path} asks for several answers to each row of {test.path.name}: ids "
                f"like {shown(ids.iloc[0])} join its {own} with a suffix. Such a task is not "
                f"modelled; give train and test a row for each answer, with a column {shown(name)}"
            )
