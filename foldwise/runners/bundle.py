"""What leaves this machine: archives named by their content and built from allow-lists."""

import hashlib
import os
import re
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from foldwise.config.run import Run
from foldwise.core import imports
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, digest_file
from foldwise.core.paths import CUSTOM_FEATURES, CUSTOM_METRICS, ROOT
from foldwise.jobs.code import modules_used

DENSE = (".safetensors", ".parquet", ".zip", ".gz", ".bin")  # not worth compressing
# Kaggle's and Hugging Face's tokens, and Kaggle's older keys.
CREDENTIAL = r"KGAT_\w{16,}|\bhf_[A-Za-z0-9]{30,}|(?i:key)\W{1,8}[0-9a-f]{32}\b"


@dataclass(frozen=True)
class Bundle:
    label: str
    files: Mapping[str, Path | bytes]  # by their path in the workspace at the other end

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
        """Kaggle unpacks what is named like an archive, and the archives inside it too."""
        return f"foldwise-{self.hash}.bin"

    def write(self, target: Path | IO[bytes]) -> None:
        with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
            for name, file in sorted(self.files.items()):
                method = zipfile.ZIP_STORED if name.endswith(DENSE) else zipfile.ZIP_DEFLATED
                if isinstance(file, Path):
                    archive.write(file, name, method, 1)
                else:
                    archive.writestr(name, file, method, 1)

    def write_into(self, folder: Path) -> None:
        self.write(folder / self.file_name)


def listed(paths: Iterable[Path]) -> dict[str, Path | bytes]:
    """These files and the files in these folders, less hidden ones such as drafts."""
    found: dict[str, Path | bytes] = {}
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts):
                found[file.as_posix()] = file
    return found


def code(runs: Iterable[Run]) -> Bundle:
    """The Python files of `pipeline/` and `features/`, and what the user's own code reads.

    Files under `data/` stay here: a kernel has the competition's own, with the hidden test rows.
    """
    modules = [name for run in runs for name in modules_used(run)]
    custom = [ROOT / file for file in (CUSTOM_FEATURES, CUSTOM_METRICS)]
    paths = [
        *(
            path
            for package in ("foldwise", "pipeline", "features")
            for path in (ROOT / package).rglob("*.py")
        ),
        *imports.module_files(modules, ROOT),
        *(path for file in custom for path in imports.sources(file, ROOT)),
    ]
    files = {path.relative_to(ROOT).as_posix(): path for path in paths if ROOT in path.parents}
    files = {
        name: path
        for name, path in files.items()
        if path.is_file() and "/." not in f"/{name}" and not name.startswith("data/")
    }
    for name, path in files.items():
        refuse_credentials(name, path.read_text(encoding="utf-8", errors="replace"))
    return Bundle("code", files)


def refuse_credentials(name: str, text: str) -> None:
    own = [
        re.escape(value)
        for variable, value in os.environ.items()
        if variable.endswith(("TOKEN", "_KEY", "SECRET", "PASSWORD")) and len(value) >= 16
    ]
    if found := re.search("|".join([CREDENTIAL, *own]), text):
        line = text.count("\n", 0, found.start()) + 1
        raise FoldwiseError(
            f"{name}, line {line}: this looks like a credential, so it was not sent"
        )
