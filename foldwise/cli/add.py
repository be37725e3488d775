"""`foldwise add`: recognise a competition, check all of it, and only then keep it."""

import re
from argparse import Namespace
from pathlib import Path

from foldwise import params, presets
from foldwise.adding import commit as add_commit
from foldwise.adding.entries import understand
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.data.readers.opening import stem_and_form
from foldwise.data.readers.sources import ARCHIVES, is_archive, unpack
from foldwise.params.editor import Editor


def run(args: Namespace) -> None:
    with add_commit.alone() as scratch:
        print(_add(args, scratch))


def _add(args: Namespace, scratch: Path) -> str:
    """Returns what there is to tell of the competition."""
    before = params.FILE.read_bytes()
    editor, source = Editor(), Path(args.cwd, args.source)
    name = _name(args, source, editor)
    home = Path("data", name)
    in_place = source.resolve() == home.resolve() and home.is_dir()
    if source.exists() and not in_place:
        if home.resolve().is_relative_to(source.resolve()):
            raise FoldwiseError(
                f"{args.source} holds this workspace: give a folder with only the data"
            )
        if source.resolve().is_relative_to(home.resolve()):
            raise FoldwiseError(
                f"{args.source} lies in {home}, which would be replaced: use --name"
            )
    if home.exists() and not (in_place or args.replace):
        raise FoldwiseError(f"{home} is there already: choose another --name, or pass --replace")
    folder, origin, metric = home, str(home), args.metric
    if not in_place:
        folder = scratch / "files"
        origin, told = _gather(args, source, folder)
        metric = metric or told
    try:
        text, summary = understand(args, name, folder, metric, editor)
    except FoldwiseError as error:  # name the user's files, not our copies
        raise FoldwiseError(str(error).replace(str(folder), origin)) from error
    if params.FILE.read_bytes() != before:
        raise FoldwiseError(f"{params.FILE} was edited while {name} was being read: run this again")
    add_commit.commit(folder, home, text)
    return summary


def _name(args: Namespace, source: Path, editor: Editor) -> str:
    if args.preset not in presets.PRESETS:
        raise FoldwiseError(
            f"unknown --preset '{args.preset}'; {nearest(args.preset, presets.PRESETS)}"
        )
    if args.minutes is not None and args.preset not in ("small", "best"):
        raise FoldwiseError(f"--minutes has nothing to choose in {args.preset}: use small or best")
    if args.minutes is not None and not args.minutes > 0:
        raise FoldwiseError(f"--minutes must be above 0, not {args.minutes:g}")
    name = args.name
    if name is None:
        whole = Path(args.source).name.strip(".") or source.resolve().name
        stem = next((whole[: -len(end)] for end in ARCHIVES if whole.lower().endswith(end)), whole)
        if source.is_file() and not is_archive(source):
            stem = stem_and_form(source)[0]
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", stem).strip("-_")
    if not params.NAME.fullmatch(name):
        raise FoldwiseError(f"{name!r} cannot be a name: pass --name with letters, digits, - and _")
    for other in editor.competitions:
        if other.lower() == name.lower() and not (args.replace and other == name):
            raise FoldwiseError(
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
        raise FoldwiseError(
            f"{args.source}: there is no such folder, archive or file; check the path"
        )
    from foldwise.kaggle.fetch import fetch

    downloads = folder.with_name("downloads")
    downloads.mkdir()
    metric = fetch(args.source, downloads)
    unpack(downloads, folder)
    return args.source, metric
