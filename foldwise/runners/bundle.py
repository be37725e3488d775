"""What leaves this machine: archives named by their content and built from allow-lists."""

import hashlib
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from foldwise.core.files import digest, digest_file
from foldwise.core.workspace import relative

Files = dict[str, Path | bytes]  # by their path in the workspace on the other machine
INCOMPRESSIBLE = (".safetensors", ".parquet", ".zip", ".gz", ".bin")


@dataclass(frozen=True)
class Bundle:
    label: str
    files: Mapping[str, Path | bytes]

    @cached_property
    def hash(self) -> str:
        return digest(
            {
                name: digest_file(file)
                if isinstance(file, Path)
                else hashlib.sha256(file).hexdigest()
                for name, file in self.files.items()
            }
        )

    @property
    def file_name(self) -> str:
        """Not `.zip`: Kaggle would unpack it, and any archives inside it too."""
        return f"foldwise-{self.hash}.bin"

    def write(self, target: Path | IO[bytes]) -> None:
        with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
            for name, file in sorted(self.files.items()):
                method = (
                    zipfile.ZIP_STORED if name.endswith(INCOMPRESSIBLE) else zipfile.ZIP_DEFLATED
                )
                if isinstance(file, Path):
                    archive.write(file, name, method, 1)
                else:
                    archive.writestr(name, file, method, 1)

    def write_into(self, folder: Path) -> None:
        self.write(folder / self.file_name)


def visible_files(path: Path) -> list[Path]:
    """This file, or the files in this folder, without hidden ones such as unfinished writes."""
    return [
        file
        for file in (path.rglob("*") if path.is_dir() else [path])
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
    ]


def files_in(paths: Iterable[Path]) -> Files:
    """The visible files at these paths of the workspace, to be unpacked at the same paths."""
    return {relative(file): file for path in paths for file in visible_files(path)}
