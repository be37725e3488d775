"""The record of which release a workspace belongs to, and the check that it is this one's kind."""

import hashlib
import json
from importlib import metadata
from pathlib import Path
from typing import Any

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_json, replacing, write_json
from foldwise.core.template import template_files
from foldwise.core.version import VERSION

RECORD = Path(".foldwise", "release.json")
OLD_RELEASE = Path(".foldwise", "release.zip")  # 0.1.0's pristine copy of the library
JOURNAL = Path(".foldwise", "unfinished-upgrade.json")


def installed() -> dict[str, str]:
    """The library's version, with its URL and commit if pip installed it from git."""
    try:
        origin = json.loads(metadata.distribution("foldwise").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:  # a checkout on PYTHONPATH
        origin = {}
    if "vcs_info" not in origin:
        return {"version": VERSION}
    commit = origin["vcs_info"]["commit_id"]
    return {"version": VERSION, "url": origin["url"], "commit": commit}


def release_files() -> dict[str, bytes]:
    """The template, with a requirements.txt that says how to get this very release.

    Foldwise is not on PyPI, so its bare name could install a stranger's package.
    """
    files, release = template_files(), installed()
    if "commit" in release:
        line = f"foldwise @ git+{release['url']}@{release['commit']}\n"
    else:
        line = f"# Also install Foldwise {release['version']}, from its wheel or its git URL.\n"
    return files | {"requirements.txt": line.encode() + files["requirements.txt"]}


def file_hash(content: bytes) -> str:
    """Git may change line endings at checkout, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:20]


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_record(folder: Path, files: dict[str, bytes]) -> None:
    """The hashes let a later `upgrade` tell the user's edits from the release's own files."""
    hashes = {name: file_hash(content) for name, content in files.items()}
    write_json(folder / RECORD, {"library": installed(), "files": hashes})


def read_record(folder: Path) -> dict[str, Any]:
    return read_json(folder / RECORD)


def old_results(folder: Path) -> list[Path]:
    """The competitions' folders that hold results in format 1."""
    abouts = folder.glob("work/[!.]*/prepared/about.json")
    prepared = {path.parents[1] for path in abouts if b'"format": 1,' in path.read_bytes()}
    return sorted(prepared | {path.parent for path in folder.glob("work/[!.]*/levels")})


def require_current(folder: Path) -> None:
    """Refuse a workspace that this release cannot open yet. It only looks for a few paths."""
    if (folder / JOURNAL).exists():
        raise FoldwiseError("an upgrade was interrupted here: run `foldwise upgrade` to finish it")
    if (folder / OLD_RELEASE).exists() or any(folder.glob("work/[!.]*/levels")):
        raise FoldwiseError(
            "this workspace was made by an earlier Foldwise: run `foldwise upgrade` in it, "
            "which keeps your trained models and your own code"
        )
