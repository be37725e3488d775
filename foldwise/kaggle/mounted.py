"""The competition's files as a kernel finds them, which is not always as they were downloaded."""

import glob
import zipfile
from pathlib import Path, PurePosixPath

from foldwise.core.errors import FoldwiseError
from foldwise.kaggle.bootstrap import attached
from foldwise.text.vectors import MEMBER


class Mounted:
    """Makes `source` a competition's source folder, out of links to the attached files."""

    def __init__(self, kaggle: Path, source: Path) -> None:
        self.kaggle, self.source = kaggle, source

    def find(self, name: str) -> str | None:
        """The name in `source` of the file or folder that is called `name` locally.

        Kaggle may have in an archive what was unpacked at home, or the other way round.
        """
        path = PurePosixPath(name)
        if (self.source / path).exists() or self._link(path) or self._extract(path):
            return name
        if path.suffix != ".zip":
            return None
        unpacked = attached(self.kaggle, glob.escape(path.stem))
        unpacked += attached(self.kaggle, f"{glob.escape(path.stem)}.*")  # train.zip has train.csv
        return self.find(path.with_name(unpacked[0].name).as_posix()) if unpacked else None

    def require(self, name: str) -> str:
        """`name` may also be `ARCHIVE.zip::MEMBER`, as word vectors are named."""
        file, _, member = name.partition(MEMBER)
        found = self.find(file)
        if member:
            found = name if found == file else self.find(member)
        if found is None:
            raise FoldwiseError(
                f"{name} is in no input: attach the competition's data. "
                "A file that you added to it at home is not on Kaggle"
            )
        return found

    def _link(self, path: PurePosixPath) -> bool:
        """Link the file and its neighbours: a layout may read labels or texts beside it."""
        for end in (path, PurePosixPath(path.name)):
            if found := attached(self.kaggle, _pattern(str(end))):
                levels = len(end.parts) - 1
                _mirror(found[0].parents[levels], (self.source / path).parents[levels])
                return True
        return False

    def _extract(self, path: PurePosixPath) -> bool:
        for file in filter(zipfile.is_zipfile, attached(self.kaggle, "*.zip")):
            with zipfile.ZipFile(file) as archive:
                members = {name: PurePosixPath(name) for name in archive.namelist()}
                held = {place for one in members.values() for place in (one, *one.parents)}
                named = sorted(p for p in held if p.name == path.name and "__MACOSX" not in p.parts)
                if not named:
                    continue
                top = next((p for p in named if p.match(glob.escape(str(path)))), named[0])
                wanted = [name for name, one in members.items() if one.is_relative_to(top)]
                archive.extractall(unpacked := self.source.with_name(f"from-{file.name}"), wanted)
            _mirror((unpacked / top).absolute(), self.source / path)
            return True
        return False


def _pattern(name: str) -> str:
    """Only `*` is special in a name: it stands for the numbers of a table's shards."""
    return "*".join(map(glob.escape, name.split("*")))


def _mirror(original: Path, copy: Path) -> None:
    """Symlink each file into writable folders, since the inputs are read-only."""
    if original.is_dir():
        for child in original.iterdir():
            _mirror(child, copy / child.name)
    elif not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.symlink_to(original)
