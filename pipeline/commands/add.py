"""`foldwise add`: recognise a competition, check all of it, and only then keep it."""

import re
import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pipeline import folds, params, presets
from pipeline.commands import add_flags
from pipeline.commands.add_summary import summary
from pipeline.competitions import layout_of
from pipeline.competitions.recognise import recognise
from pipeline.competitions.sources import ARCHIVES, unpack
from pipeline.errors import UserError, nearest
from pipeline.files import remove, replacing
from pipeline.params_editor import Editor
from pipeline.progress import duration
from pipeline.rows import Rows
from pipeline.scoring.metrics import METRICS, metric_named
from pipeline.settings.competition import Competition

Keys = dict[str, Any]


def run(args: Namespace) -> None:
    editor, source = Editor(), Path(args.cwd, args.source)
    name = _name(args, source, editor)
    home = Path("data", name)
    in_place = source.resolve() == home.resolve() and home.is_dir()
    if source.exists() and not in_place:
        if home.resolve().is_relative_to(source.resolve()):
            raise UserError(f"{args.source} holds this workspace: give a folder with only the data")
        if source.resolve().is_relative_to(home.resolve()):
            raise UserError(f"{args.source} lies in {home}, which would be replaced: use --name")
    if home.exists() and not (in_place or args.replace):
        raise UserError(f"{home} is there already: choose another --name, or pass --replace")
    # Beside data/, so that the copy moves in by renaming. DVC ignores the name.
    with TemporaryDirectory(prefix=".draft-add-", dir=".") as temporary:
        scratch = Path(Path(temporary).name)
        folder, origin, metric = home, str(home), args.metric
        if not in_place:
            folder = scratch / "files"
            origin, told = _gather(args, source, folder)
            metric = metric or told
        try:
            text, told = _understand(args, name, folder, metric, editor)
        except UserError as error:  # name the user's files, not our copies
            raise UserError(str(error).replace(str(folder), origin)) from error
        with _moved_in(folder, home, scratch), replacing(params.FILE) as draft:
            draft.write_text(text, encoding="utf-8")
            _track(home)
    print(told)


def _name(args: Namespace, source: Path, editor: Editor) -> str:
    if args.preset not in presets.PRESETS:
        raise UserError(
            f"unknown --preset '{args.preset}'; {nearest(args.preset, presets.PRESETS)}"
        )
    if args.minutes is not None and args.preset not in ("small", "best"):
        raise UserError(f"--minutes has nothing to choose in {args.preset}: use small or best")
    if args.minutes is not None and not args.minutes > 0:
        raise UserError(f"--minutes must be above 0, not {args.minutes:g}")
    name = args.name
    if name is None:
        whole = Path(args.source).name.strip(".") or source.resolve().name
        stem = next((whole[: -len(end)] for end in ARCHIVES if whole.lower().endswith(end)), whole)
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", stem).strip("-_")
    if not params.NAME.fullmatch(name):
        raise UserError(f"{name!r} cannot be a name: pass --name with letters, digits, - and _")
    for other in editor.competitions:
        if other.lower() == name.lower() and not (args.replace and other == name):
            raise UserError(
                f"{params.FILE} already has '{other}': choose another --name, "
                "or pass --replace to replace its data, params and runs"
            )
    return str(name)


def _gather(args: Namespace, source: Path, folder: Path) -> tuple[str, str | None]:
    """Fill `folder`. Returns where the user knows its files from, and the metric if it is told."""
    if source.exists():
        origin = unpack(source, folder)
        return origin.removeprefix(f"{args.cwd}/"), None
    if not params.NAME.fullmatch(args.source):
        raise UserError(f"{args.source}: there is no such folder or archive; check the path")
    from pipeline.fetch import fetch

    downloads = folder.with_name("downloads")
    downloads.mkdir()
    metric = fetch(args.source, downloads)
    unpack(downloads, folder)
    return args.source, metric


def _given(args: Namespace, folder: Path) -> tuple[Keys, Keys]:
    """The flags as keys. A file from outside the source is copied in, so that DVC sees it."""

    def inside(typed: str) -> str:
        if (folder / typed).exists() and (folder / typed).resolve().is_relative_to(
            folder.resolve()
        ):
            return typed
        path = Path(args.cwd, typed)
        if not path.is_file():
            raise UserError(f"{typed} is neither in {folder} nor a file here: check the path")
        copy = folder / path.name
        if copy.exists() and copy.read_bytes() != path.read_bytes():
            copy = folder / "added" / path.name
            if copy.exists():
                raise UserError(f"two files are called {path.name}: rename {typed}")
        if not copy.exists():
            if folder.parent.name == "data":
                raise UserError(f"{typed} is outside {folder}: put it in that folder")
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
        return copy.relative_to(folder).as_posix()

    data, validation = (
        {key: vars(args)[key] for key in flags if key in args}
        for flags in (add_flags.DATA, add_flags.VALIDATION)
    )
    for key in data.keys() & {"text", "side", "target", "labels", "answers"}:
        if len(data[key]) == 1 and key != "text" and "," in data[key][0]:
            data[key] = data[key][0].split(",")
    for key in data.keys() & {"train", "train_labels", "test", "sample", "dev"}:
        data[key] = inside(data[key])
    if "extra" in data:
        data["extra"] = [inside(typed) for typed in data["extra"]]
    for keys, key in ((data, "id"), (validation, "group")):
        if keys.get(key) in ("none", ""):
            keys[key] = None
    return data, validation


