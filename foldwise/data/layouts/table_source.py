"""From the tables of a source to rows: texts, side columns and targets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldwise.config.competition import Competition
from foldwise.core.dataset import SIDE, Dataset, Index
from foldwise.core.errors import FoldwiseError
from foldwise.data import groups
from foldwise.data.formats import spans, unlabelled
from foldwise.data.formats.answers import AnswerColumns
from foldwise.data.formats.nested_answers import with_first_answers
from foldwise.data.layouts.base import Layout
from foldwise.data.readers.dispatch import read_table, shards_of
from foldwise.data.readers.table import Table, composed, flags, folded, shown, strings, with_points


class TableRows(Layout):
    """The part of the table layout that knows nothing of submissions."""

    def __init__(self, competition: Competition) -> None:
        super().__init__(competition)
        self.answers = AnswerColumns(self.data, self.task, self.metric)

    def _table(self, name: str) -> Table:
        return self._unnested(read_table(self.source / name, self.data, self.data.text))

    def _has(self, name: str) -> bool:
        return (self.source / name).exists() or bool(shards_of(self.source / name))

    def _unnested(self, table: Table) -> Table:
        if self.task.kind != "substring" or self.data.offsets:
            return table
        return with_first_answers(table, filter(None, (*self.data.target, self.data.answer_start)))

    def _frame(self, table: Table, before: int = 0, lenient: bool = False) -> pd.DataFrame:
        """`lenient` is for labelled files, whose ids and side columns are needed by nothing."""
        data = self.data
        if data.id and (not lenient or table.find(data.id)):
            frame = pd.DataFrame({"id": table.ids(data.id, unique=not lenient)})
        else:
            numbers = np.arange(len(table)) + before + data.first_id
            frame = pd.DataFrame({"id": strings(numbers.astype(str))})
        for column, name in zip(("text", "text2"), data.text, strict=False):
            # How a file was saved must not reach the models, except where offsets count it.
            typed = table[name]
            frame[column] = typed if self.task.per_character else typed.str.replace("\r\n", "\n")
        if self.task.is_pair:
            frame["text2"] = frame["text2"].astype("category")
        for name in data.side:
            absent = lenient and not table.find(name)
            cells = strings([""] * len(table)) if absent else composed(table[name])
            frame[SIDE + folded(name)] = with_points(cells.str.replace("\r\n", "\n"), data.decimal)
        return frame

    def _labelled(self, table: Table, answers: Table | None = None) -> tuple[Table, Dataset]:
        """Labelled rows, and the table cut to one row for each of them."""
        data = self.data
        name = str(data.id)
        if data.offsets != "rows":
            frame = self._frame(table, lenient=answers is None)
            if answers is not None:
                answers = answers.take(positions_of(answers, name, frame["id"], str(table.path)))
            answers = answers or table
            kept = np.flatnonzero(~unlabelled.marked(answers, data.target, data.unlabelled))
            if not len(kept):
                raise FoldwiseError(f"{answers.path}: no row has a label; check `data.unlabelled`")
            frame = frame.iloc[kept].reset_index(drop=True)
            return table.take(kept), self._targets(answers.take(kept), data.target, frame)
        if answers is None:  # a text is repeated for each of its spans
            answers = table
            texts = table.frame[[table.named(name), table.named(data.text[0])]]
            table = table.take(np.flatnonzero(~flags(texts.duplicated())))
        frame = self._frame(table)
        owners = owners_of(answers, name, frame["id"], str(table.path))
        found = spans.from_rows(answers, data.target, owners, frame)
        return table, spans.labelled(table.path, self.task, frame, found)

    def _targets(self, table: Table, names: Sequence[str], frame: pd.DataFrame) -> Dataset:
        if not self.task.per_character:
            return Dataset(self.task, frame, self.answers.targets(table, names, self.data.soft))
        return spans.labelled(table.path, self.task, frame, self.answers.spans(table, names, frame))

    def _usable(self, table: Table) -> Index:
        """The rows of a held-out file whose labels can be scored."""
        data = self.data
        kept = np.flatnonzero(~unlabelled.marked(table, data.target, data.unlabelled))
        if self.answers.classes and len(data.target) == 1 and not data.soft:
            return kept[~unlabelled.unseen(table.take(kept), data.target[0], self.task.labels)]
        return kept

    def _with_labels(self, table: Table, rows: Dataset) -> Dataset:
        """Test rows with any labels that their file has. Blanks or one placeholder are none."""
        data = self.data
        if not all(map(table.find, data.target)) or data.offsets == "rows":
            return rows
        cells, usable = [table.stripped(name) for name in data.target], self._usable(table)
        if not (
            any(c.nunique() > 1 for c in cells) and all(c.iloc[usable].ne("").all() for c in cells)
        ):
            return rows
        if len(usable) == len(rows):
            return self._targets(table, data.target, rows.frame)
        if self.task.per_character or not len(usable):
            return rows
        y = np.zeros((len(rows), self.task.width), np.float32)
        y[usable] = self.answers.targets(table.take(usable), data.target, data.soft)
        return Dataset(self.task, rows.frame.assign(labelled=rows.frame.index.isin(usable)), y)

    def _train(self) -> Dataset:
        data, validation = self.data, self.competition.validation
        answers = None
        if data.train_labels:
            answers = self._unnested(read_table(self.source / data.train_labels, data, data.target))
        table, rows = self._labelled(self._table(data.train), answers)
        for name in data.text:
            table.refuse_empty(name)
        for name in filter(None, (*data.side, validation.group)):
            table.named(name)
        if data.answer_start:
            (answers or table).named(data.answer_start)
        sets = [(table, rows), *(self._labelled(self._table(name)) for name in data.extra)]
        frame = pd.concat([rows.frame for _, rows in sets], ignore_index=True)
        if self.task.is_pair:
            frame["text2"] = frame["text2"].astype("category")
        y = np.concatenate([rows.targets for _, rows in sets])
        return Dataset(
            self.task, groups.assigned(frame, [table for table, _ in sets], validation), y
        )


def owners_of(table: Table, name: str, ids: pd.Series, among: str) -> Index:
    """For each row of the table, the place of its id among `ids`."""
    owners = pd.Index(ids).get_indexer(table.ids(name, unique=False))
    table.refuse(owners < 0, name, f"which is not in {among}: check that both are complete")
    return owners


def positions_of(table: Table, name: str, ids: pd.Series, among: str) -> Index:
    """For each of `ids`, its one row in the table."""
    owners_of(table, name, ids, among)
    at = pd.Index(table.ids(name)).get_indexer(ids)
    if (at < 0).any():
        raise FoldwiseError(
            f"{table.path} has no row for id {shown(ids.iloc[at.argmin()])}: add it"
        )
    return at
