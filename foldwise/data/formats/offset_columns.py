"""A start and an end column, with one row for each text and so room for one span."""

import numpy as np

from foldwise.core.dataset import Answers, Dataset, Index
from foldwise.data.formats import spans
from foldwise.data.formats.base import Columns
from foldwise.data.formats.offsets import OffsetFormat
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table
from foldwise.metrics.definition import as_array


class OffsetColumns(OffsetFormat):
    key = "columns"

    @property
    def column_counts(self) -> set[int]:
        return {2}

    def spans(self, table: Table, rows: Dataset) -> list[Index]:
        return spans.from_rows(table, self.names, np.arange(len(table)), rows)

    def as_submitted(self, answers: Answers) -> Answers:
        kept = [spans.longest(pairs) for pairs in answers]
        return kept if isinstance(answers, list) else as_array(kept)

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        return spans.start_and_end_columns(list(self.as_submitted(answers)))
