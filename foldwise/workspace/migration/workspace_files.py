"""Which files the migration writes and deletes, and what it says about the user's edits."""

import ast
import difflib
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from foldwise.core.errors import FoldwiseError
from foldwise.workspace.migration import methods, model_entries, text_columns
from foldwise.workspace.migration.old_code import REGISTRY, Files, OldCode, is_users
from foldwise.workspace.migration.rewriting import removed_names, rewrite, uses_library
from foldwise.workspace.record import release_files

SAVED = ".foldwise/before-upgrade"
PATCH = f"{SAVED}/library-edits.patch"
_LISTS = (".gitignore", ".dvcignore", ".dvc/.gitignore", "requirements.txt")
_WORD_LISTS = "features/wordlists.py"


@dataclass
class Changes:
    writes: Files = field(default_factory=dict)
    deletes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def replace(self, name: str, before: bytes, after: bytes) -> None:
        """Rewrite a file of the user's, and keep what it held."""
        if after != before:
            self.writes |= {f"{SAVED}/{name}": before, name: after}
            self.notes.append(f"{name}: rewritten; your version is in {SAVED}/")


def file_changes(folder: Path, old: OldCode) -> Changes:
    changes, mine = Changes(), dict(old.added)
    if old.is_clone:
        kept = (name for name in old.edited if is_users(name) and (folder / name).exists())
        mine |= {name: (folder / name).read_bytes() for name in kept}
    else:
        mine |= {name: text for name, text in old.edited.items() if _stays_users(name, old)}
        _replace_release(folder, old, mine, changes)
    _rewrite_users_files(mine, old, changes)
    _save_library_edits(old, changes)
    _note_old_paths(mine | changes.writes, changes)
    return changes


def _note_old_paths(files: Files, changes: Changes) -> None:
    """The user's stages, scripts and notebooks may read results where they used to be."""
    for name, content in sorted(files.items()):
        if not name.startswith(SAVED) and re.search(rb"\blevels/L", content):
            changes.notes.append(
                f"{name}: names work/N/levels, which is gone. Write work/N/features for "
                "levels/L0, and work/N/runs/RUN for a run's folder"
            )


def _stays_users(name: str, old: OldCode) -> bool:
    """A notebook that was only run, with no cell changed, is replaced by the new one."""
    if not name.endswith(".ipynb"):
        return is_users(name)

    def cells(content: bytes) -> list[str]:
        sources = ("".join(cell["source"]).strip() for cell in json.loads(content)["cells"])
        return [source for source in sources if source]

    try:
        return cells(old.edited[name]) != cells(old.pristine[name])
    except ValueError:
        return True


def _replace_release(folder: Path, old: OldCode, mine: Files, changes: Changes) -> None:
    new = release_files()
    changes.deletes = [name for name in old.pristine if name not in new and name not in mine]
    for name, content in new.items():
        if name in mine and is_users(name):
            continue
        if name not in old.pristine and (folder / name).exists():
            raise FoldwiseError(f"the new release has a file named {name}: rename yours")
        if name not in old.edited:
            changes.writes[name] = content
        elif name in _LISTS:
            merged = _with_added_lines(old.pristine[name], old.edited[name], content)
            changes.replace(name, old.edited[name], merged)
        elif name == "dvc.yaml":
            merged = _with_added_stages(old.pristine[name], old.edited[name], content)
            changes.replace(name, old.edited[name], merged)
        elif name != ".dvc/config":  # it holds the user's remotes
            changes.writes[name] = content  # the edits go into the patch


def _with_added_lines(pristine: bytes, edited: bytes, new: bytes) -> bytes:
    """A line of the user's also takes the place of the release's pin of the same package."""
    known = {*pristine.splitlines(), *new.splitlines()}
    added = [line for line in edited.splitlines() if line not in known]
    pinned = {re.split(rb"[=<>~ \[]", line)[0] for line in added}
    kept = (line for line in new.splitlines() if line.partition(b"==")[0] not in pinned)
    return b"\n".join([*kept, *added, b""])


