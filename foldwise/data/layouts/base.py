"""What every layout does."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from foldwise.config.competition import Competition
from foldwise.core.dataset import Answers, Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.metrics.builtin import METRICS, metric_named
from foldwise.tasks import task_named


class Layout(ABC):
    def __init__(self, competition: Competition) -> None:
        self.competition = competition
        self.data = data = competition.data
        # Submissions are UTF-8 with the usual quoting, however the source was saved.
        self.submission_data = replace(
            data, encoding="utf-8", encodings=(), columns=(), delimiter=None, quotes=True
        )
        self.source = Path(competition.source)
        named = data.task in ("binary", "multiclass") or data.label_list
        labels = data.labels if named else data.target
        labels = () if data.task in ("spans", "substring") else labels
        self.task = task_named(data.task)(
            competition.metric, labels, data.text or ("text",), data.english
        )
        self.metric = metric_named(competition.metric)
        if data.task not in self.metric.tasks:
            suited = ", ".join(name for name, known in METRICS.items() if data.task in known.tasks)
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

    def check(self, path: Path, rows: Dataset) -> None:
        """Refuse a submission that the organisers would refuse."""
        self.read_answers(path, rows, strict=True)
