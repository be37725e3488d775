"""The usual layout: a training table, a test table and a sample submission."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.config.competition import Competition, Data
from foldwise.core.dataset import SIDE, Answers, Dataset, Index
from foldwise.core.errors import FoldwiseError
from foldwise.data.formats import labels, spans, unlabelled
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.layouts.table_source import TableRows, owners_of, positions_of
from foldwise.data.readers.dispatch import chunks, new_rows_at, read_table
from foldwise.data.readers.table import Table, folded, shown, strings
from foldwise.data.readers.writing import write_table


class TableLayout(TableRows):
    def __init__(self, competition: Competition) -> None:
        super().__init__(competition)
        data = self.data
        self.header = data.header or (*filter(None, [data.id]), *self.answers.names)
        # A submission column that is no answer repeats an input column, or else holds the id.
        inputs = dict(zip(map(folded, data.text), ("text", "text2"), strict=False))
        inputs |= {folded(name): SIDE + folded(name) for name in data.side}
        given = [name for name in self.header if name not in self.answers.names]
        self.copied = {name: inputs.get(folded(name), "id") for name in given}
        self.id_column = next((name for name in given if self.copied[name] == "id"), None)
        self._check_keys()

    def _check_keys(self) -> None:
        data = self.data
        leaked = {*map(folded, data.target)} & {*map(folded, data.text + data.side)}
        classes = len(set(data.labels)) if len(set(data.labels)) == len(data.labels) else 0
        rules = [
            (not data.text, "name the text column with --text (key `data.text`)"),
            (not data.target, "name the target column with --target (key `data.target`)"),
            (leaked, "a target cannot be an input too: take it out of `data.text` and `data.side`"),
            (data.task == "binary" and classes != 2, "a binary task needs two `data.labels`"),
            (data.task == "multiclass" and classes < 2, "list each class once in `data.labels`"),
            (
                self.task.per_character and self.task.is_pair,
                "offsets refer to one text: move the other from `data.text` to `data.side`",
            ),
            (
                not set(self.answers.names) <= set(self.header),
                "every column of `data.answers` must be in `data.header`",
            ),
            (
                (data.train_labels and not data.id)
                or (data.offsets == "rows" and not self.id_column),
                "rows are matched by id: name the column with --id (key `data.id`)",
            ),
        ]
        for broken, problem in [*rules, *self.answers.rules()]:
            if broken:
                raise FoldwiseError(f"{self.source}: {problem}")

    def _sample_cells(self) -> SampleCells | None:
        """Saved models also answer where the source is not at hand."""
        if not (self.data.sample and (path := self.source / self.data.sample).is_file()):
            return None
        return SampleCells(self._answer_file(path, self.data), self.answers.names)

    def _answer_file(self, path: Path, how: Data) -> Table:
        return read_table(path, replace(how, columns=()), self.header, self.data.header_row)

    def read(self) -> dict[str, Dataset]:
        if sample := self._sample_cells():
            self.answers.check(sample)
        parts = {"train": self._train()}
        if self.data.test:
            parts["test"] = self.test_rows()
        if self.data.dev:
            table = self._table(self.data.dev)
            if len(usable := self._usable(table)):
                parts["dev"] = self._labelled(table.take(usable))[1]
        return parts

    def test_rows(self) -> Dataset:
        """In the sample submission's order."""
        data = self.data
        table = self._table(str(data.test))
        rows = self._with_labels(table, Dataset(self.task, self._frame(table)))
        if not (data.sample and self.id_column) or data.offsets == "rows":
            return rows
        sample = self._answer_file(self.source / data.sample, data)
        sample.ids(self.id_column)
        order = owners_of(sample, self.id_column, rows.frame["id"], str(table.path))
        return rows.take(order) if len(order) == len(rows) else rows  # a short one is an example

    def read_new(self, path: Path) -> Iterator[Dataset]:
        path = new_rows_at(path, self.data)
        before, seen = 0, set[str]()
        for table in chunks(path, self.data, self.data.text):
            frame = self._frame(table, before)
            if self.data.id:
                ids = frame["id"].tolist()
                fix = "a duplicate of an earlier row: give each row its own id"
                table.refuse([name in seen for name in ids], self.data.id, fix)
                seen.update(ids)
            before += len(table)
            yield Dataset(self.task, frame)

    def as_submitted(self, answers: Answers) -> Answers:
        return self.answers.as_submitted(answers)

    def write(self, path: Path, chunks: Iterable[tuple[Dataset, Answers]]) -> None:
        if sample := self._sample_cells():
            self.answers.check(sample)

        def columns(rows: Dataset, answers: Answers) -> dict[str, object]:
            owners, cells = self.answers.cells(rows, answers, sample)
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
        table, names = self._unnested(self._gold_file(path)), self.answers.names
        if all(map(table.find, names)) and self.data.unlabelled:
            table.refuse(
                unlabelled.marked(table, names, self.data.unlabelled),
                names[0],
                "which marks a row without a label: delete such rows from both files",
            )
        many = self.data.offsets == "rows"
        ids = strings(np.arange(len(table)).astype(str))
        if self.id_column:
            ids = table.ids(self.id_column, unique=not many)
        frame = pd.DataFrame({"id": ids.unique()})
        if self.data.offsets and self.data.test and self._has(self.data.test):
            # Offsets are checked against the texts, and a text with no span may have no row.
            test = self._frame(self._table(self.data.test))
            at = pd.Index(test["id"]).get_indexer(ids)
            if (at >= 0).all():
                frame = test if many else test.iloc[at].reset_index(drop=True)
        if self.task.kind == "spans":
            return spans.labelled(path, self.task, frame, self._spans(table, frame))
        if self.task.kind == "substring":
            return Dataset(self.task, frame.assign(answer=self.answers.substrings(table, frame)))
        if not all(map(table.find, names)) and all(map(table.find, self.data.target)):
            return self._targets(table, self.data.target, frame)
        chance = self.task.kind == "binary" and len(names) == 1 and self.answers.submit != "label"
        chance = chance and not self.data.soft
        if chance and (labels.class_numbers(table[names[0]], self.task.labels) < 0).any():
            return Dataset(self.task, frame, labels.switches(table, names))
        return self._targets(table, names, frame)

    def _spans(self, table: Table, frame: pd.DataFrame) -> list[Index]:
        if self.data.offsets != "rows":
            return self.answers.spans(table, self.answers.names, frame)
        owners = owners_of(table, str(self.id_column), frame["id"], "the rows that are scored")
        return spans.from_rows(table, self.answers.names, owners, frame)

    def read_answers(self, path: Path, rows: Dataset, strict: bool = False) -> Answers:
        many = self.data.offsets == "rows"
        table = self._answer_file(path, replace(self.submission_data, decimal="."))
        if strict and table.columns != list(self.header):
            raise FoldwiseError(f"{path}: the header row must be {shown(','.join(self.header))}")
        if not many and len(table) != len(rows):
            raise FoldwiseError(
                f"{path} has {len(table):,} rows and should have {len(rows):,}: "
                "write one for every test row"
            )
        if self.id_column and not many:
            order = positions_of(
                table, self.id_column, rows.frame["id"], "the rows that are scored"
            )
            if strict:
                fix = "which is out of order: keep the order of the test rows"
                table.refuse(order != np.arange(len(order)), self.id_column, fix)
            table = table.take(order)
        if self.task.kind == "spans":
            return self._spans(table, rows.frame)
        return self.answers.read(table, rows.frame)
