"""The files and folders that params name."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from foldwise.config.competition import Competition
from foldwise.config.run import Run
from foldwise.core.workspace import located


def data_files(competition: Competition) -> list[Path]:
    data = competition.data
    names = [data.train, data.train_labels, data.test, data.sample, data.dev, *data.extra]
    return [located(competition.source) / name for name in names if name]


def named_files(run: Run) -> Iterator[tuple[Path, bool]]:
    """Values of keys that may name a file, and whether each may also name a model on the hub.

    Paths are as written, so pass them through `located` to open them.
    """
    for settings in (run, run.settings):
        for field in fields(settings):
            value = getattr(settings, field.name)
            if field.metadata.get("file") and value:
                for name in [value] if isinstance(value, str) else value:
                    # `embeddings.zip::member` is a file inside an archive.
                    yield (
                        Path(name.partition("::")[0]).expanduser(),
                        bool(field.metadata.get("hub")),
                    )
