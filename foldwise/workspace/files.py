"""A workspace's own copy of the code, and its memory of the release that the copy came from."""

import zipfile
from pathlib import Path

from foldwise.core.files import replacing
from foldwise.core.paths import ROOT

# The release's files as they were, so that `upgrade` can tell the user's edits from ours.
PRISTINE = Path(".foldwise", "release.zip")
_PATTERNS = (
    "features/**/*.py",
    "pipeline/**/*.*",
    "notebooks/*.ipynb",
    "dvc.yaml",
    "requirements.txt",
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
    ".dvc/.gitignore",
)


def release_files() -> dict[str, bytes]:
    paths = sorted(path for pattern in _PATTERNS for path in ROOT.glob(pattern))
    return {p.relative_to(ROOT).as_posix(): p.read_bytes() for p in paths if p.suffix != ".pyc"}


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def remember(folder: Path, files: dict[str, bytes]) -> None:
    with replacing(folder / PRISTINE) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def remembered(folder: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(folder / PRISTINE) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
