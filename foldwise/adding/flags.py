"""The flags of `foldwise add`. Every command line imports this, so it stays light."""

from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields
from typing import Any, get_args

from foldwise.config.competition import Data, Offsets, Validation

COLUMN, COLUMNS = {"metavar": "COLUMN"}, {"metavar": "COLUMN", "nargs": "+", "action": "extend"}
FILE, NUMBER = {"metavar": "FILE"}, {"metavar": "N", "type": int}
SWITCH = {"action": BooleanOptionalAction}


class Encoding(Action):
    """`--encoding cp1252` is for all files, and `--encoding train.csv=cp1252` for one."""

    def __call__(self, parser: ArgumentParser, args: Namespace, typed: Any, _: Any = None) -> None:
        if "=" in typed:
            args.encodings = [*getattr(args, "encodings", ()), typed]
        else:
            args.encoding = typed


# A flag has its key's name and description. These say how its value is typed.
DATA: dict[str, dict[str, Any]] = {
    "layout": {"choices": get_args(Data.__annotations__["layout"])},
    "task": {"metavar": "KIND"},
    "format": {"metavar": "NAME"},
    "train": FILE,
    "train_labels": FILE,
    "test": FILE,
    "sample": FILE,
    "dev": FILE,
    "extra": {**COLUMNS, **FILE},
    "id": COLUMN,
    "text": COLUMNS,
    "side": {**COLUMNS, "nargs": "*"},
    "target": COLUMNS,
    "labels": {**COLUMNS, "metavar": "LABEL"},
    "unlabelled": {**COLUMNS, "metavar": "MARK"},
    "label_list": {"metavar": "FORM"},
    "soft": SWITCH,
    "answer_start": COLUMN,
    "answers": COLUMNS,
    "header_row": SWITCH,
    "offsets": {"choices": get_args(Offsets)},
    "submit": {"choices": ("label", "probability")},
    "english": SWITCH,
    "encoding": {"action": Encoding, "metavar": "[FILE=]ENCODING"},
    "encodings": {"action": "append", "help": SUPPRESS},
    "columns": {**COLUMNS, "metavar": "NAME"},
    "delimiter": {},
    "quotes": SWITCH,
    "decimal": {"choices": (".", ","), "metavar": "MARK"},
}
VALIDATION: dict[str, dict[str, Any]] = {
    "folds": NUMBER,
    "group": COLUMN,
    "near_copies": SWITCH,
    "leave_out": COLUMN,
    "column": COLUMN,
    "holdout": {"metavar": "SHARE", "type": float},
    "only_fold": NUMBER,
    "subsample": NUMBER,
    "seed": NUMBER,
}
OPTIONS: dict[str, dict[str, Any]] = {
    "name": {"metavar": "N", "help": "default: the source's name"},
    "metric": {"metavar": "M", "help": "how the competition is scored"},
    "preset": {"help": "quick, small (default), best or paper"},
    "minutes": {
        "type": float,
        "metavar": "M",
        "help": "choose folds, seeds and epochs so that fine-tuning takes this long here",
    },
    "refit": {"action": "store_true", "help": "answer with models trained on all training rows"},
    "replace": {"action": "store_true", "help": "replace the competition of this name"},
}
SOURCE = "a folder, a .zip or .tgz, one labelled file, fnc-1, propaganda or a Kaggle slug"


def declare(parser: ArgumentParser) -> None:
    for name, how in OPTIONS.items():
        parser.add_argument(f"--{name}", default=SUPPRESS, **how)
    for title, settings, flags in (("data", Data, DATA), ("validation", Validation, VALIDATION)):
        group = parser.add_argument_group(f"keys under `{title}`, to overrule a guess")
        described = {field.name: field.metadata["description"] for field in fields(settings)}
        for name, how in flags.items():
            flag = "--fold-column" if name == "column" else f"--{name.replace('_', '-')}"
            group.add_argument(
                flag, dest=name, default=SUPPRESS, **{"help": described[name], **how}
            )
