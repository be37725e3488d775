"""What every layout does."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from foldwise.config.competition import Competition
from foldwise.core.dataset import Answers, Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import located
from foldwise.data.formats.labels import as_scored
from foldwise.data.formats.user import with_format_keys
from foldwise.metrics.builtin import METRICS, metric_named
from foldwise.tasks import task_for


class Layout(ABC):
    fields: ClassVar[tuple[str, ...]] = ()  # the text fields, where the layout fixes them

    def __init__(self, competition: Competition) -> None:
        self.competition = competition
        self.data = data = with_format_keys(competition.data)
        # Submissions are UTF-8 with the usual quoting, however the source was saved.
        self.submission_data = replace(
            data, encoding="utf-8", encodings=(), columns=(), delimiter=None, quotes=True
        )
        self.source = located(competition.source)
        self.task = task_for(replace(data, text=data.text or self.fields), competition.metric)
        self.metric = metric_named(competition.metric)
        if not self.metric.suits(self.task):
            suited = ", ".join(name for name, known in METRICS.items() if known.suits(self.task))
            raise FoldwiseError(
                f"{self.source} is a {data.task} task, which {self.metric.name} cannot score: "
                f"set `metric` to one of {suited}"
            )
        scores = self.metric.wants == "score" and not self.task.per_character
        if scores and data.layout != "table":
            raise FoldwiseError(
                f"a {data.layout} submission holds labels, and {self.metric.name} scores "
                "probabilities: choose a metric of labels (--metric, key `metric`)"
            )

    @property
    def description(self) -> str:
        """What the submission's answer cells hold, for `foldwise add`'s summary."""
        return ""

    def as_submitted(self, answers: Answers) -> Answers:
        """The answers as a scorer reads them back from the submission. CV scores these."""
        return answers

    @abstractmethod
    def read(self) -> dict[str, Dataset]:
        """Every part of the source. Training rows have the columns that `folds.split` asks for."""

    @abstractmethod
    def read_new(self, path: Path) -> Iterator[Dataset]:
        """Unlabelled rows in the test set's format, in chunks of bounded size."""

    @abstractmethod
    def write(self, path: Path, chunks: Iterable[tuple[Dataset, Answers]]) -> None:
        """A submission in the organisers' format."""

    @abstractmethod
    def read_gold(self, path: Path) -> Dataset:
        """Labelled rows, perhaps without their texts, from a file in the submission's format."""

    @abstractmethod
    def read_answers(self, path: Path, rows: Dataset, strict: bool = False) -> Answers:
        """A submission's answers to `rows`. Anything missing, unknown or misspelt is refused.

        `strict` also refuses what a scorer could forgive, such as rows in another order.
        """

    def answers_to_score(self, path: Path, gold: Dataset) -> Answers:
        """A submission's answers, as the labels or the probabilities that the metric takes."""
        return as_scored(self.read_answers(path, gold), self.task, self.metric)

    def check(self, path: Path, rows: Dataset) -> None:
        """Refuse a submission that the organisers would refuse."""
        self.read_answers(path, rows, strict=True)
