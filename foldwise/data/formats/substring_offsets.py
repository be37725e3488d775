"""A part of the text, given by a start and an end column."""

import numpy as np

from foldwise.core.dataset import Answers, Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.data.formats import spans
from foldwise.data.formats.base import Columns
from foldwise.data.formats.offset_columns import OffsetColumns
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table


class SubstringOffsets(OffsetColumns):
    tasks = ("substring",)

    def labelled(self, table: Table, rows: Dataset) -> Dataset:
        if spans.text_lengths(rows) is None:
            raise FoldwiseError(
                f"{table.path} has offsets into unknown texts: use the test set's ids"
            )
        return spans.with_substrings(table.path, rows, self.spans(table, rows))

    def read(self, table: Table, rows: Dataset) -> Answers:
        return list(self.labelled(table, rows).frame["answer"])

    def as_submitted(self, answers: Answers) -> Answers:
        return answers

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        found = map(spans.locate, rows.text, map(str, answers))
        return spans.start_and_end_columns([np.asarray(pairs) for pairs in found])
