"""What a competition was added with, so that the same request can be told from another."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from foldwise.core.files import digest, read_json, write_json
from foldwise.core.paths import Paths
from foldwise.params.editor import Editor


@dataclass(frozen=True)
class Record:
    files: str  # a hash of the source's files
    download: str | None  # the source, if it was downloaded
    flags: dict[str, Any]
    entries: str  # a hash of what was written to params.yaml, which shows the user's later edits

    @staticmethod
    def path(name: str) -> Path:
        return Paths(name).work / "added.json"

    @classmethod
    def of(cls, name: str) -> Self | None:
        return cls(**read_json(cls.path(name))) if cls.path(name).is_file() else None

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))


def entries_hash(editor: Editor, name: str) -> str:
    return digest(editor.competitions[name], editor.runs_of(name))
