"""A teammate's out-of-fold and test predictions, as a run like any other."""

from dataclasses import MISSING, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.config.competition import Data
from foldwise.core.dataset import Dataset, Index, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_json, write_json
from foldwise.core.keys import key
from foldwise.core.paths import Paths
from foldwise.core.task import Unit
from foldwise.core.workspace import located
from foldwise.data.formats.labels import class_columns, number_columns, probabilities
from foldwise.data.prepared import Prepared
from foldwise.data.readers.dispatch import read_table
from foldwise.data.readers.table import Table, folded, is_unnamed, shown
from foldwise.models.base import Model


@dataclass(frozen=True, kw_only=True)
class Imported:
    oof: str = key(MISSING, "A table of out-of-fold predictions for the training rows.", file=True)
    test: str = key(MISSING, "A table of predictions for the test rows.", file=True)
    dev: str | None = key(None, "The same for the dev rows, if there are any.", file=True)
    id: str | None = key(None, "The tables' id column, if it is not the first.")
    columns: tuple[str, ...] = key((), "The columns of predictions, in the order of the labels.")


class ImportedModel(Model[Imported]):
    """Ids alone cannot say whose rows these are: train, test and new rows may all count from 0.

    So rows are first found among the competition's prepared rows, by id and text.
    """

    version = 1
    units = (Unit.ROW,)

    competition: str

    def fit(self, rows: Dataset, scratch: Path) -> None:
        self.competition = next(p.name for p in scratch.parents if (p / "prepared").is_dir())

    def save(self, folder: Path) -> None:
        write_json(folder / "imported.json", {"competition": self.competition})

    def load(self, folder: Path) -> None:
        self.competition = read_json(folder / "imported.json")["competition"]

    def predict(self, rows: Dataset) -> Predictions:
        prepared, settings = Prepared(Paths(self.competition).prepared), self.settings
        files = {"train": settings.oof, "test": settings.test, "dev": settings.dev}
        parts = prepared.parts if prepared.folder.is_dir() else []
        for part in (part for part in parts if (part == "train") == ("fold" in rows.frame)):
            known = prepared.rows(part)
            if part == "train":
                known = known.take(np.flatnonzero(known.frame["fold"] >= 0))
            if (at := _positions(rows, known)).min() < 0:
                continue
            if (name := files[part]) is None:
                raise FoldwiseError(
                    f"{settings.test} has no dev predictions: name their file under `dev`"
                )
            predictions = self._read(located(name), known.frame["id"], at)
            guessed = part == "train" and len(at) >= 20 and not settings.columns
            if guessed and np.array_equal(predictions, known.targets[at]):
                raise FoldwiseError(
                    f"{name} holds the true labels: name its predictions under `columns`"
                )
            return predictions
        raise FoldwiseError(
            f"{settings.test} has predictions for the test rows only: "
            "to answer new rows, delete the imported run and run `dvc repro`"
        )

    def _read(self, path: Path, ids: pd.Series, wanted: Index) -> Predictions:
        table = read_table(path, Data(task=self.task.kind), self.settings.columns)
        named = [name for name in table.columns if not is_unnamed(name)]
        name = table.named(self.settings.id or table.find("id") or named[0])
        if ids.is_unique:
            listed, own = pd.Index(table.ids(name)), ids.iloc[wanted]
            at = listed.get_indexer(own)
            if at.min() < 0:
                at = np.where(at < 0, listed.get_indexer(own.map(_escaped)), at)
            if at.min() < 0:
                missing = shown(ids.iloc[wanted[at.argmin()]])
                raise FoldwiseError(f"{path} has no row for id {missing}: add it, or correct `id`")
        elif _unescaped(table.stripped(name)) == _unescaped(ids):
            at = wanted
        else:
            raise FoldwiseError(f"{path}: ids repeat here, so list all {len(ids):,} rows in order")
        columns = self._columns(table, [n for n in named if n != name and folded(n) != "fold"])
        if not self.task.link.probabilistic:
            return number_columns(table.take(at), columns).astype(np.float32)
        predictions = probabilities(table.take(at), columns)
        if self.task.link.exclusive:
            predictions = (predictions + 1e-12) / (predictions + 1e-12).sum(axis=1, keepdims=True)
        return predictions.astype(np.float32)

    def _columns(self, table: Table, others: list[str]) -> list[str]:
        labels, width = self.task.output_names, self.task.width
        columns = list(self.settings.columns) or _exported_columns(labels, others)
        # Beside a prediction, a column with the target's name holds the truth.
        if not columns and width == len(others) == 1:
            columns = others
        elif not columns and (width > 1 or self.task.has_classes):
            owners = class_columns(self.task.labels, others)
            columns = [others[owners.index(label)] for label in labels if owners.count(label) == 1]
        if len(columns) != width:
            raise FoldwiseError(
                f"{table.path}: which of {shown(', '.join(others))} hold the predictions of "
                f"{shown(', '.join(labels))}? List {width} under `columns`"
            )
        return columns


def _escaped(cell: str) -> str:
    """An id or label as `foldwise oof` writes it if a spreadsheet would take it for a formula."""
    return f"'{cell}"


def _unescaped(cells: pd.Series) -> list[str]:
    return [cell.removeprefix("'") for cell in cells]


def _exported_columns(labels: list[str], columns: list[str]) -> list[str]:
    """The columns of predictions if the table is laid out as `foldwise oof` writes it, or none."""
    if not any(n == "target" or n.startswith(("target:", "prediction:")) for n in columns):
        return []
    if len(labels) == 1:
        return ["prediction"] if "prediction" in columns else []
    spellings = ((f"prediction:{label}", label, _escaped(label)) for label in labels)
    found = [next((name for name in names if name in columns), "") for names in spellings]
    return found if all(found) else []


def _positions(rows: Dataset, known: Dataset) -> Index:
    """Where each row is among the known ones, or -1. Of equal rows, the first stands for all."""
    own, theirs = (
        pd.util.hash_pandas_object(each.frame[["id", *each.text_columns]], index=False).to_numpy()
        for each in (rows, known)
    )
    distinct, first = np.unique(theirs, return_index=True)
    return np.append(first, -1)[pd.Index(distinct).get_indexer(own)]
