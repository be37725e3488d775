"""The Fake News Challenge: a file of headline and body-id pairs, and a file of bodies."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from foldwise.config.competition import Competition
from foldwise.core.dataset import Answers, Dataset, Index
from foldwise.core.errors import FoldwiseError
from foldwise.data import groups
from foldwise.data.formats import labels
from foldwise.data.formats.one_label import OneLabel
from foldwise.data.layouts.base import Layout
from foldwise.data.readers.dispatch import FORMS, chunks, read_table
from foldwise.data.readers.opening import is_litter, stem_and_form
from foldwise.data.readers.table import Table, flags, shown, strings
from foldwise.data.readers.writing import write_table

HEADLINE, BODY_ID, STANCE, BODY = "Headline", "Body ID", "Stance", "articleBody"
LABELS = ("agree", "disagree", "discuss", "unrelated")


def tables_named(folder: Path, word: str) -> list[Path]:
    found = (path for path in folder.glob("*") if not is_litter(path.name))
    return sorted(p for p in found if word in p.name.lower() and stem_and_form(p)[1] in FORMS)


def bodies_beside(stances: Path) -> Path | None:
    """`X_stances...` goes with `X_bodies`; any other name with the folder's test bodies."""
    found = tables_named(stances.parent, "bodies")
    prefix = stances.name.lower().partition("stances")[0]
    own = [path for path in found if path.name.lower().partition("bodies")[0] == prefix]
    if own or prefix == "train_":
        return next(iter(own), None)
    others = [path for path in found if not path.name.lower().startswith("train")]
    return others[0] if len(others) == 1 else None


class FncLayout(Layout):
    """A row's `id` is its body's id, so ids repeat: the format has no id for a pair."""

    fields = (HEADLINE, BODY)

    def __init__(self, competition: Competition) -> None:
        super().__init__(competition)
        if not self.task.is_pair:
            raise FoldwiseError(
                f"the fnc-1 layout has two texts: set `data.text` to [{HEADLINE}, {BODY}]"
            )
        self.headline, self.body = self.task.text_columns
        self.stances = OneLabel(self.data, self.task, self.metric, (STANCE,))

    def read(self) -> dict[str, Dataset]:
        if self.data.extra:
            raise FoldwiseError("the fnc-1 layout takes no `data.extra`: add the rows to its files")
        if self.competition.validation.leave_out:
            raise FoldwiseError(
                "the fnc-1 layout has no column for `validation.leave_out`: delete it"
            )
        parts = {}
        for part in ("train", "test", "dev"):
            if name := getattr(self.data, part):
                table = read_table(self.source / name, self.data, (HEADLINE, BODY_ID))
                table.refuse_empty(HEADLINE)
                frame = self._frame(table, self._bodies(table.path))
                y = None
                if part != "test" or (table.find(STANCE) and table.stripped(STANCE).ne("").any()):
                    y = self.stances.targets(table)
                if part == "train":
                    frame = self._grouped(table, frame)
                parts[part] = Dataset(self.task, frame, y)
        return parts

    def _bodies(self, stances: Path, known: bool = False) -> pd.Series:
        """Texts by id, named for their file. `known` falls back on the source's bodies."""
        beside = bodies_beside(stances)
        paths = [beside] if beside else tables_named(self.source, "bodies") if known else []
        if not paths:
            name = stances.name.partition("stances")[0] if "stances" in stances.name else ""
            raise FoldwiseError(f"{stances} has no bodies: put {name}bodies.csv beside it")
        tables = [read_table(path, self.data, (BODY_ID, BODY)) for path in paths]
        if not known:
            tables[0].refuse_empty(BODY)
        texts = pd.concat([t[BODY].set_axis(t.ids(BODY_ID)) for t in tables])
        texts = texts[~texts.index.duplicated(keep=False)]  # an id in two files names no one text
        return texts.str.replace("\r\n", "\n").rename(" or ".join(path.name for path in paths))

    def _frame(self, table: Table, bodies: pd.Series) -> pd.DataFrame:
        ids = table.ids(BODY_ID, unique=False)
        at = bodies.index.get_indexer(ids)
        table.refuse(at < 0, BODY_ID, f"absent from {bodies.name}: add the body or delete the row")
        codes, texts = pd.factorize(bodies)
        body = pd.Categorical.from_codes(codes[at], texts).remove_unused_categories()
        return pd.DataFrame({"id": ids, self.headline: table[HEADLINE], self.body: body})

    def _grouped(self, table: Table, frame: pd.DataFrame) -> pd.DataFrame:
        validation = self.competition.validation
        frame = frame.assign(fold=groups.own_folds(table, validation.column))
        if validation.group or validation.column:
            column = validation.group or BODY_ID
            return frame.assign(group=groups.linked([groups.value_codes(table.stripped(column))]))
        # A story is a connected component of related pairs. Unrelated pairs join any two stories.
        headlines = groups.text_codes(frame[self.headline], validation.near_copies) + 1
        bodies = groups.text_codes(frame[self.body], validation.near_copies) + 2 + headlines.max()
        related = labels.class_numbers(table[STANCE], ["unrelated"]) < 0
        story = groups.components(headlines[related], bodies[related], bodies.max() + 1)
        return frame.assign(group=story[bodies], tied=story[headlines])

    def read_new(self, path: Path) -> Iterator[Dataset]:
        if path.is_dir():
            found = [p for p in tables_named(path, "stances") if not p.name.startswith("train")]
            found = [p for p in found if "unlabeled" in p.name] or found
            if len(found) != 1:
                raise FoldwiseError(
                    f"{path} has {len(found)} test stances files: name the one to read"
                )
            path = found[0]
        bodies = self._bodies(path, known=True)
        for table in chunks(path, self.data, (HEADLINE, BODY_ID)):
            yield Dataset(self.task, self._frame(table, bodies))

    def write(self, path: Path, chunks: Iterable[tuple[Dataset, Answers]]) -> None:
        def columns(rows: Dataset, answers: Answers) -> dict[str, list[str]]:
            (stances,) = self.stances.write(rows, answers, None)
            frame = rows.frame
            return {
                HEADLINE: frame[self.headline].tolist(),
                BODY_ID: frame["id"].tolist(),
                STANCE: stances,
            }

        write_table(path, (HEADLINE, BODY_ID, STANCE), (columns(*chunk) for chunk in chunks))

    def read_gold(self, path: Path) -> Dataset:
        table = read_table(path, self.data, (HEADLINE, BODY_ID))
        frame = pd.DataFrame({"id": table.stripped(BODY_ID), self.headline: table[HEADLINE]})
        return Dataset(self.task, frame, self.stances.targets(table))

    def read_answers(self, path: Path, rows: Dataset, strict: bool = False) -> Index:
        table = read_table(path, self.submission_data, (HEADLINE, BODY_ID))
        if len(table) != len(rows):
            raise FoldwiseError(
                f"{path} has {len(table):,} rows and should have {len(rows):,}: "
                "write one for every pair, in the test file's order"
            )
        for name, column in ((BODY_ID, "id"), (HEADLINE, self.headline)):
            found, wanted = (
                strings(cells).str.replace("\r\n", "\n").str.strip()
                for cells in (table[name], rows.frame[column])
            )
            if (bad := flags(found != wanted)).any():
                fix = f"where {shown(wanted[bad.argmax()])} belongs: keep the test file's order"
                table.refuse(bad, name, fix)
        return labels.classes(table, STANCE, self.task.labels)
