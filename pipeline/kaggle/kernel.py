"""A kernel: its one file, and the bundles and other inputs that it reads."""

import json
import tempfile
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from pipeline.errors import UserError
from pipeline.files import digest
from pipeline.kaggle import unpack
from pipeline.kaggle.client import SITE, Client, slug
from pipeline.runners.bundle import Bundle

CPU = "cpu"
LOG_LINES = 25


def opening(bundles: list[Bundle]) -> str:
    """Code that leaves `KAGGLE`, and `workspace` with the bundles unpacked in it."""
    names = "".join(f"    {bundle.file_name!r},  # {bundle.label!a}\n" for bundle in bundles)
    return f"{Path(unpack.__file__).read_text()}\n\nworkspace = unpack([\n{names}])\n"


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

    def write(self, folder: Path) -> None:
        """The kernel and its bundles, for uploading by hand."""
        (folder / self.file_name).write_text(self.source, encoding="utf-8")
        (folder / "input").mkdir()
        for bundle in self.bundles:
            bundle.write_into(folder / "input")

    def ref(self, client: Client, finished: bool = False) -> str:
        """Its place on Kaggle: one that is free, or where it is running or perhaps has `finished`.

        A name is a hash of the kernel, and is pushed to once. So a push whose reply was lost can
        be told from one that never arrived, and no output is ever an earlier version's.
        """
        content = repr(replace(self, bundles=[]))  # the source names the bundles by hash
        for attempt in count():
            ref = f"{client.user}/{slug(self.name, digest(content, attempt))}"
            status = client.status(ref)
            if status is None or status.active or (finished and status.state == "COMPLETE"):
                break
        return ref

    def start(self, client: Client, ref: str, scratch: Path) -> int:
        """Upload what Kaggle lacks and push, unless `ref` has run. Returns the version."""
        if client.status(ref):
            return 1
        uploaded = [
            client.dataset(slug(bundle.label, bundle.hash), bundle.write_into, scratch)
            for bundle in self.bundles
        ]
        metadata = {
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
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, self.file_name).write_text(self.source, encoding="utf-8")
            Path(folder, "kernel-metadata.json").write_text(json.dumps(metadata))
            seconds = round(self.hours * 3600) if self.hours else None
            version = client.push(Path(folder), ref, seconds)
        print(f"Started {SITE}/code/{ref}", flush=True)
        return version


def failure(client: Client, ref: str) -> UserError:
    status = client.status(ref)
    ending = " ".join([status.state, status.failure]).strip() if status else "no status"
    tail = "".join(f"\n    {line}" for line in client.log(ref).splitlines()[-LOG_LINES:])
    return UserError(f"{SITE}/code/{ref} ended with {ending}; its log ends:{tail or ' (empty)'}")