def _with_added_stages(pristine: bytes, edited: bytes, new: bytes) -> bytes:
    try:
        released, mine, coming = (yaml.safe_load(t)["stages"] for t in (pristine, edited, new))
    except yaml.YAMLError as error:
        raise FoldwiseError(f"dvc.yaml is not valid YAML: {error}") from error
    added = {name: stage for name, stage in mine.items() if name not in released}
    if taken := sorted(added.keys() & coming.keys()):
        raise FoldwiseError(f"the new dvc.yaml has a stage named {taken[0]}: rename yours")
    text = yaml.safe_dump({"stages": added}, sort_keys=False, allow_unicode=True)
    return new + text.removeprefix("stages:").encode() if added else new


def _rewrite_users_files(mine: Files, old: OldCode, changes: Changes) -> None:
    files = model_entries.with_entries_on_classes(mine, model_entries.added_entries(old))
    own_modules = {name.removesuffix(".py").replace("/", ".") for name in files}
    trees = _library_users(files)
    for name, tree in _library_users(mine).items():
        if line := text_columns.replaced_at(tree):
            raise FoldwiseError(
                f"{name}, line {line}: models no longer read the columns `text` and `text2`, so "
                "this would change nothing. Set the column `rows.text_columns[0]` or `[1]` "
                "instead, as in `rows.frame.assign(**{rows.text_columns[0]: texts})`"
            )
    for name, content in sorted(files.items()):
        try:
            rewritten = rewrite(name, content, own_modules, list(trees.values()))
        except (SyntaxError, ValueError, KeyError) as error:
            changes.notes.append(f"{name}: not rewritten, because it cannot be read ({error})")
            continue
        if removed := removed_names(content):
            changes.notes.append(
                f"{name}: uses {', '.join(removed)}, which the library has dropped"
            )
        if name in trees and (lines := methods.doubtful_calls(ast.parse(rewritten))):
            changes.notes.append(
                f"{name}, line {', '.join(map(str, lines))}: if this is a Foldwise model's "
                "`score`, rename it to `predict`"
            )
        if name in mine:
            changes.replace(name, mine[name], rewritten)
        else:
            changes.writes[name] = rewritten
            changes.notes.append(f"{name}: added, because a model is found by its file's name")


def _library_users(files: Files) -> dict[str, ast.Module]:
    """The parsed modules that lie in `pipeline/` or import the library."""
    trees = {}
    for name, content in files.items():
        with suppress(SyntaxError, ValueError):  # `rewrite` reports these
            is_module = name.endswith(".py")
            if is_module and (name.startswith("pipeline/") or uses_library(content.decode())):
                trees[name] = ast.parse(content)
    return trees


def _save_library_edits(old: OldCode, changes: Changes) -> None:
    names = sorted(n for n in old.edited if not is_users(n) and n not in (*_LISTS, ".dvc/config"))
    if not names:
        return
    changes.writes[PATCH] = b"".join(_diff(n, old.pristine[n], old.edited[n]) for n in names)
    for name in names:
        if name == REGISTRY and not model_entries.has_other_edits(old):
            changes.notes.append(f"{name}: your models need no entry now; yours are in {PATCH}")
        elif name == "dvc.yaml":
            changes.notes.append(
                f"{name}: stages that you added are kept; all edits are in {PATCH}"
            )
        else:
            changes.notes.append(f"{name}: YOUR EDITS NO LONGER APPLY; they are saved in {PATCH}")
    if _WORD_LISTS in names:
        changes.notes.append(
            f"{_WORD_LISTS}: add your contractions to features/contractions.csv, and your "
            "misspellings to features/misspellings.csv"
        )


def _diff(name: str, before: bytes, after: bytes) -> bytes:
    old, new = (text.replace(b"\r\n", b"\n").splitlines(keepends=True) for text in (before, after))
    lines = difflib.diff_bytes(
        difflib.unified_diff, old, new, f"a/{name}".encode(), f"b/{name}".encode()
    )
    unended = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + unended for line in lines)
