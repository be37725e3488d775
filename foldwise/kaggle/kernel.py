"""A kernel: its one file, and the bundles and other inputs that it reads."""

import base64
import json
import lzma
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from foldwise.config.run import Run
from foldwise.config.runners import Kaggle
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest
from foldwise.kaggle import bootstrap
from foldwise.kaggle.client import slug
from foldwise.models import model_named
from foldwise.runners.bundle import Bundle

CPU = "cpu"
MAX_BYTES = 1_000_000  # of a kernel's file
LIBRARIES = ("numpy", "pandas", "polars", "pyarrow", "safetensors", "scipy")  # that any run needs


def machine_for(runs: Iterable[Run]) -> str:
    return Kaggle().machine if any(model_named(run.model).neural for run in runs) else CPU


def unpack_attached_code(bundles: list[Bundle]) -> str:
    """Code that defines `KAGGLE` and `workspace`, a folder with the bundles unpacked in it."""
    names = "".join(f"    {bundle.file_name!r},  # {bundle.label!a}\n" for bundle in bundles)
    return f"{Path(bootstrap.__file__).read_text()}\n\nworkspace = unpack_attached([\n{names}])\n"


def unpack_embedded_code(files: Mapping[str, bytes]) -> str:
    """The same for files that are embedded in the code, compressed to about a third."""
    texts = json.dumps({name: file.decode("latin-1") for name, file in sorted(files.items())})
    packed = base64.encodebytes(lzma.compress(texts.encode())).decode()
    return (
        f'{Path(bootstrap.__file__).read_text()}\n\nworkspace = unpack_embedded("""\n{packed}""")\n'
    )


def machine_check(runs: Collection[Run], machine: str, also: Iterable[str] = ()) -> str:
    """Code that checks the machine for what these runs need, and defines `gpus`, their names."""
    neural = any(model_named(run.model).neural for run in runs)
    needs = {
        "torch": neural,
        "transformers": any(hasattr(run.settings, "encoder") for run in runs),
        "lightgbm": any(run.model == "gbm" for run in runs),
        "numba": any(run.uses_features for run in runs),
    }
    libraries = sorted({*LIBRARIES, *also, *(name for name, needed in needs.items() if needed)})
    return (
        "\nfrom foldwise.kaggle import machine\n\n"
        f"gpus = machine.check({libraries!r}, wants_gpu={neural and machine != CPU})\n"
    )


@dataclass(frozen=True, kw_only=True)
class Kernel:
    name: str
    file_name: str
    source: str
    bundles: list[Bundle]
    machine: str
    internet: bool = False
    hours: float | None = None
    datasets: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    competitions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.size >= MAX_BYTES:
            raise FoldwiseError(
                f"the kernel has {self.size:,} bytes, and Kaggle takes under {MAX_BYTES:,}: "
                "move large tables or pictures out of your code and notebooks"
            )

    @property
    def size(self) -> int:
        return len(self.source.encode())

    def slug(self, attempt: int = 0) -> str:
        content = repr(replace(self, bundles=[]))  # the source names the bundles by hash
        return slug(self.name, digest(content, attempt))

    def write(self, folder: Path) -> None:
        """The kernel and its bundles, for uploading by hand."""
        (folder / self.file_name).write_text(self.source, encoding="utf-8")
        for bundle in self.bundles:
            (folder / "input").mkdir(exist_ok=True)
            bundle.write_into(folder / "input")

    def metadata(self, ref: str, uploaded: list[str]) -> dict[str, Any]:
        """`kernel-metadata.json`, given the datasets that hold the bundles."""
        return {
            "id": ref,
            "title": ref.partition("/")[2],
            "code_file": self.file_name,
            "language": "python",
            "kernel_type": "notebook" if self.file_name.endswith(".ipynb") else "script",
            "is_private": True,
            "enable_internet": self.internet,
            "enable_gpu": self.machine != CPU,
            "machine_shape": None if self.machine == CPU else self.machine,
            "dataset_sources": [*uploaded, *self.datasets],
            "model_sources": self.models,
            "competition_sources": self.competitions,
        }
