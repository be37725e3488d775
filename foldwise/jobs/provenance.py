"""What a stored result was made from. `freshness` compares it with what is there now."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from foldwise.config.competition import Data
from foldwise.core import imports
from foldwise.core.dataset import Features
from foldwise.core.files import digest, digest_file, read_json, write_json
from foldwise.core.paths import CUSTOM_FEATURES
from foldwise.core.workspace import located, relative, root
from foldwise.data.formats.user import user_file

FILE = "made-from.json"


def meaning(data: Data) -> str:
    """Of the keys that say what a model reads, and what its outputs stand for."""
    outputs = [data.labels, data.target, data.label_list, data.soft, data.submit]
    if own_format := user_file(data):
        outputs.append(imports.digest_sources(own_format, root()))
    return digest(data.task, data.text, data.side, data.english, outputs)


def of(sources: Iterable[Path], **more: Any) -> dict[str, Any]:
    return {"sources": {relative(source): digest_file(source) for source in sources}, **more}


def record(folder: Path, sources: Iterable[Path], **more: Any) -> None:
    write_json(folder / FILE, of(sources, **more))


def recorded(folder: Path) -> dict[str, Any]:
    """Empty for a folder from a release that recorded nothing there."""
    return read_json(folder / FILE) if (folder / FILE).exists() else {}


def feature_code() -> str:
    """A digest of the user's feature code, with its helpers."""
    return imports.digest_sources(located(CUSTOM_FEATURES), root())


def feature_digests(features: Features) -> dict[str, str]:
    """One for each feature, so that a new feature does not look like a change to the others."""
    columns = zip(features.names, features.values.T, strict=True)
    return {name: hashlib.sha256(values.tobytes()).hexdigest()[:20] for name, values in columns}
