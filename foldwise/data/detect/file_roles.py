"""Which of a folder's files are the training set, the test set, the sample and so on."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.detect.roles import Keys
from foldwise.data.readers import text_folders
from foldwise.data.readers.dispatch import EXCEL, OTHER_WORKBOOKS, chunks, shards_of
from foldwise.data.readers.opening import OPENERS, stem_and_form

ANSWER_WORDS = {"labels", "label", "targets", "solution", "solutions", "answers", "y"}
PARTS = {"train": "train|training", "test": "test|testing", "dev": "dev|val|valid|validation"}
ROLES = ("train", "test", "sample", "dev", "train_labels")
ABOUT = {"readme", "license", "licence", "metadata", "info", "infos", "requirements", "description"}
SHARD = re.compile(
    r"(?P<before>.*?)(?:\d+(?P<of>-of-(?P<count>\d+))(?:-[0-9a-f]+)?"
    r"|(?:(?<=part)|(?<=shard)|(?<=chunk)|(?<=part[-_])|(?<=shard[-_])|(?<=chunk[-_]))\d+"
    r"|(?<![^-_.])0\d+)(?P<after>(?:\.[a-z]\w*)+)",
    re.IGNORECASE,
)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _part_named(words: set[str]) -> set[str]:
    return {
        part
        for part, names in PARTS.items()
        if any(re.fullmatch(f"({names})(data|set)?", word) for word in words)
    }


def _with_shards_joined(paths: list[Path]) -> list[Path]:
    """`train-00000-of-00002.parquet` and its sibling become `train-*-of-00002*.parquet`."""
    sets: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        found = SHARD.fullmatch(path.name)
        middle = f"*{found['of']}*" if found and found["of"] else "*"
        sets[path.with_name(found["before"] + middle + found["after"]) if found else path] += [path]
    joined = []
    for pattern, shards in sets.items():
        whole = len(shards) > 1 and set(shards) == set(shards_of(pattern))
        joined += [pattern] if whole else shards
    return joined


def _refuse_missing_shards(path: Path) -> None:
    shards = shards_of(path) or [path]
    found = SHARD.fullmatch(shards[0].name)
    if found and found["count"] and int(found["count"]) != len(shards):
        raise FoldwiseError(
            f"{shards[0]} is one of {int(found['count'])} shards, and its folder has "
            f"{len(shards)}: get them all, or name this one with --train or --test"
        )


def _with_text_folders(folder: Path, paths: list[Path]) -> list[Path]:
    """A folder such as `train` with a folder of `.txt` files for each class is one table."""
    texts = [path for path in paths if path.suffix.lower() == ".txt"]
    holders = {path.parent for path in texts}
    parents = {above for one in holders for above in (one, *one.parents) if folder in above.parents}
    parts = [parent for parent in sorted(parents) if _part_named(_words(parent.name))]
    parts = [part for part in parts if not set(part.parents) & set(parts)]
    if not any(len(text_folders.by_class(part)) > 1 for part in parts):
        only_texts = not parts and all(
            path.suffix.lower() == ".txt" and path.parent != folder and path.stem not in PARTS
            for path in paths
            if not _words(path.name) & ABOUT
        )
        return [folder] if only_texts and len(text_folders.by_class(folder)) > 1 else paths
    inside = {holder for holder in holders if {holder, *holder.parents} & set(parts)}
    return parts + [p for p in paths if p.parent not in inside or p.suffix.lower() != ".txt"]


class Files:
    """`roles` has a name relative to the folder, or None, for each role."""

    def __init__(self, folder: Path, tables: list[Path], given: Keys, how: Data) -> None:
        self.folder, self.how = folder, how
        named = [
            folder / name for name in (*map(given.get, ROLES), *given.get("extra", ())) if name
        ]
        taken = {*named, *(shard for path in named for shard in shards_of(path))}
        tables = [path for path in _with_text_folders(folder, tables) if path not in taken]
        folders = {path for path in named if path.is_dir()}
        tables = [path for path in tables if not (folders and folders & set(path.parents))]
        # A packed copy beside a file does not count.
        copies = {Path(f"{path}{end}") for path in tables for end in OPENERS}
        self.tables = _with_shards_joined([path for path in tables if path not in copies])
        self.roles: Keys = {role: given.get(role) for role in ROLES}
        for role in ("sample", "test", "train", "dev", "train_labels"):
            self.roles[role] = self.roles[role] or self._one(role)
        self._settle_train("train" in given)

    @property
    def unread(self) -> list[Path]:
        read = {self.folder / name for name in self.roles.values() if name}
        stems = {(path.parent, stem_and_form(path)[0]) for path in read}
        return [p for p in self.tables if (p.parent, stem_and_form(p)[0]) not in stems]

    def _settle_train(self, specified: bool) -> None:
        """A lone table is the training set, whatever its name, and needs no test set."""
        others = [path for path in self.unread if not self._words(path) & ABOUT]
        if not any(self.roles.values()) and len(others) == 1:
            self.roles["train"] = others.pop().relative_to(self.folder).as_posix()
        if not self.roles["train"]:
            raise FoldwiseError(
                f"{self.folder} has no train.csv: add it, or name the file with --train"
            )
        if not self.roles["test"] and (self.roles["sample"] or (others and not specified)):
            alone = "" if self.roles["sample"] else "; --train alone does without a test file"
            raise FoldwiseError(
                f"{self.folder} has no test.csv: add it, or name the file with --test{alone}"
            )

    def _words(self, path: Path) -> set[str]:
        """Those of the file's name. A shard that has only a number goes by its folder's."""
        if path == self.folder:
            return set()
        own = _words(path.name[: len(stem_and_form(path)[0])]) - {"of"}
        nameless = own <= {"part", "shard", "chunk", "data"} and path.suffix.lower() != ".txt"
        if nameless and path.parent != self.folder:
            return own | _words(path.parent.name)
        return own

    def _suits(self, role: str, path: Path) -> bool:
        words = self._words(path)
        if any("submission" in word for word in words) or words == {"sample"}:
            return role == "sample"
        answers = bool(words & ANSWER_WORDS)
        return role.removesuffix("_labels") in _part_named(words) and answers == (
            role == "train_labels"
        )

    def _belongs(self, role: str, path: Path) -> bool:
        """Whether it has the sample's ids, or is named like the test file: `train_essays`."""
        if role == "test" and self.roles["sample"]:
            sample = next(chunks(self.folder / self.roles["sample"], replace(self.how, columns=())))
            return bool(next(chunks(path, self.how)).find(sample.columns[0]))
        if role == "train" and self.roles["test"]:
            own = self._words(path) - {"train", "labeled", "labelled"}
            return own == self._words(self.folder / self.roles["test"]) - {"test"}
        return False

    def _one(self, role: str) -> str | None:
        """The plainest name in the highest folder. A table comes before a workbook of it."""

        def rank(path: Path) -> tuple[bool, int, bool]:
            stem, form = stem_and_form(path)
            plain = stem in (role, f"{role}_submission")
            return not plain, len(path.parts), form in (*EXCEL, *OTHER_WORKBOOKS)

        paths = [path for path in self.tables if self._suits(role, path)]
        best = min(map(rank, paths), default=None)
        paths = [path for path in paths if rank(path) == best]
        if len(paths) > 1:
            paths = [path for path in paths if self._belongs(role, path)] or paths
        names = [path.relative_to(self.folder).as_posix() for path in paths]
        if len(names) > 1 and role in ("train", "test", "sample"):
            raise FoldwiseError(
                f"{self.folder}: both {names[0]} and {names[1]} could be the {role} file; "
                f"say which with --{role}, where a * in the name joins shards"
            )
        if len(names) != 1:
            return None
        _refuse_missing_shards(paths[0])
        return names[0]
