"""A file's bytes and lines of text, compressed or not."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from foldwise.data.readers.table import shown

LFS_POINTER = b"version https://git-lfs"
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile)


def is_litter(name: str) -> bool:
    """What operating systems and editors leave beside a user's files."""
    return any(
        part != ".." and (part.startswith((".", "~$")) or part in ("__MACOSX", "Thumbs.db"))
        for part in PurePosixPath(name).parts
    )


def _open_zipped(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not is_litter(m.filename)]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise FoldwiseError(f"{path} must hold one table and have no password: unpack it")
        return archive.open(members[0])


OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
}


def stem_and_form(path: Path) -> tuple[str, str]:
    """`Train.csv.gz` is ("train", ".csv")."""
    name = Path(path.name.lower())
    if name.suffix in OPENERS:
        name = Path(name.stem)
        return name.stem, name.suffix or ".csv"
    return name.stem, name.suffix


def require_content(path: Path) -> None:
    if not path.is_file():
        raise FoldwiseError(f"{path}: there is no such file; put it back, or correct the name")
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise FoldwiseError(
                f"{path} is a Git LFS pointer, not the data: run `git lfs pull` in its repository"
            )


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    require_content(path)
    try:
        with OPENERS.get(path.suffix.lower(), Path.open)(path, "rb") as file:
            yield file
    except (*DAMAGE, pa.ArrowInvalid) as error:
        cause = " ".join(str(error).split())
        raise FoldwiseError(f"{path} is damaged or cut short ({cause}): get it again") from error


def is_named(path: Path, name: str) -> bool:
    """Whether `name` is the end of the path, or a pattern for it such as `train/*/*.txt`."""
    return f"/{path.as_posix()}".endswith(f"/{name}") or ("*" in name and path.match(name))


def encoding_of(path: Path, data: Data) -> str:
    own = (entry.rpartition("=") for entry in data.encodings)
    return next((encoding for name, _, encoding in own if is_named(path, name)), data.encoding)


def _refuse_utf8(path: Path, encoding: str) -> None:
    """Single-byte encodings accept any UTF-8 file, and turn its é into two wrong letters."""
    decoder, plain = codecs.getincrementaldecoder("utf-8")(), True
    with opened(path) as file:
        try:
            while block := file.read(1 << 20):
                plain &= decoder.decode(block).isascii()
            decoder.decode(b"", final=True)
        except UnicodeError:
            return
    if not plain:
        raise FoldwiseError(
            f"{path} is UTF-8, which {encoding} would garble: pass --encoding {path.name}=utf-8, "
            f"or name only the other files, as in --encoding FILE={encoding} (key `data.encodings`)"
        )


def text_lines(path: Path, encoding: str, keep_bom: bool = False) -> Iterator[str]:
    """Lines with their own endings."""
    fix = (
        "save the file as UTF-8, or name its encoding, "
        f"as in --encoding {path.name}=cp1252 (key `data.encodings`)"
    )
    size = 0
    with opened(path) as file:
        try:
            utf8 = codecs.lookup(encoding).name.startswith("utf-8")
            sig = utf8 and not keep_bom
            text = io.TextIOWrapper(file, "utf-8-sig" if sig else encoding, newline="")
        except LookupError as error:
            raise FoldwiseError(
                f"unknown encoding {shown(encoding)}: try cp1252 or utf-16"
            ) from error
        if not utf8:
            _refuse_utf8(path, encoding)
        try:
            longest = 20 * limits.TEXT
            while block := text.read(1 << 16) + text.readline(longest):
                if not size and "\0" in block.partition("\n")[0]:
                    raise FoldwiseError(f"{path}, line 1: this is not {encoding} text; {fix}")
                size += len(block)
                if size > limits.UNPACKED or len(block) >= longest:
                    raise FoldwiseError(
                        f"{path} or one of its lines is over the size limit: split it"
                    )
                yield from io.StringIO(block, newline="")
        except UnicodeError as error:
            where = _undecodable(path, encoding)
            raise FoldwiseError(
                f"{path}, line {where}: this is not {encoding} text; {fix}"
            ) from error


def _undecodable(path: Path, encoding: str) -> int:
    """The line that the decoder failed on: it reads ahead, so its own error does not say."""
    decoder, number = codecs.getincrementaldecoder(encoding)(), 0
    with opened(path) as file:
        for line in file:
            number += 1
            try:
                decoder.decode(line)
            except UnicodeError:
                break
    return number
