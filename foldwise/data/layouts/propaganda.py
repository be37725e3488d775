"""The propaganda corpus: folders of articles, and lines of article id, start and end."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.dataset import Answers, Dataset, Index
from foldwise.core.errors import FoldwiseError
from foldwise.data import groups, limits
from foldwise.data.formats import spans
from foldwise.data.layouts.base import Layout
from foldwise.data.readers.opening import encoding_of, is_litter, text_lines
from foldwise.data.readers.table import Table, shown, strings
from foldwise.data.readers.writing import write_table

COLUMNS = ("article id", "start", "end")
CHUNK = 500  # articles


def articles_in(folder: Path) -> dict[str, Path]:
    """Files by article id: `article123.txt` is 123."""
    paths = [folder] if folder.is_file() else sorted(folder.glob("*.txt"))
    found: dict[str, Path] = {}
    for path in (path for path in paths if not is_litter(path.name)):
        name = path.stem.removeprefix("article") or path.stem
        if found.setdefault(name, path) != path:
            raise FoldwiseError(
                f"{path} and {found[name].name} are both article {name}: rename one"
            )
    if not found:
        raise FoldwiseError(f"{folder} holds no articles: they are files like article123.txt")
    return found


def read_spans(path: Path) -> Table:
    """A headerless file of spans. It may be empty."""
    cells: list[list[str]] = []
    places = []
    for row, line in enumerate(text_lines(path, "utf-8"), 1):
        line = line.strip()
        found = [cell.strip(' "') for cell in re.split("\t" if "\t" in line else r"[,;]| +", line)]
        if not any(found):
            continue
        if len(found) != len(COLUMNS):
            raise FoldwiseError(
                f"{path}, row {row}: {shown(line)} is not a span; "
                "write article id, start and end, with tabs between them"
            )
        if cells or not (found[1][:1].isalpha() and found[2][:1].isalpha()):  # not a header
            cells.append(found)
            places.append((row, row))
    frame = pd.DataFrame({name: strings([c[i] for c in cells]) for i, name in enumerate(COLUMNS)})
    return Table(path, frame, np.array(places, np.int64).reshape(-1, 2))


class PropagandaLayout(Layout):
    def read(self) -> dict[str, Dataset]:
        validation = self.competition.validation
        if self.data.extra or validation.group or validation.column or validation.leave_out:
            raise FoldwiseError(
                "the propaganda layout has no columns or extra files: delete `data.extra`, "
                "`validation.group`, `validation.column` and `validation.leave_out`"
            )
        train = self._labelled(self.source / self.data.train)
        group = groups.linked([groups.duplicate_codes(train.texts, validation.near_copies)])
        parts = {
            "train": Dataset(
                self.task, train.frame.assign(group=group, fold=groups.UNSET), train.y
            ),
            "test": Dataset(
                self.task, self._frame([*articles_in(self.source / str(self.data.test)).items()])
            ),
        }
        if self.data.dev:
            parts["dev"] = self._labelled(self.source / self.data.dev)
        return parts

    def _frame(self, articles: Sequence[tuple[str, Path]]) -> pd.DataFrame:
        ids, texts = strings([name for name, _ in articles]), [self._text(p) for _, p in articles]
        return pd.DataFrame({"id": ids, self.task.text_columns[0]: strings(texts)})

    def _text(self, path: Path) -> str:
        """Offsets count every code point, so line endings and byte order marks stay."""
        lines, size = [], 0
        for line in text_lines(path, encoding_of(path, self.data), keep_bom=True):
            lines.append(line)
            if (size := size + len(line)) > limits.TEXT:
                raise FoldwiseError(
                    f"{path} is over the limit of {limits.TEXT:,} characters: split it"
                )
        return "".join(lines)

    def _labelled(self, folder: Path) -> Dataset:
        frame = self._frame(list(articles_in(folder).items()))
        paths = label_files(folder)
        if not paths:
            name = folder.name.removesuffix("-articles")
            raise FoldwiseError(f"{folder} has no labels: put {name}-task-si.labels beside it")
        at = {name: i for i, name in enumerate(frame["id"])}
        found = [np.empty((0, 2), np.int64)] * len(frame)
        for path in paths:
            table = read_spans(path)
            own = frame.iloc[sorted({at[name] for name in table[COLUMNS[0]] if name in at})]
            for i, pairs in zip(own.index, self._spans(table, own, folder.name), strict=False):
                found[i] = np.concatenate([found[i], pairs])
        return spans.with_spans(folder, Dataset(self.task, frame), found)

    def read_new(self, path: Path) -> Iterator[Dataset]:
        inner = path / Path(str(self.data.test)).name
        articles = list(articles_in(inner if inner.is_dir() else path).items())
        for start in range(0, len(articles), CHUNK):
            yield Dataset(self.task, self._frame(articles[start : start + CHUNK]))

    def write(self, path: Path, chunks: Iterable[tuple[Dataset, Answers]]) -> None:
        def columns(rows: Dataset, answers: Answers) -> dict[str, object]:
            owners, pairs = spans.flattened(list(answers))
            return dict(
                zip(COLUMNS, (rows.frame["id"].iloc[owners].tolist(), *pairs.T), strict=True)
            )

        write_table(path, COLUMNS, (columns(*chunk) for chunk in chunks), "\t", header=False)

    def read_gold(self, path: Path) -> Dataset:
        """An article with no span is not in the file, so the source says which articles count."""
        table = read_spans(path)
        if not len(table):
            raise FoldwiseError(
                f"{path} has no spans to score against: check that it is the gold file"
            )
        ids = table[COLUMNS[0]].unique()
        frame = pd.DataFrame({"id": ids})
        for name in (self.data.test, self.data.dev, self.data.train):
            if name and (self.source / name).is_dir():
                articles = articles_in(self.source / name)
                if set(ids) <= articles.keys():
                    frame = pd.DataFrame({"id": strings(list(articles))})
                    break
        found = self._spans(table, frame, "the gold file")
        return spans.with_spans(path, Dataset(self.task, frame), found)

    def read_answers(self, path: Path, rows: Dataset, strict: bool = False) -> list[Index]:
        # The official scorer takes spans that run past the text. We never submit one.
        frame = rows.frame if strict else rows.frame[["id"]]
        return self._spans(read_spans(path), frame, "the articles that are scored")

    def _spans(self, table: Table, frame: pd.DataFrame, among: str) -> list[Index]:
        owners = pd.Index(frame["id"]).get_indexer(table[COLUMNS[0]])
        table.refuse(owners < 0, COLUMNS[0], f"which is not in {among}: correct or delete the row")
        return spans.from_rows(table, COLUMNS[1:], owners, Dataset(self.task, frame))


def label_files(articles: Path) -> list[Path]:
    """The span labels of `X-articles`: one file, or else a folder with a file for each article."""
    name = articles.name.removesuffix("-articles")
    beside = {path.name.lower(): path for path in articles.parent.glob("*")}
    if whole := beside.get(f"{name}-task-si.labels"):
        return [whole]
    folder = beside.get(f"{name}-labels-task-si") or beside.get(
        f"{name}-labels-task1-span-identification"
    )
    return sorted(p for p in folder.glob("*.labels") if not is_litter(p.name)) if folder else []
