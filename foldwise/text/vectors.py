"""Word vectors in the GloVe and word2vec text formats, streamed so that only needed words are kept.

A source is a path (.txt, .vec, .gz, or a .zip with one such file), `ARCHIVE.zip::MEMBER`, or one
of the names in `PUBLISHED`, which is downloaded once into `cache_folder()`.
"""

import codecs
import gzip
import io
import itertools
import re
import shutil
import sys
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import IO, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import located

Matrix = NDArray[np.float32]
Combine = Literal["mean", "concat"]
Line = tuple[int, str, bytes]  # its number in the file, the word, the values

_GLOVE = "https://nlp.stanford.edu/data"
_FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/vectors-english"
PUBLISHED = {  # a name is also the member's name in its archive
    **{f"glove.6B.{n}d": f"{_GLOVE}/glove.6B.zip" for n in (50, 100, 200, 300)},
    **{f"glove.twitter.27B.{n}d": f"{_GLOVE}/glove.twitter.27B.zip" for n in (25, 50, 100, 200)},
    **{name: f"{_GLOVE}/{name}.zip" for name in ("glove.42B.300d", "glove.840B.300d")},
    **{name: f"{_FASTTEXT}/{name}.vec.zip" for name in ("wiki-news-300d-1M", "crawl-300d-2M")},
}
MEMBER = "::"
LONGEST = 1 << 20  # bytes of the first line, which is the whole file if lines end in CR
BATCH = 10_000  # lines parsed at once


def read_vectors(source: str, needed: Collection[str] | None = None) -> tuple[list[str], Matrix]:
    """The source's words (or the needed ones among them), in its order, and their vectors."""
    words: list[str] = []
    with _lines(source, needed) as (width, lines):
        blocks = [np.empty((0, width), np.float32)]
        while batch := list(itertools.islice(lines, BATCH)):
            words += [word for _, word, _ in batch]
            blocks.append(_parse(source, batch))
    return words, np.concatenate(blocks)


def read_words(source: str) -> list[str]:
    """The source's words alone, which is much quicker."""
    with _lines(source, None) as (_, lines):
        return [word for _, word, _ in lines]


def look_up(
    sources: Sequence[str], words: Sequence[str], combine: Combine = "mean"
) -> tuple[Matrix, NDArray[np.bool_]]:
    """A vector for each word, and whether any source had the word, in this case or another.

    The mean is over the sources that have the word. What no source has is zero.
    """
    needed = {form for word in words for form in cases(word)}
    parts, hits = [], []
    for source in sources:
        held, vectors = read_vectors(source, needed)
        place = {word: at for at, word in enumerate(held)}
        at = [next((place[form] for form in cases(word) if form in place), -1) for word in words]
        parts.append(np.pad(vectors, ((0, 1), (0, 0)))[at])
        hits.append(np.array(at) >= 0)
    count = np.sum(hits, axis=0)
    if combine == "concat":
        return np.hstack(parts), count > 0
    if len({part.shape[1] for part in parts}) > 1:
        sizes = ", ".join(f"{s} has {p.shape[1]}" for s, p in zip(sources, parts, strict=True))
        raise FoldwiseError(
            f"vectors of different sizes have no mean ({sizes}): set combine: concat"
        )
    return (np.sum(parts, axis=0) / np.maximum(count, 1)[:, None]).astype(np.float32), count > 0


def coverage(counts: Mapping[str, int], known: Collection[str]) -> dict[str, float]:
    """The fractions of distinct words, and of all tokens, that are in a vocabulary as spelt."""
    vocabulary = set(known)
    hits = [count for word, count in counts.items() if word in vocabulary]
    return {
        "words": len(hits) / max(len(counts), 1),
        "text": sum(hits) / max(sum(counts.values()), 1),
    }


def cache_folder() -> Path:
    return Path.home() / ".cache" / "foldwise" / "vectors"


def locate(source: str) -> tuple[Path, str]:
    """The file that holds a source, and the member's name if it has one."""
    name, _, member = source.partition(MEMBER)
    path = located(name)
    if path.is_file():
        return path, member
    if source not in PUBLISHED:
        raise FoldwiseError(
            f"word vectors '{name}': no such file. Give a path, ARCHIVE.zip{MEMBER}MEMBER, "
            f"or one of {', '.join(PUBLISHED)}"
        )
    return _download(PUBLISHED[source]), source


def needs_download(source: str) -> bool:
    """Whether reading this source would first download it."""
    on_disk = source not in PUBLISHED or located(source).is_file()
    return not (on_disk or _cached(PUBLISHED[source]).exists())


