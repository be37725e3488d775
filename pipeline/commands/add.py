"""`foldwise add`: recognise a competition, check all of it, and only then keep it."""

import re
import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline import params, presets
from pipeline.commands.add_entry import understand
from pipeline.competitions.sources import ARCHIVES, unpack
from pipeline.errors import UserError, nearest
from pipeline.files import remove, replacing
from pipeline.params_editor import Editor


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
            text, told = understand(args, name, folder, metric, editor)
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
