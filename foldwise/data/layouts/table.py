"""The usual layout: a training table, a test table and a sample submission."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.config.competition import Competition, Data
from foldwise.core.dataset import SIDE, Answers, Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.data.formats import unlabelled
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.layouts.table_source import TableSource
from foldwise.data.readers.dispatch import chunks, new_rows_at, read_table
from foldwise.data.readers.table import Table, folded, shown, strings
from foldwise.data.readers.writing import write_table


class TableLayout(TableSource):
    def __init__(self, competition: Competition) -> None:
        super().__init__(competition)
        data, names = self.data, self.formats.answers.names
        self.header = data.header or (*filter(None, [data.id]), *names)
        # A submission column that is no answer repeats an input column, or else holds the id.
        inputs = dict(zip(map(folded, data.text), self.task.text_columns, strict=True))
        inputs |= {folded(name): SIDE + folded(name) for name in data.side}
        given = [name for name in self.header if name not in names]
        self.copied = {name: inputs.get(folded(name), "id") for name in given}
        self.id_column = next((name for name in given if self.copied[name] == "id"), None)
        self.formats = self.formats.with_id_columns(data.id, self.id_column)
        self.answers = self.formats.answers
        self._sample: tuple[object, SampleCells] | None = None
        self._refuse(self._column_problems())

    def _column_problems(self) -> Iterator[str]:
        data = self.data
        if not set(self.answers.names) <= set(self.header):
            yield "every column of `data.answers` must be in `data.header`"
        if (data.train_labels and not data.id) or (self.answers.repeats_ids and not self.id_column):
            yield "rows are matched by id: name the column with --id (key `data.id`)"
        yield from self.formats.problems()

    @property
    def description(self) -> str:
        return self.answers.description

    def _sample_cells(self) -> SampleCells | None:
        """Checked, and read again only if the file changed.

        Saved models also answer where the source is not at hand.
        """
        if not (self.data.sample and (path := self.source / self.data.sample).is_file()):
            return None
        stamp = (facts := path.stat()).st_size, facts.st_mtime_ns, facts.st_ctime_ns
        if self._sample is None or self._sample[0] != stamp:
            sample = SampleCells(self._answer_file(path, self.data), self.answers.names)
            self.answers.check(sample)
            self._sample = stamp, sample
        return self._sample[1]

    def _answer_file(self, path: Path, how: Data) -> Table:
        return read_table(path, replace(how, columns=()), self.header, self.data.header_row)

    def read(self) -> dict[str, Dataset]:
        self._sample_cells()  # so that an unsuitable sample is refused before any training
        parts = {"train": self._train()}
        if self.data.test:
            parts["test"] = self.test_rows()
        if self.data.dev:
            table = self._labelled_table(self.data.dev)
            if len(usable := self._usable(table)):
                parts["dev"] = self._labelled(table.take(usable))[1]
        return parts

    def test_rows(self) -> Dataset:
        """In the sample submission's order."""
        data = self.data
        table = self._table(str(data.test))
        rows = self._with_labels(table, self._rows(table))
        if not (data.sample and self.id_column) or self.answers.repeats_ids:
            return rows
        sample = self._answer_file(self.source / data.sample, data)
        sample.ids(self.id_column)
        order = sample.owners(self.id_column, rows.frame["id"], str(table.path))
        return rows.take(order) if len(order) == len(rows) else rows  # a short one is an example

    def read_new(self, path: Path) -> Iterator[Dataset]:
        path = new_rows_at(path, self.data)
        before, seen = 0, set[str]()
        for table in chunks(path, self.data, self.data.text):
            rows = self._rows(table, before)
            if self.data.id:
                ids = rows.frame["id"].tolist()
                fix = "a duplicate of an earlier row: give each row its own id"
                table.refuse([name in seen for name in ids], self.data.id, fix)
                seen.update(ids)
            before += len(table)
            yield rows

    def as_submitted(self, answers: Answers) -> Answers:
        return self.answers.as_submitted(answers)

    def write(self, path: Path, chunks: Iterable[tuple[Dataset, Answers]]) -> None:
        sample = self._sample_cells()

        def columns(rows: Dataset, answers: Answers) -> dict[str, object]:
            owners, cells = self.answers.owners(answers), self.answers.write(rows, answers, sample)
            copied = {
                name: rows.frame[own].iloc[owners].tolist() for name, own in self.copied.items()
            }
            return copied | dict(zip(self.answers.names, cells, strict=True))

        delimiter = "\t" if self.competition.submission.endswith(".tsv") else ","
        cells = (columns(*chunk) for chunk in chunks)
        write_table(path, self.header, cells, delimiter, self.data.header_row)

    def _gold_file(self, path: Path) -> Table:
        """Gold answers may have a header row where submissions have none."""
        if not self.data.header_row:
            with suppress(FoldwiseError):
                table = read_table(path, self.submission_data, self.header)
                if table.find(self.header[0]) or all(map(table.find, self.data.target)):
                    return table
        return self._answer_file(path, self.submission_data)

    def read_gold(self, path: Path) -> Dataset:
        """The file has the submission's answer columns, or else the training file's targets."""
        table, gold = self._gold_file(path), self.formats.gold
        if not all(map(table.find, gold.names)) and all(map(table.find, self.data.target)):
            gold = replace(self.formats.targets, id_column=self.id_column)
        table = gold.normalised(table)
        if all(map(table.find, gold.names)):
            table.refuse(
                unlabelled.marked(table, gold.names, self.data.unlabelled),
                gold.names[0],
                "which marks a row without a label: delete such rows from both files",
            )
        ids = strings(np.arange(len(table)).astype(str))
        if self.id_column:
            ids = table.ids(self.id_column, unique=not gold.repeats_ids)
        rows = Dataset(self.task, pd.DataFrame({"id": ids.unique()}))
        if gold.holds_offsets and self.data.test and self._has(self.data.test):
            # Offsets are checked against the texts, and a text with no span may have no row.
            test = self._rows(self._table(self.data.test))
            at = pd.Index(test.frame["id"]).get_indexer(ids)
            if (at >= 0).all():
                rows = test if gold.repeats_ids else test.take(at)
        return gold.gold(table, rows)

    def read_answers(self, path: Path, rows: Dataset, strict: bool = False) -> Answers:
        many = self.answers.repeats_ids
        table = self._answer_file(path, replace(self.submission_data, decimal="."))
        if strict and table.columns != list(self.header):
            raise FoldwiseError(f"{path}: the header row must be {shown(','.join(self.header))}")
        if not many and len(table) != len(rows):
            raise FoldwiseError(
                f"{path} has {len(table):,} rows and should have {len(rows):,}: "
                "write one for every test row"
            )
        if self.id_column and many:
            table.owners(self.id_column, rows.frame["id"], "the rows that are scored")
        elif self.id_column:
            order = table.positions(self.id_column, rows.frame["id"], "the rows that are scored")
            if strict:
                fix = "which is out of order: keep the order of the test rows"
                table.refuse(order != np.arange(len(order)), self.id_column, fix)
            table = table.take(order)
        return self.answers.read(table, rows)
