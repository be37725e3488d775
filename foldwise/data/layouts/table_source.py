"""From the tables of a source to rows: texts, side columns and targets."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from foldwise.config.competition import Competition
from foldwise.core.dataset import SIDE, Dataset, Index, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.data import groups
from foldwise.data.formats import unlabelled
from foldwise.data.formats.choice import Formats, key_problems
from foldwise.data.layouts.base import Layout
from foldwise.data.readers.dispatch import read_table, shards_of
from foldwise.data.readers.table import Table, composed, flags, folded, strings, with_points


class TableSource(Layout):
    """The part of the table layout that knows nothing of submissions."""

    def __init__(self, competition: Competition) -> None:
        super().__init__(competition)
        self._refuse(self._key_problems())
        self.formats = Formats.of(self.data, self.task, self.metric)

    def _key_problems(self) -> Iterator[str]:
        data = self.data
        if not data.text:
            yield "name the text column with --text (key `data.text`)"
        if len({*map(folded, data.text)}) < len(data.text):
            yield "a pair needs two different columns: correct --text (key `data.text`)"
        if not data.target:
            yield "name the target column with --target (key `data.target`)"
        if {*map(folded, data.target)} & {*map(folded, data.text + data.side)}:
            yield "a target cannot be an input too: take it out of `data.text` and `data.side`"
        if self.task.per_character and self.task.is_pair:
            yield "offsets refer to one text: move the other from `data.text` to `data.side`"
        yield from key_problems(data, self.task)

    def _refuse(self, problems: Iterable[str]) -> None:
        for problem in problems:
            raise FoldwiseError(f"{self.source}: {problem}")

    def _table(self, name: str) -> Table:
        return read_table(self.source / name, self.data, self.data.text)

    def _labelled_table(self, name: str) -> Table:
        return self.formats.targets.normalised(self._table(name))

    def _has(self, name: str) -> bool:
        return (self.source / name).exists() or bool(shards_of(self.source / name))

    def _dataset(self, frame: pd.DataFrame, y: Predictions | None = None) -> Dataset:
        """The second text of a pair often repeats, so it is stored as a categorical."""
        repeating = dict.fromkeys(self.task.text_columns[1:], "category")
        return Dataset(self.task, frame.astype(repeating) if repeating else frame, y)

    def _rows(self, table: Table, before: int = 0, lenient: bool = False) -> Dataset:
        """`lenient` is for labelled files, whose ids and side columns are needed by nothing."""
        data = self.data
        if data.id and (not lenient or table.find(data.id)):
            frame = pd.DataFrame({"id": table.ids(data.id, unique=not lenient)})
        else:
            numbers = np.arange(len(table)) + before + data.first_id
            frame = pd.DataFrame({"id": strings(numbers.astype(str))})
        for column, name in zip(self.task.text_columns, data.text, strict=True):
            # How a file was saved must not reach the models, except where offsets count it.
            typed = table[name]
            frame[column] = typed if self.task.per_character else typed.str.replace("\r\n", "\n")
        for name in data.side:
            absent = lenient and not table.find(name)
            cells = strings([""] * len(table)) if absent else composed(table[name])
            frame[SIDE + folded(name)] = with_points(cells.str.replace("\r\n", "\n"), data.decimal)
        return self._dataset(frame)

    def _labelled(self, table: Table, answers: Table | None = None) -> tuple[Table, Dataset]:
        """Labelled rows, and the table cut to one row for each of them."""
        data, targets = self.data, self.formats.targets
        name = str(data.id)
        if targets.repeats_ids:
            if answers is None:  # a text is repeated in each row of its answer
                answers = table
                texts = table.frame[[table.named(name), table.named(data.text[0])]]
                table = table.take(np.flatnonzero(~flags(texts.duplicated())))
            rows = self._rows(table)
            answers.owners(name, rows.frame["id"], str(table.path))
            return table, targets.labelled(answers, rows)
        rows = self._rows(table, lenient=answers is None)
        if answers is not None:
            answers = answers.take(answers.positions(name, rows.frame["id"], str(table.path)))
        answers = answers or table
        kept = np.flatnonzero(~unlabelled.marked(answers, data.target, data.unlabelled))
        if not len(kept):
            raise FoldwiseError(f"{answers.path}: no row has a label; check `data.unlabelled`")
        return table.take(kept), targets.labelled(answers.take(kept), rows.take(kept))

    def _usable(self, table: Table) -> Index:
        """The rows of a held-out file whose labels can be scored."""
        kept = np.flatnonzero(~unlabelled.marked(table, self.data.target, self.data.unlabelled))
        return kept[~self.formats.targets.unseen(table.take(kept))]

    def _with_labels(self, table: Table, rows: Dataset) -> Dataset:
        """Test rows with any labels that their file has. Blanks or one placeholder are none."""
        data, targets = self.data, self.formats.targets
        if not all(map(table.find, data.target)) or targets.repeats_ids:
            return rows
        if not any(table.stripped(name).nunique() > 1 for name in data.target):
            return rows
        table = targets.normalised(table)
        cells, usable = [table.stripped(name) for name in data.target], self._usable(table)
        if not (
            any(c.nunique() > 1 for c in cells) and all(c.iloc[usable].ne("").all() for c in cells)
        ):
            return rows
        if len(usable) == len(rows):
            return targets.labelled(table, rows)
        if self.task.per_character or not len(usable):
            return rows
        y = np.zeros((len(rows), self.task.width), np.float32)
        y[usable] = targets.labelled(table.take(usable), rows.take(usable)).targets
        return Dataset(self.task, rows.frame.assign(labelled=rows.frame.index.isin(usable)), y)

    def _train(self) -> Dataset:
        data, validation = self.data, self.competition.validation
        answers = None
        if data.train_labels:
            answers = read_table(self.source / data.train_labels, data, data.target)
            answers = self.formats.targets.normalised(answers)
        table, rows = self._labelled(self._labelled_table(data.train), answers)
        for name in data.text:
            table.refuse_empty(name)
        for name in filter(None, (*data.side, validation.group)):
            table.named(name)
        if data.answer_start:
            (answers or table).named(data.answer_start)
        sets = [(table, rows), *(self._labelled(self._labelled_table(name)) for name in data.extra)]
        frame = pd.concat([rows.frame for _, rows in sets], ignore_index=True)
        y = np.concatenate([rows.targets for _, rows in sets])
        return groups.assigned(self._dataset(frame, y), [table for table, _ in sets], validation)