def _checked(name: str, entry: Keys) -> Competition:
    """The entry as params.yaml would give it. Its runs are not known yet, so one stands in."""
    run = {"competition": name, "model": "gbm", "level": 1, "below": 0}
    return params.parse({"competitions": {name: entry}, "runs": {name: run}}).competition(name)


def _understand(
    args: Namespace, name: str, folder: Path, metric: str | None, editor: Editor
) -> tuple[str, str]:
    """The new text of params.yaml and a summary of it, once every row has been read."""
    given, asked = _given(args, folder)
    blank = {"source": "", "submission": "", "metric": ""}
    _checked(name, {**blank, "data": {"task": "binary", **given}, "validation": asked})
    found = recognise(folder, metric and metric_named(metric).name, given, asked)
    entry: Keys = {
        "source": f"data/{name}",
        "submission": f"submissions/{name}{found.suffix}",
        "metric": found.metric,
        "data": {key: value for key, value in found.data.items() if value not in (None, [])},
        "validation": found.validation,
        "blend": {},
    }

    if not Path(args.cwd, args.source).exists():
        from pipeline.fetch import PUBLISHED

        entry |= {} if args.source in PUBLISHED else {"slug": args.source}

    def competition() -> Competition:
        return _checked(name, {**entry, "source": str(folder)})

    first = competition()
    if first.data.task not in metric_named(found.metric).tasks:
        suited = ", ".join(n for n, known in METRICS.items() if first.data.task in known.tasks)
        raise UserError(
            f"{folder / first.data.train} is a {first.data.task} task, which {found.metric} "
            f"cannot score: pass --task, or --metric with one of {suited}"
        )
    parts = layout_of(first).read()
    validation, runs = presets.entries(
        name, args.preset, first.data, found.metric, len(parts["train"])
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
    if args.minutes is not None:
        fixed = groups < 5 or asked.keys() & {"folds", "column", "holdout", "only_fold"}
        used = parts | {"train": split.rows}
        notes.append(_spend(args.minutes, name, entry, runs, used, split if fixed else None))
        split = split if fixed else folds.split(parts["train"], competition().validation)
    text = editor.with_competition(name, entry, runs)
    return text, summary(name, competition(), parts, split, list(runs), notes)


def _spend(
    minutes: float,
    name: str,
    entry: Keys,
    runs: presets.Entries,
    parts: dict[str, Rows],
    split: folds.Split | None,
) -> str:
    """Change the validation, seeds and epochs to suit `minutes`, and say what was chosen."""
    from pipeline.presets import budget

    parsed = params.parse({"competitions": {name: entry}, "runs": runs}).runs
    neural = {run: settings for run, settings in parsed.items() if settings.model == "transformer"}
    print("Timing a few steps of each encoder...", flush=True)
    effort, needed = budget.choose(neural, parts, minutes, split)
    for run, settings in neural.items():
        runs[run] |= {"seeds": list(range(effort.seeds)), "epochs": effort.epochs(settings)}
    if split is None:
        entry["validation"] |= {"folds": effort.folds} | (
            {"only_fold": 0} if effort.one_fold else {}
        )
    epochs = max(map(effort.epochs, neural.values()))
    return f"about {duration(60 * needed)} of fine-tuning: seeds {effort.seeds}, epochs {epochs}"


@contextmanager
def _moved_in(folder: Path, home: Path, scratch: Path) -> Iterator[None]:
    """`folder` takes `home`'s place, and gives it back if the block fails."""
    pointer, kept = home.with_name(f"{home.name}.dvc"), scratch / "kept"
    before = pointer.read_bytes() if pointer.exists() else None
    try:
        if folder != home:
            home.parent.mkdir(exist_ok=True)
            if home.exists():
                home.rename(kept)
            shutil.move(folder, home)
        yield
    except BaseException:
        if not folder.exists():
            remove(home)
        if kept.exists():
            kept.rename(home)
        remove(pointer)
        if before is not None:
            pointer.write_bytes(before)
        raise


def _track(home: Path) -> None:
    """Without relinking: links into DVC's cache are read-only, and people correct their data."""
    if not Path(".dvc").is_dir():
        return
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(config=None if Path(".git").exists() else {"core": {"no_scm": True}}) as repo:
            repo.scm_context.quiet = True
            repo.add(str(home), relink=False)
    except DvcException as error:
        raise UserError(f"DVC cannot track {home}: {' '.join(str(error).split())}") from error
