"""How `add` changes a competition's data and `params.yaml`: both or neither, one `add` at a time.

All is made ready in a scratch folder, and then renamed into place, `params.yaml` last. If the
process is killed, the next command finds the folder. While the new `params.yaml` is still in it,
that command puts the old data back. Otherwise only DVC's tracking is left to do.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_json, remove, write_json
from foldwise.core.paths import UNFINISHED_ADD, WORK

LOCK = WORK / ".add.lock"
JOURNAL = UNFINISHED_ADD / "journal.json"  # there from just before the first rename
NEW_PARAMS = UNFINISHED_ADD / "params.yaml"
OLD_PARAMS = UNFINISHED_ADD / "old-params.yaml"
OLD_DATA = UNFINISHED_ADD / "old-data"
OLD_POINTER = UNFINISHED_ADD / "old-pointer"


@contextmanager
def alone() -> Iterator[Path]:
    """An empty scratch folder beside data/, so that a copy made in it moves in by renaming."""
    if not params.FILE.is_file():
        params.load()  # says that this is no workspace
    lock = FileLock(LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("Waiting for another `foldwise add` in this workspace", flush=True)
        lock.acquire()
    try:
        _settle(track=True)
        UNFINISHED_ADD.mkdir()
        try:
            yield UNFINISHED_ADD
        finally:
            _settle(track=False)
    finally:
        lock.release()


def recover(track: bool) -> None:
    """After a killed `add`. Inside a stage DVC is busy, so tracking waits for another command."""
    with suppress(Timeout), FileLock(LOCK, timeout=0):  # the system frees a dead process's lock
        _settle(track)


def commit(folder: Path, home: Path, text: str) -> None:
    """`folder` takes `home`'s place, and `text` that of `params.yaml`."""
    NEW_PARAMS.write_text(text, encoding="utf-8")
    shutil.copyfile(params.FILE, OLD_PARAMS)
    home.parent.mkdir(exist_ok=True)
    pointer = _pointer(home)
    had = {"had_data": home.exists(), "had_pointer": pointer.exists()}
    write_json(JOURNAL, {"home": home.as_posix(), **had})
    if pointer.exists():  # or `dvc checkout` would put the old data under the new params
        shutil.move(pointer, OLD_POINTER)
    if folder != home:
        if home.exists():
            home.rename(OLD_DATA)
        shutil.move(folder, home)
    NEW_PARAMS.replace(params.FILE)
    try:
        _track(home)
    except BaseException:
        NEW_PARAMS.touch()
        OLD_PARAMS.replace(params.FILE)
        raise
    JOURNAL.unlink()


def _settle(track: bool) -> None:
    if JOURNAL.exists():
        journal = read_json(JOURNAL)
        home = Path(journal.pop("home"))
        if NEW_PARAMS.exists():
            _put_back(home, **journal)
        elif not track:
            return
        else:
            JOURNAL.unlink()  # first, so that a refusal by DVC stops one command and not all
            _track(home)
    remove(UNFINISHED_ADD)


def _put_back(home: Path, had_data: bool, had_pointer: bool) -> None:
    if OLD_DATA.exists() or not had_data:
        remove(home)
    if OLD_DATA.exists():
        OLD_DATA.rename(home)
    if OLD_POINTER.exists():
        shutil.move(OLD_POINTER, _pointer(home))
    elif not had_pointer:
        remove(_pointer(home))


def _pointer(home: Path) -> Path:
    return home.with_name(f"{home.name}.dvc")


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
        raise FoldwiseError(f"DVC cannot track {home}: {' '.join(str(error).split())}") from error
