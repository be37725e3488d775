"""From the files and flags of `foldwise add` to its entries in params.yaml."""

import os
import shutil
from pathlib import Path
from typing import Any

from foldwise import params, presets
from foldwise.adding.request import Request
from foldwise.adding.summary import summary
from foldwise.config.competition import Competition
from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.core.progress import duration
from foldwise.data import folds, memory
from foldwise.data.detect.recognise import recognise
from foldwise.data.layouts import layout_of
from foldwise.data.readers.dispatch import shards_of
from foldwise.metrics.builtin import METRICS, metric_named
from foldwise.params.editor import Editor
from foldwise.tasks import task_named

Keys = dict[str, Any]


def with_files_inside(request: Request, folder: Path, in_place: bool) -> Keys:
    """The `data` keys. A file from outside the source is copied in, so that DVC sees it."""

    def inside(typed: str) -> str:
        within = folder / typed
        found = within.exists() or shards_of(within)
        if found and within.resolve().is_relative_to(folder.resolve()):
            return os.path.relpath(within, folder) if Path(typed).is_absolute() else typed
        path = request.base / Path(typed).expanduser()
        if not path.is_file():
            raise FoldwiseError(f"{typed} is neither in {folder} nor a file here: check the path")
        copy = folder / path.name
        if copy.exists() and copy.read_bytes() != path.read_bytes():
            copy = folder / "added" / path.name
            if copy.exists():
                raise FoldwiseError(f"two files are called {path.name}: rename {typed}")
        if not copy.exists():
            if in_place:
                raise FoldwiseError(f"{typed} is outside {folder}: put it in that folder")
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
        return copy.relative_to(folder).as_posix()

    data = dict(request.data)
    for key in ("train", "train_labels", "test", "sample", "dev"):
        if key in data:
            data[key] = inside(data[key])
    if "extra" in data:
        data["extra"] = [inside(typed) for typed in data["extra"]]
    return data


def _checked(name: str, entry: Keys) -> Competition:
    """The entry as params.yaml would give it. Its runs are not known yet, so one stands in."""
    run = {"competition": name, "model": "gbm"}
    return params.parse({"competitions": {name: entry}, "runs": {name: run}}).competition(name)


def understand(
    request: Request, name: str, folder: Path, given: Keys, metric: str | None, editor: Editor
) -> tuple[str, str]:
    """The new text of params.yaml and a summary of it, once every row has been read."""
    asked = request.validation
    blank = {"source": "", "submission": "", "metric": ""}
    _checked(name, {**blank, "data": {"task": "binary", **given}, "validation": asked})
    found = recognise(folder, metric, given, asked)
    entry: Keys = {
        "source": f"data/{name}",
        "submission": f"submissions/{name}{found.suffix}",
        "metric": found.metric,
        "data": {k: v for k, v in found.data.items() if v not in (None, []) or k == "test"},
        "validation": found.validation,
        "blend": {"refit": True} if request.refit else {},
    }

    if not request.path.exists():
        from foldwise.kaggle.fetch import PUBLISHED

        entry |= {} if request.source in PUBLISHED else {"slug": request.source}

    def competition() -> Competition:
        return _checked(name, {**entry, "source": str(folder)})

    first = competition()
    if not metric_named(found.metric).suits(task := task_named(first.data.task)):
        suited = ", ".join(n for n, known in METRICS.items() if known.suits(task))
        raise FoldwiseError(
            f"{folder / first.data.train} is a {first.data.task} task, which {found.metric} "
            f"cannot score: pass --task, or --metric with one of {suited}"
        )
    parts = layout_of(first).read()
    memory.check(parts, first.validation.subsample)
    validation, runs = presets.entries(
        name, request.preset, first.data, found.metric, len(parts["train"])
    )
    if asked.keys() & {"folds", "column", "only_fold"}:
        validation.pop("holdout", None)
    if "column" in asked:
        validation = {}
    entry["validation"] = validation | found.validation
    if competition().validation.group != first.validation.group:
        parts = layout_of(competition()).read()
    groups = parts["train"].frame.query("fold != -1")["group"].nunique()
    if not asked.keys() & {"folds", "column"} and 2 <= groups < competition().validation.folds:
        entry["validation"]["folds"] = groups
    split = folds.split(parts["train"], competition().validation)
    notes = list(found.notes)
    if request.minutes is not None:
        fixed = groups < 5 or asked.keys() & {"folds", "column", "holdout", "only_fold"}
        used = parts | {"train": split.rows}
        notes.append(_spend(request.minutes, name, entry, runs, used, split if fixed else None))
        split = split if fixed else folds.split(parts["train"], competition().validation)
    text = editor.with_competition(name, entry, runs)
    return text, summary(name, competition(), parts, split, list(runs), notes)


def _spend(
    minutes: float,
    name: str,
    entry: Keys,
    runs: presets.Entries,
    parts: dict[str, Dataset],
    split: folds.Split | None,
) -> str:
    """Change the validation, seeds and epochs to suit `minutes`, and say what was chosen."""
    from foldwise.presets import budget

    parsed = params.parse({"competitions": {name: entry}, "runs": runs}).runs
    neural = {run: settings for run, settings in parsed.items() if settings.model == "transformer"}
    print("Timing a few steps of each encoder...", flush=True)
    effort, needed = budget.choose(neural, parts, minutes, split, "refit" in entry["blend"])
    for run, settings in neural.items():
        runs[run] |= {"seeds": list(range(effort.seeds)), "epochs": effort.epochs(settings)}
    if split is None:
        entry["validation"] |= {"folds": effort.folds} | (
            {"only_fold": 0} if effort.one_fold else {}
        )
    epochs = max(map(effort.epochs, neural.values()))
    return f"about {duration(60 * needed)} of fine-tuning: seeds {effort.seeds}, epochs {epochs}"
