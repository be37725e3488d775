"""Recognise a competition, check all of it, and only then keep it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foldwise import params
from foldwise.adding import commit
from foldwise.adding.entries import Keys, understand, with_files_inside
from foldwise.adding.record import Record, entries_hash
from foldwise.adding.request import Request
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest_file
from foldwise.core.workspace import located
from foldwise.data.readers.opening import stem_and_form
from foldwise.data.readers.sources import ARCHIVES, is_archive, unpack
from foldwise.params.editor import Editor

REPLACE = "choose another --name, or pass --replace to replace its data, params and runs"


def add(request: Request, reuse: bool = False) -> tuple[str, str]:
    """Returns the competition's name, and what there is to tell the user about it.

    With `reuse`, a competition of that name is kept, with the user's edits, if it was added with
    the same files and flags. Other flags replace it only where no edit would be lost.
    """
    with commit.alone() as scratch:
        editor = Editor()
        request.require_source()
        name = _name(request)
        again = reuse and not request.replace and name in editor.competitions
        record = Record.of(name) if again else None
        home, unchanged = located(f"data/{name}"), f"{name} is in {params.FILE} already"
        download = None if request.path.exists() else request.source
        if record and download and (record.download, record.flags) == (download, _flags(request)):
            return name, unchanged
        in_place = request.path.resolve() == home.resolve() and home.is_dir()
        if not again:
            _require_free(name, editor, home, request.replace, in_place)
        elif download and not (record and record.download):
            raise FoldwiseError(
                f"{unchanged}, and flags are for adding it: give its files as the source, "
                f"or edit {params.FILE} and pass only its name"
            )
        folder, origin, told = home, str(home), None
        if not in_place:
            _require_apart(request, home)
            folder = scratch / "files"
            origin, told = _gather(request, folder)
        with _naming(origin, folder):
            data = with_files_inside(request, folder, in_place)
            files, flags = digest_file(folder), _flags(request, None if download else data)
            if record and record.flags == flags and (in_place or record.files == files):
                return name, unchanged
            if again and not (home.is_dir() and files == digest_file(home)):
                raise FoldwiseError(
                    f"{unchanged}, with other data: give data/{name} as the source to keep the "
                    f"files that are there, {REPLACE}"
                )
            text, summary = understand(request, name, folder, data, request.metric or told, editor)
        new = Record(files, download, flags, entries_hash(Editor(text), name))
        if again and (old := entries_hash(editor, name)) == new.entries:
            new.save(Record.path(name))
            return name, unchanged
        if again and not (record and record.entries == old):
            raise FoldwiseError(
                f"{unchanged}, with other flags and perhaps your edits: pass only its name to "
                f"run it as it is, {REPLACE}"
            )
        if Editor().text != editor.text:
            raise FoldwiseError(
                f"{params.FILE} was edited while {name} was being read: run this again"
            )
        commit.commit(folder, home, text, new)
    return name, f"The flags changed, so {name} starts afresh.\n{summary}" if again else summary


def _flags(request: Request, data: Keys | None = None) -> Keys:
    options: Keys = {"metric": request.metric, "preset": request.preset, "minutes": request.minutes}
    if request.refit:  # only then, so that competitions added without it are still recognised
        options["refit"] = True
    return options | (request.data if data is None else data) | request.validation


def _name(request: Request) -> str:
    name, source = request.name, request.path
    if name is None:
        whole = Path(request.source).name.strip(".") or source.resolve().name
        stem = next((whole[: -len(end)] for end in ARCHIVES if whole.lower().endswith(end)), whole)
        if source.is_file() and not is_archive(source):
            stem = stem_and_form(source)[0]
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", stem).strip("-_")
    if not params.NAME.fullmatch(name):
        raise FoldwiseError(f"{name!r} cannot be a name: pass --name with letters, digits, - and _")
    return name


def _require_free(name: str, editor: Editor, home: Path, replace: bool, in_place: bool) -> None:
    for other in editor.competitions:
        if other.lower() == name.lower() and not (replace and other == name):
            raise FoldwiseError(f"{params.FILE} already has '{other}': {REPLACE}")
    if home.exists() and not (in_place or replace):
        raise FoldwiseError(f"{home} is there already: choose another --name, or pass --replace")


def _require_apart(request: Request, home: Path) -> None:
    if not request.path.exists():
        return
    if home.resolve().is_relative_to(request.path.resolve()):
        raise FoldwiseError(
            f"{request.source} holds this workspace: give a folder with only the data"
        )
    if request.path.resolve().is_relative_to(home.resolve()):
        raise FoldwiseError(f"{request.source} lies in {home}, which would be replaced: use --name")


def _gather(request: Request, folder: Path) -> tuple[str, str | None]:
    """Fill `folder`. Returns where the user knows its files from, and the metric if it is told."""
    if request.path.exists():
        return unpack(request.path, folder).removeprefix(f"{request.base}/"), None
    from foldwise.kaggle.fetch import fetch

    downloads = folder.with_name("downloads")
    downloads.mkdir()
    metric = fetch(request.source, downloads)
    unpack(downloads, folder)
    return request.source, metric


@contextmanager
def _naming(origin: str, folder: Path) -> Iterator[None]:
    """Errors name the user's files, not our copies."""
    try:
        yield
    except FoldwiseError as error:
        raise FoldwiseError(str(error).replace(str(folder), origin)) from error
