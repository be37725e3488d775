"""The user's own formats, each one class in the workspace's `pipeline/formats/NAME.py`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.workspace import located, user_module
from foldwise.data.formats import label_list
from foldwise.data.readers.table import Table, shown, strings

FOLDER = "pipeline/formats"
LIST = "['a', 'b']"


class Format(ABC):
    """One spelling of answers, with a row's whole answer in one cell.

    An answer is a label (binary, multiclass), a list of labels (multilabel), a number
    (regression), a list of (start, end) pairs (spans) or a string (substring). If the metric
    scores probabilities, `write` gets a dict from label to probability, and `parse` may return one.
    """

    task: ClassVar[str]  # the kind of task, as in `data.task`

    def detect(self, cells: list[str]) -> bool:
        """Whether non-empty cells of train's target, or of the sample's answers, are like this."""
        return False

    @abstractmethod
    def parse(self, cell: str) -> Any:
        """The answer in a stripped, non-empty cell. Raise `ValueError` if it is misspelt."""

    @abstractmethod
    def write(self, answer: Any) -> str:
        """The cell for an answer."""


@dataclass(frozen=True)
class Plain:
    """How a task's answers, as Python values, map to the cells of a built-in format."""

    dump: Callable[[Any], str]
    load: Callable[[Any], Any]
    keys: Mapping[str, Any] = field(default_factory=dict)  # those that choose the built-in format


def _one_label(answer: Any) -> str:
    return str(max(answer, key=answer.__getitem__) if isinstance(answer, Mapping) else answer)


def _several_labels(answer: Any) -> str:
    if isinstance(answer, str):
        raise TypeError("a multilabel answer is a list of labels, not a string")
    found = [str(n) for n in answer if not isinstance(answer, Mapping) or answer[n] >= 0.5]
    return label_list.spell(np.ones((1, len(found)), np.float32), found, LIST)[0]


PLAIN = {
    "binary": Plain(_one_label, str),
    "multiclass": Plain(_one_label, str),
    "multilabel": Plain(_several_labels, lambda c: label_list.parse(c, LIST), {"label_list": LIST}),
    "regression": Plain(lambda answer: repr(float(answer)), lambda cell: float(str(cell))),
    "spans": Plain(
        lambda answer: str([[int(start), int(end)] for start, end in answer]),
        lambda cell: list(map(tuple, json.loads(cell))),
        {"offsets": "pairs"},
    ),
    "substring": Plain(str, str),
}


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


@contextmanager
def _blamed_on(where: str) -> Iterator[None]:
    try:
        yield
    except FoldwiseError:
        raise
    except Exception as error:
        raise FoldwiseError(f"{where}: {_reason(error)}") from error


@dataclass(frozen=True)
class UserFormat:
    """A user's `Format`, applied to whole columns. Its failures name the file and the row."""

    name: str
    own: Format

    @property
    def file(self) -> str:
        return f"{FOLDER}/{self.name}.py"

    @property
    def plain(self) -> Plain:
        return PLAIN[self.own.task]

    def detects(self, cells: list[str]) -> bool:
        with _blamed_on(f"{self.file}, detect"):
            return bool(cells and self.own.detect(cells))

    def cells(self, answers: Iterable[Any]) -> list[str]:
        with _blamed_on(f"{self.file}, write"):
            return [str(self.own.write(answer)) for answer in answers]

    def _parsed(self, table: Table, name: str, convert: Callable[[str], Any]) -> list[Any]:
        codes, distinct = pd.factorize(table.stripped(name))
        found = []
        for code, cell in enumerate(distinct):
            try:
                found.append(convert(cell))
            except Exception as error:
                fix = f"which {self.file} cannot parse ({_reason(error)}): correct one of them"
                table.refuse(codes == code, name, fix)
        return [found[code] for code in codes]

    def translated(self, table: Table, names: Sequence[str], marks: Collection[str] = ()) -> Table:
        """The table with these columns in the built-in format. Empty cells and `marks` stay."""

        def convert(cell: str) -> str:
            return self.plain.dump(self.own.parse(cell)) if cell and cell not in marks else cell

        present = filter(None, map(table.find, names))
        columns = {name: strings(self._parsed(table, name, convert)) for name in present}
        return replace(table, frame=table.frame.assign(**columns))

    def probabilities(self, table: Table, name: str, labels: Sequence[str]) -> NDArray[np.float64]:
        """(rows, labels). A label that a cell leaves out gets 0, and one it only names gets 1."""
        places = {label: i for i, label in enumerate(labels)}

        def convert(cell: str) -> NDArray[np.float64]:
            answer, row = self.own.parse(cell) if cell else {}, np.zeros(len(labels))
            if not isinstance(answer, Mapping):
                answer = dict.fromkeys(answer if isinstance(answer, list) else [answer], 1)
            for label, probability in answer.items():
                if str(label) not in places:
                    raise ValueError(f"{shown(label)} is an unknown label")
                if not 0 <= probability <= 1:
                    raise ValueError("a probability lies from 0 to 1")
                row[places[str(label)]] = probability
            return row

        return np.array(self._parsed(table, name, convert))


def format_names() -> list[str]:
    return sorted(path.stem for path in located(FOLDER).glob("[A-Za-z]*.py"))


def user_file(data: Data) -> Path | None:
    """The file of a competition's format, or None if the format is built in."""
    return located(f"{FOLDER}/{data.format}.py") if data.format else None


def _defined_in(name: str) -> list[type[Format]]:
    module = user_module(f"{FOLDER.replace('/', '.')}.{name}")
    if module is None:
        hint = nearest(name, format_names()) if format_names() else "write it"
        raise FoldwiseError(f"unknown format '{name}': there is no {FOLDER}/{name}.py; {hint}")
    classes = (value for value in vars(module).values() if isinstance(value, type))
    return [c for c in classes if issubclass(c, Format) and c.__module__ == module.__name__]


def format_named(name: str) -> UserFormat:
    file, classes = f"{FOLDER}/{name}.py", _defined_in(name)
    if len(classes) != 1:
        raise FoldwiseError(f"{file} must define one subclass of Format, and has {len(classes)}")
    if getattr(classes[0], "task", None) not in PLAIN:
        raise FoldwiseError(f"{file}: set the class's `task` to one of {', '.join(PLAIN)}")
    with _blamed_on(file):
        return UserFormat(name, classes[0]())


def user_formats() -> list[UserFormat]:
    """Every format of the workspace. A file without one holds helpers."""
    return [format_named(name) for name in format_names() if _defined_in(name)]


def with_format_keys(data: Data) -> Data:
    """The keys, with those of the built-in format that a user's format is translated to."""
    if not data.format:
        return data
    found = format_named(data.format)
    if data.task != found.own.task:
        raise FoldwiseError(
            f"{found.file} spells answers of a {found.own.task} task, and this is a {data.task} "
            "task: correct the class's `task`, or --task (key `data.task`)"
        )
    if data.label_list or data.offsets or data.soft:
        raise FoldwiseError(
            f"{found.file} says how answers are spelt: leave out --label-list, --offsets and "
            "--soft (keys `data.label_list`, `data.offsets` and `data.soft`)"
        )
    return replace(data, **found.plain.keys)
