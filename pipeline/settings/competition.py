"""An entry under `competitions:`."""

from dataclasses import MISSING, dataclass
from typing import Literal

from pipeline.settings import key
from pipeline.settings.blend import Blending


@dataclass(frozen=True, kw_only=True)
class Data:
    layout: Literal["table", "fnc-1", "propaganda"] = key("table", "How the files are laid out.")
    task: Literal["binary", "multiclass", "multilabel", "regression", "spans", "substring"] = key(
        MISSING, "What is predicted."
    )
    text: tuple[str, ...] = key((), "The text column, or the two columns of a pair.", max_length=2)
    labels: tuple[str, ...] = key((), "The classes; for a binary task, the positive one last.")
    english: bool = key(True, "Whether the texts are English.")


@dataclass(frozen=True, kw_only=True)
class Validation:
    folds: int = key(5, "Number of folds.", ge=2)
    holdout: float | None = key(None, "Score on this share of the groups alone.", gt=0, lt=1)
    only_fold: int | None = key(None, "Train and score this one fold.", ge=0)
    seed: int = key(0, "Seed of the split.", ge=0)


@dataclass(frozen=True, kw_only=True)
class Competition:
    source: str = key(MISSING, "The folder with the organisers' files.")
    submission: str = key(MISSING, "Where the submission is written.")
    metric: str = key(MISSING, "The metric that is reported and tuned for.")
    data: Data = key(MISSING, "What the files hold.")
    validation: Validation = key(Validation(), "How folds are made.")
    blend: Blending = key(Blending(), "How runs are blended.")
