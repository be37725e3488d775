"""Bringing a workspace up to the installed release."""

from collections.abc import Iterator
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import opened
from foldwise.workspace.migration import applying, params_text
from foldwise.workspace.migration.planning import plan_migration
from foldwise.workspace.record import JOURNAL, OLD_RELEASE, RECORD, old_results
from foldwise.workspace.refresh import refresh


def upgrade(folder: Path) -> Iterator[str]:
    """Yields a line for each thing done. There are none if the workspace is up to date."""
    if not (folder / "params.yaml").is_file():
        raise FoldwiseError("there is no params.yaml here: run `foldwise upgrade` in a workspace")
    if not (folder / JOURNAL).exists() and _is_old(folder):
        with opened(folder):
            applying.begin(folder, *plan_migration(folder))
    if (folder / JOURNAL).exists():
        yield from applying.finish(folder)
    elif (folder / RECORD).exists():  # a clone has none, since git renews its files
        yield from refresh(folder)


def _is_old(folder: Path) -> bool:
    if (folder / OLD_RELEASE).exists() or old_results(folder):
        return True
    text = (folder / "params.yaml").read_text(encoding="utf-8")
    return params_text.without_levels(text) != text
