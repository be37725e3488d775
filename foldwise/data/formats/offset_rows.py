"""A start and an end column, with a row for each span. The id says whose span it is."""

import numpy as np

from foldwise.core.dataset import Answers, Dataset, Index
from foldwise.data.formats import spans
from foldwise.data.formats.base import Columns
from foldwise.data.formats.offsets import OffsetFormat
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table


class OffsetRows(OffsetFormat):
    key = "rows"
    repeats_ids = True

    @property
    def column_counts(self) -> set[int]:
        return {2}

    def spans(self, table: Table, rows: Dataset) -> list[Index]:
        owners = table.owners(str(self.id_column), rows.frame["id"], "the texts that are read")
        return spans.from_rows(table, self.names, owners, rows)

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        return spans.start_and_end_columns(list(answers))

    def owners(self, answers: Answers) -> Index:
        """A text without a span has one row, with empty offsets."""
        counts = [max(np.size(pairs) // 2, 1) for pairs in answers]
        return np.repeat(np.arange(len(answers)), counts)
