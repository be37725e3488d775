"""Competitions of awkward shapes, for `benchmarks.commands`. Each maker gives labelled rows."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

CLASSES, SIDE_COLUMNS = 77, 200


def _real(data: Path, archive: str) -> pd.DataFrame:
    with zipfile.ZipFile(data / archive) as files:
        name = next(name for name in files.namelist() if Path(name).name == "train.csv")
        return pd.read_csv(files.open(name), keep_default_na=False)


def _made_up(count: int, classes: int) -> pd.DataFrame:
    """Short texts of Zipf-distributed words, of which a fifth depend on the class."""
    random = np.random.default_rng(0)
    letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (20_000, 6))
    words, label = np.array(list(map("".join, letters))), random.integers(classes, size=count)
    ranks = random.zipf(1.3, (count, 12))
    ranks += (random.random(ranks.shape) < 0.2) * 50 * (1 + label[:, None])
    texts = list(map(" ".join, words[ranks % len(words)].tolist()))
    return pd.DataFrame({"text": texts, "label": [f"class_{number}" for number in label]})


def essays(data: Path, count: int) -> pd.DataFrame:
    rows = _real(data, "essays.zip").head(count)
    return pd.DataFrame({"text": rows["full_text"], "label": rows["score"]})


def questions(data: Path, count: int) -> pd.DataFrame:
    rows = _real(data, "quora.zip").head(count)
    return pd.DataFrame({"text": rows["question_text"], "label": rows["target"]})


def many_classes(data: Path, count: int) -> pd.DataFrame:
    return _made_up(count, CLASSES)


def side_columns(data: Path, count: int) -> pd.DataFrame:
    random, sides = np.random.default_rng(1), {}
    for number in range(SIDE_COLUMNS // 2):
        sides[f"measure_{number}"] = random.normal(size=count).round(2)
        sides[f"kind_{number}"] = random.choice(list("abcdefgh"), count)
    return pd.concat([_made_up(count, 2), pd.DataFrame(sides)], axis=1)


def two_classes(data: Path, count: int) -> pd.DataFrame:
    return _made_up(count, 2)


@dataclass(frozen=True)
class Input:
    make: Callable[[Path, int], pd.DataFrame]
    metric: str
    sizes: dict[str, int]  # rows, of which a fifth are test rows
    suffix: str = "csv"

    def write(self, data: Path, size: str, folder: Path) -> None:
        """`source/` holds the competition, and `gold.csv` the test rows' labels."""
        rows = self.make(data, self.sizes[size])
        rows.insert(0, "id", np.arange(len(rows)))
        train, test = rows[rows["id"] % 5 > 0], rows[rows["id"] % 5 == 0]
        (source := folder / "source").mkdir(parents=True)
        for name, part in (("train", train), ("test", test.drop(columns="label"))):
            getattr(part, f"to_{self.suffix}")(source / f"{name}.{self.suffix}", index=False)
        gold = test[["id", "label"]]
        gold.to_csv(folder / "gold.csv", index=False)
        sample = gold.assign(label=train["label"].iloc[0])
        sample.to_csv(source / "sample_submission.csv", index=False)


INPUTS = {
    "questions": Input(questions, "f1", {"small": 1_000, "large": 40_000}),
    "essays": Input(essays, "rmse", {"small": 200, "large": 2_000}),
    "classes": Input(many_classes, "accuracy", {"small": 1_000, "large": 12_500}),
    "sides": Input(side_columns, "accuracy", {"small": 300, "large": 10_000}),
    "parquet": Input(two_classes, "accuracy", {"small": 300, "large": 150_000}, "parquet"),
}
