"""A competition's stored results, from format 1 to format 2.

Fold models and the featurizer are left byte for byte: they are read as they are, and other
results record their digests.
"""

import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
from pyarrow import parquet

from foldwise.config.competition import Competition
from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import link, read_json, remove, replacing, write_json
from foldwise.core.task import Task, positional_name
from foldwise.data import folds
from foldwise.data.layouts import layout_of
from foldwise.tasks import task_named


def require_readable(work: Path) -> None:
    """Damage must be found before the migration starts, since nothing else runs until it ends."""
    try:
        for pattern in ("[!.]*/[!.]*.json", "levels/L0/*.json", "levels/*/[!.]*/*.json"):
            for path in work.glob(pattern):
                read_json(path)
        for part in read_json(work / "prepared" / "about.json")["parts"]:
            parquet.read_schema(work / "prepared" / f"{part}.parquet")
    except (FoldwiseError, OSError, ValueError) as error:
        raise FoldwiseError(
            f"{work} is damaged or incomplete ({error.__cause__ or error}): restore it, "
            f"or move it out of work/ to train {work.name} again"
        ) from error


def migrate(work: Path, competition: Competition | None) -> None:
    """Replace `work/N` whole. Files are hard links, so no weights are copied."""
    with replacing(work.resolve()) as draft:
        shutil.copytree(work, draft, copy_function=link, ignore=shutil.ignore_patterns(".*"))
        _move_levels(draft)
        for manifest in draft.glob("runs/*/run.json"):
            content = read_json(manifest)
            content.pop("below", None)
            content["run"] = {
                k: v for k, v in content["run"].items() if k not in ("level", "below")
            }
            write_json(manifest, content)
        _migrate_prepared(draft / "prepared", competition)
        for path in [*draft.glob("*/*.json"), *draft.glob("runs/*/made-from.json")]:
            content = read_json(path)
            if path.name == "made-from.json":
                content["sources"] = {_moved(p): known for p, known in content["sources"].items()}
            write_json(path, content)


def _moved(path: str) -> str:
    return re.sub(r"/levels/L(\d+)", lambda m: "/runs" if int(m[1]) else "/features", path, count=1)


def _move_levels(work: Path) -> None:
    levels = work / "levels"
    if (levels / "L0").is_dir():
        remove(work / "features")
        (levels / "L0").rename(work / "features")
    # A run whose level was changed has two folders. The later one stands.
    for manifest in sorted(levels.glob("*/*/run.json"), key=lambda path: path.stat().st_mtime):
        target = work / "runs" / manifest.parent.name
        target.parent.mkdir(exist_ok=True)
        remove(target)
        manifest.parent.rename(target)
    remove(levels)


def _migrate_prepared(folder: Path, competition: Competition | None) -> None:
    about = read_json(folder / "about.json")
    task = _task(folder, competition)
    for part in about["parts"]:
        frame = _frame(folder, part, task)
        with replacing(folder / f"{part}.parquet") as draft:
            frame.to_parquet(draft, index=False)
    write_json(folder / "about.json", about | {"task": {"kind": task.kind, **asdict(task)}})


def _task(prepared: Path, competition: Competition | None) -> Task:
    """The stored task. Format 1 did not name its text fields, so params do where they fit."""
    stored = read_json(prepared / "about.json")["task"]
    fields = tuple(stored.get("fields") or map(positional_name, range(1 + stored["pair"])))
    if competition and len(named := layout_of(competition).task.fields) == len(fields):
        fields = named
    kind = task_named(stored["kind"])
    return kind(stored["metric"], tuple(stored["labels"]), fields, stored["english"])


def _frame(prepared: Path, part: str, task: Task) -> pd.DataFrame:
    names = {positional_name(position): name for position, name in enumerate(task.text_columns)}
    frame = pd.read_parquet(prepared / f"{part}.parquet")
    return frame.rename(columns=names | {"barred": "excluded_fold"})


def near_copies_change_folds(work: Path, competition: Competition) -> bool:
    """Whether grouping near copies would give other folds than the models were trained on."""
    rows = layout_of(competition).read()["train"]
    grouped = folds.split(rows, competition.validation).rows
    if _same_folds(grouped, _frame(work / "prepared", "train", grouped.task)):
        return False
    apart = replace(competition, validation=replace(competition.validation, near_copies=False))
    ungrouped = folds.split(layout_of(apart).read()["train"], apart.validation).rows
    return not _same_folds(grouped, ungrouped.frame)


def _same_folds(rows: Dataset, frame: pd.DataFrame) -> bool:
    columns = ("id", "fold", "excluded_fold")
    return all(rows.frame[column].tolist() == frame[column].tolist() for column in columns)


def are_same_rows(stored: Dataset, read: Dataset) -> bool:
    """Whether two datasets differ at most in how their groups are numbered."""
    labels = [None if rows.y is None else rows.y.tobytes() for rows in (stored, read)]
    frames = [
        rows.unlabelled().frame.drop(columns="group", errors="ignore") for rows in (stored, read)
    ]
    same_frames = frames[0].astype(str).equals(frames[1].astype(str))
    return stored.task == read.task and labels[0] == labels[1] and same_frames
