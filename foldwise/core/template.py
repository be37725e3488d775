"""The files that a new workspace starts with."""

from pathlib import Path

from foldwise.core.workspace import located

PACKAGE = Path(__file__).resolve().parents[1]
_PATTERNS = (
    "pipeline/**/*.py",
    "features/*.*",
    "notebooks/*.ipynb",
    "dvc.yaml",
    "requirements.txt",
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
    ".dvc/.gitignore",
)


def template() -> Path:
    """Their folder. A wheel holds a copy; in a checkout, the repository's root is the template."""
    return PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent


def template_files() -> dict[str, bytes]:
    """Each file's content, by its path in a workspace."""
    folder = template()
    paths = sorted(path for pattern in _PATTERNS for path in folder.glob(pattern))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def own_or_template(name: str) -> Path:
    """The workspace's file of this name, or the template's where the workspace has none."""
    return located(name) if located(name).is_file() else template() / name