def _cached(url: str) -> Path:
    return cache_folder() / url.rpartition("/")[2]


def _download(url: str) -> Path:
    target = _cached(url)
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {url} to {target}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / target.name
        try:
            with urllib.request.urlopen(url, timeout=60) as reply, draft.open("wb") as file:
                shutil.copyfileobj(reply, file)
            zipfile.ZipFile(draft).close()  # a cut-off download or an error page fails here
        except (OSError, HTTPException, zipfile.BadZipFile) as error:
            raise FoldwiseError(
                f"could not download {url} ({error}): try again, or save it as {target}"
            ) from error
        draft.replace(target)
    return target


def cases(word: str) -> tuple[str, ...]:
    """The spellings under which a word is looked up, in order."""
    return word, word.lower(), word.capitalize(), word.upper()


def _member(archive: zipfile.ZipFile, member: str) -> str:
    """A member by its path or its name, with or without the ending; or else the only one."""
    names = [n for n in archive.namelist() if n.endswith((".txt", ".vec")) and "__MACOSX" not in n]
    chosen = [n for n in names if member in ("", n, Path(n).name, Path(n).stem)]
    if len(chosen) != 1:
        raise FoldwiseError(
            f"{archive.filename}: name one member, as in {archive.filename}{MEMBER}MEMBER. "
            f"It holds {', '.join(names) or 'no .txt or .vec file'}"
        )
    return chosen[0]


@contextmanager
def _lines(source: str, needed: Collection[str] | None) -> Iterator[tuple[int, Iterator[Line]]]:
    """The vectors' width, and the lines that are wanted."""
    path, member = locate(source)
    try:
        with ExitStack() as stack:
            file: IO[bytes] | io.BufferedIOBase
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                file = archive.open(_member(archive, member))
            else:
                file = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
            # A large buffer makes reading lines from an archive several times faster.
            stream = stack.enter_context(io.BufferedReader(file, 1 << 20))  # type: ignore[type-var]
            first = stream.readline(LONGEST).removeprefix(codecs.BOM_UTF8)
            fields = first.split()
            header = len(fields) == 2 and all(field.isdigit() for field in fields)
            width = int(fields[1]) if header else len(fields) - 1
            first = stream.readline(LONGEST) if header else first
            if width < 1 or path.suffix.lower() == ".bin" or b"\0" in first:
                raise FoldwiseError(
                    f"{source}: not word vectors as text. Use a .txt or .vec file in UTF-8"
                )
            # Checked here, because the lines of words that are not needed are never looked at.
            if b"\r" in first.rstrip() or first.count(b" ") < width or b"\t" in first.rstrip():
                raise FoldwiseError(
                    f"{source}, line {1 + header}: each line must be a word and its values, with "
                    "spaces between them (no tabs) and LF or CRLF at the end. Save the file so"
                )
            numbered = enumerate(itertools.chain([first], stream), 1 + header)
            yield width, _split(source, numbered, width, needed)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise FoldwiseError(f"{path}: cannot be read ({error}). Fetch the file again") from error


def _split(
    source: str, lines: Iterator[tuple[int, bytes]], width: int, needed: Collection[str] | None
) -> Iterator[Line]:
    wanted = None if needed is None else set(needed)
    heads = {word.partition(" ")[0] for word in wanted or ()}
    seen = set()
    for number, raw in lines:
        # Paragram has bytes that are not UTF-8.
        word = raw[: raw.find(b" ")].decode(errors="replace")
        if (wanted is not None and word not in heads) or not (line := raw.rstrip()):
            continue
        spaces = line.count(b" ") - width  # glove.840B has words with spaces in them
        if spaces < 0 or (spaces and re.fullmatch(rb"-?\d+\.\d+", line.split(b" ")[spaces])):
            raise FoldwiseError(
                f"{source}, line {number}: {spaces + width} values, where other lines have "
                f"{width}. The file is cut short or damaged: fetch it again"
            )
        *pieces, values = line.split(b" ", spaces + 1)
        if spaces:
            word = b" ".join(pieces).decode(errors="replace")
        if word not in seen and (wanted is None or word in wanted):
            seen.add(word)
            yield number, word, values


def _parse(source: str, batch: list[Line]) -> Matrix:
    try:
        block = np.loadtxt([values for *_, values in batch], np.float32, comments=None, ndmin=2)
        if np.isfinite(block).all():
            return block
    except ValueError:
        pass
    if len(batch) > 1:  # find the line
        return np.concatenate([_parse(source, [line]) for line in batch])
    number, word, _ = batch[0]
    raise FoldwiseError(
        f"{source}, line {number}: '{word}' has a value that is no number. Remove it"
    )
