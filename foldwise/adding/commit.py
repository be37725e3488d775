"""How `add` changes a competition's data and `params.yaml`: both or neither, one `add` at a time.

All is made ready in a scratch folder, and then renamed into place, `params.yaml` last. If the
process is killed, the next command finds the folder. While the new `params.yaml` is still in it,
that command puts the old data back. Otherwise only DVC's tracking is left to do.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout

from foldwise import params
from foldwise.adding.record import Record
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_json, remove, write_json
from foldwise.core.paths import UNFINISHED_ADD, WORK
from foldwise.core.workspace import located, relative, root

LOCK = WORK / ".add.lock"
JOURNAL = "journal.json"  # in the scratch folder from just before the first rename
NEW_PARAMS, NEW_RECORD = "params.yaml", "added.json"
OLD_PARAMS, OLD_DATA, OLD_POINTER = "old-params.yaml", "old-data", "old-pointer"


def _scratch(name: str = "") -> Path:
    return located(UNFINISHED_ADD / name)


@contextmanager
def alone() -> Iterator[Path]:
    """An empty scratch folder beside data/, so that a copy made in it moves in by renaming."""
    if not located(params.FILE).is_file():
        params.load()  # says that this is no workspace
    lock = FileLock(located(LOCK))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("Waiting for another `foldwise add` in this workspace", flush=True)
        lock.acquire()
    try:
        _settle(track=True)
        _scratch().mkdir()
        try:
            yield _scratch()
        finally:
            _settle(track=False)
    finally:
        lock.release()


def recover(track: bool) -> None:
    """After a killed `add`. Inside a stage DVC is busy, so tracking waits for another command."""
    # The system frees a dead process's lock.
    with suppress(Timeout), FileLock(located(LOCK), timeout=0):
        _settle(track)


def commit(folder: Path, home: Path, text: str, record: Record) -> None:
    """`folder` takes `home`'s place, and `text` that of `params.yaml`."""
    params_file, pointer = located(params.FILE), _pointer(home)
    _scratch(NEW_PARAMS).write_text(text, encoding="utf-8")
    record.save(_scratch(NEW_RECORD))
    shutil.copyfile(params_file, _scratch(OLD_PARAMS))
    home.parent.mkdir(exist_ok=True)
    had = {"had_data": home.exists(), "had_pointer": pointer.exists()}
    write_json(_scratch(JOURNAL), {"home": relative(home), **had})
    if pointer.exists():  # or `dvc checkout` would put the old data under the new params
        shutil.move(pointer, _scratch(OLD_POINTER))
    if folder != home:
        if home.exists():
            home.rename(_scratch(OLD_DATA))
        shutil.move(folder, home)
    _scratch(NEW_PARAMS).replace(params_file)
    try:
        _track(home)
    except BaseException:
        _scratch(NEW_PARAMS).touch()
        _scratch(OLD_PARAMS).replace(params_file)
        raise
    _keep_record(home.name)
    _scratch(JOURNAL).unlink()


def _keep_record(name: str) -> None:
    if _scratch(NEW_RECORD).exists():
        Record.path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(_scratch(NEW_RECORD), Record.path(name))


def _settle(track: bool) -> None:
    if _scratch(JOURNAL).exists():
        journal = read_json(_scratch(JOURNAL))
        home = located(journal.pop("home"))
        if _scratch(NEW_PARAMS).exists():
            _put_back(home, **journal)
        elif not track:
            return
        else:
            _keep_record(home.name)
            _scratch(JOURNAL).unlink()  # first, so that DVC's refusal stops one command and not all
            _track(home)
    remove(_scratch())


def _put_back(home: Path, had_data: bool, had_pointer: bool) -> None:
    if _scratch(OLD_DATA).exists() or not had_data:
        remove(home)
    if _scratch(OLD_DATA).exists():
        _scratch(OLD_DATA).rename(home)
    if _scratch(OLD_POINTER).exists():
        shutil.move(_scratch(OLD_POINTER), _pointer(home))
    elif not had_pointer:
        remove(_pointer(home))


def _pointer(home: Path) -> Path:
    return home.with_name(f"{home.name}.dvc")


def _track(home: Path) -> None:
    """Have DVC track the data, where DVC is installed and the workspace is set up for it."""
    if not (located(".dvc").is_dir() and find_spec("dvc")):
        return
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    config = None if located(".git").exists() else {"core": {"no_scm": True}}
    try:
        with Repo(str(root().resolve()), config=config) as repo:
            repo.scm_context.quiet = True
            # Links into DVC's cache would be read-only, and people correct their data.
            repo.add(str(root().resolve() / relative(home)), relink=False)
    except DvcException as error:
        raise FoldwiseError(f"DVC cannot track {home}: {' '.join(str(error).split())}") from error
