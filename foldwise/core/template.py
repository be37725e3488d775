"""The files that a new workspace starts with."""

from pathlib import Path

from foldwise.core.workspace import located

PACKAGE = Path(__file__).resolve().parents[1]


def template() -> Path:
    """Their folder. A wheel holds a copy; in a checkout, the repository's root is the template."""
    return PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent


def own_or_template(name: str) -> Path:
    """The workspace's file of this name, or the template's where the workspace has none."""
    return located(name) if located(name).is_file() else template() / name
