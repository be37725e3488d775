"""An entry under `competitions:`."""

from dataclasses import MISSING, dataclass
from typing import Literal

from foldwise.config.blend import Blending
from foldwise.core.keys import key

Offsets = Literal["columns", "rows", "ranges", "pairs", "characters"]


@dataclass(frozen=True, kw_only=True)
class Data:
    layout: Literal["table", "fnc-1", "propaganda"] = key("table", "How the files are laid out.")
    task: str = key(
        MISSING,
        "What is predicted: `binary`, `multiclass`, `multilabel`, `regression`, `spans` or "
        "`substring`.",
    )
    train: str = key("train.csv", "The training rows. Files are named relative to `source`.")
    train_labels: str | None = key(None, "A file with the training targets, joined by id.")
    test: str | None = key("test.csv", "The rows to answer; `null` if there are none yet.")
    sample: str | None = key(None, "The sample submission, which gives the order of the rows.")
    dev: str | None = key(None, "Labelled rows that are scored in the report and feed nothing.")
    extra: tuple[str, ...] = key((), "Labelled files that train and are never validated on.")
    id: str | None = key(None, "The id column. Without one, rows are numbered.")
    first_id: int = key(0, "The number of the first row, where there is no id column.")
    text: tuple[str, ...] = key((), "The text column, or the two columns of a pair.", max_length=2)
    side: tuple[str, ...] = key((), "Other columns that models may use.")
    target: tuple[str, ...] = key((), "The training columns that hold the right answers.")
    labels: tuple[str, ...] = key((), "The classes; for a binary task, the positive one last.")
    unlabelled: tuple[str, ...] = key((), "Target values that mark a row as having no label.")
    format: str | None = key(
        None,
        "Your own spelling of answers, defined in `pipeline/formats/NAME.py`.",
        pattern=r"^[A-Za-z][\w-]*$",
    )
    label_list: str | None = key(
        None,
        "How one cell lists several labels, shown with two: `a b`, `a,b`, `['a', 'b']`; "
        "multi-hot, `[0, 1]`.",
        pattern=r"^\W*(a[\W_]+b|0[\W_]+1)\W*$",
    )
    soft: bool = key(
        False,
        "Targets are probabilities. Models train on them, and metrics see the likeliest class.",
    )
    answer_start: str | None = key(None, "A training column with the offset of a substring.")
    offsets: Offsets | None = key(None, "How a table spells character offsets.")
    header: tuple[str, ...] = key((), "The submission's columns, in order.")
    header_row: bool = key(True, "Whether the submission starts with its header.")
    answers: tuple[str, ...] = key((), "The submission's answer columns, in the order of `labels`.")
    submit: Literal["label", "probability"] | None = key(
        None,
        "What the answer cells hold; unset, what the metric scores. `label` rounds a regression.",
    )
    english: bool = key(True, "Whether the texts are English.")
    encoding: str = key("utf-8", "The encoding of the text files.")
    encodings: tuple[str, ...] = key((), "Files with an encoding of their own: `train.csv=cp1252`.")
    columns: tuple[str, ...] = key((), "The column names of files that have no header row.")
    delimiter: str | None = key(
        None, "What separates cells; found per file if unset.", min_length=1, max_length=1
    )
    quotes: bool | None = key(None, "False reads quotation marks as text; true, always as quoting.")
    decimal: Literal[".", ","] | None = key(None, "The decimal mark, which settles what 1,234 is.")

    def __post_init__(self) -> None:
        if not self.test and self.layout != "table":
            raise ValueError(f"the {self.layout} layout needs a `test` set")
        if self.format and self.layout != "table":
            raise ValueError(f"the {self.layout} layout has its own format: delete `format`")
        if not all("=" in entry for entry in self.encodings):
            raise ValueError("write each of `encodings` as FILE=ENCODING")


@dataclass(frozen=True, kw_only=True)
class Validation:
    folds: int = key(5, "Number of folds.", ge=2, le=100)
    group: str | None = key(None, "A training column whose equal values stay in one fold.")
    near_copies: bool = key(True, "Whether near copies of a text share a fold, as exact copies do.")
    leave_out: str | None = key(
        None, "A column with too few values for folds. The report leaves each value out in turn."
    )
    column: str | None = key(None, "A training column with your own folds; -1 only trains.")
    holdout: float | None = key(None, "Score only on this fraction of the groups.", gt=0, lt=1)
    only_fold: int | None = key(None, "Train and score this one fold.", ge=0)
    subsample: int | None = key(None, "Keep only this many training rows, for debugging.", ge=2)
    seed: int = key(0, "Seed of the split.", ge=0)

    def __post_init__(self) -> None:
        if self.holdout is not None and (self.column is not None or self.only_fold is not None):
            raise ValueError("`holdout` makes its own fold: delete it, or `column` and `only_fold`")


@dataclass(frozen=True, kw_only=True)
class Competition:
    source: str = key(MISSING, "The folder with the organisers' files.")
    submission: str = key(MISSING, "Where the submission is written.")
    slug: str | None = key(None, "The competition's name on Kaggle.")
    metric: str = key(MISSING, "The metric that is reported and tuned for.")
    data: Data = key(MISSING, "What the files hold.")
    validation: Validation = key(Validation(), "How folds are made.")
    blend: Blending = key(Blending(), "How runs are blended.")
