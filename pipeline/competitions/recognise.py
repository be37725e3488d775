"""Works out a competition's params from its files. Whatever is `given` overrules a guess."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pipeline.competitions import fnc, propaganda
from pipeline.competitions.guess_roles import Keys
from pipeline.competitions.guess_table import TableGuess
from pipeline.competitions.reading import FORMS, chunks, stem_and_form
from pipeline.competitions.sources import files_in
from pipeline.competitions.table import shown
from pipeline.errors import UserError
from pipeline.settings.competition import Data

ANSWER_WORDS = {"labels", "label", "targets", "solution", "solutions", "answers", "y"}


@dataclass(frozen=True)
class Recognised:
    metric: str
    data: Keys
    validation: Keys
    suffix: str = ".csv"  # of the submission
    notes: tuple[str, ...] = ()


def recognise(folder: Path, metric: str | None, data: Keys, validation: Keys) -> Recognised:
    files = sorted(files_in(folder), key=lambda path: len(path.parts))
    tables = [path for path in files if stem_and_form(path)[1] in FORMS]
    stances = [path for path in tables if "stances" in path.name.lower()]
    articles = [path.parent for path in tables if path.parent.name.endswith("-articles")]
    bodies = any("bodies" in path.name.lower() for path in tables)
    layout = data.get("layout") or (
        "propaganda" if articles else "fnc-1" if stances or bodies else "table"
    )
    if layout == "table":
        return _table(folder, tables, metric, data, validation)
    known = ("layout", "train", "test", "dev", "encoding", "delimiter", "quotes", "english")
    if unused := [name for name in data if name not in known]:
        raise UserError(f"the {layout} layout is fixed: leave out --{unused[0].replace('_', '-')}")
    if layout == "fnc-1":
        return Recognised(metric or "fnc", _fnc(folder, stances, data), validation)
    found = {"layout": layout, "task": "spans"}
    for part in ("train", "test", "dev"):
        path = next((path for path in articles if path.name == f"{part}-articles"), None)
        if path and (part != "dev" or propaganda.label_files(path)):
            found[part] = path.relative_to(folder).as_posix()
        elif part != "dev" and part not in data:
            raise UserError(f"{folder} has no {part}-articles: add it, or name it with --{part}")
    return Recognised(metric or "span-f1", found | data, validation, ".tsv")


def _fnc(folder: Path, stances: list[Path], given: Keys) -> Keys:
    """The competition's test set comes first, and the copy with labels before the one without."""
    found: Keys = {"layout": "fnc-1", "task": "multiclass"}
    stems = {
        "train": ["train_stances"],
        "test": [f"{a}test_stances{b}" for a in ("competition_", "") for b in ("", "_unlabeled")],
    }
    for part, names in stems.items():
        paths = [path for name in names for path in stances if stem_and_form(path)[0] == name]
        if paths:
            found[part] = paths[0].relative_to(folder).as_posix()
        elif part not in given:
            raise UserError(f"{folder} has no {names[0]}.csv: add it, or name it with --{part}")
    return found | {"text": [fnc.HEADLINE, fnc.BODY], "labels": list(fnc.LABELS)} | given


def _table(
    folder: Path, tables: list[Path], metric: str | None, given: Keys, validation: Keys
) -> Recognised:
    def words(path: Path) -> set[str]:
        stem = path.name[: len(stem_and_form(path)[0])]
        return set(re.findall(r"[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", stem).lower()))

    def is_sample(path: Path) -> bool:
        return "submission" in path.name.lower() or words(path) == {"sample"}

    def is_part(pattern: str, answers: bool = False) -> Callable[[Path], bool]:
        return lambda path: (
            any(re.fullmatch(f"({pattern})(data|set)?", word) for word in words(path))
            and bool(words(path) & ANSWER_WORDS) == answers
            and not is_sample(path)
        )

    roles = {
        "train": is_part("train|training"),
        "test": is_part("test|testing"),
        "sample": is_sample,
        "dev": is_part("dev|val|valid|validation"),
        "train_labels": is_part("train|training", answers=True),
    }
    named = {given.get(role) for role in roles} | set(given.get("extra", ()))
    unnamed = [path for path in tables if path.relative_to(folder).as_posix() not in named]
    told = given.keys() & {"encoding", "delimiter", "quotes", "decimal"}
    how = Data(task="binary", **{name: given[name] for name in told})
    files: Keys = dict.fromkeys(roles)

    def belongs(role: str, path: Path) -> bool:
        """Whether it has the sample's ids, or is named like the test file: `train_essays`."""
        if role == "test" and files["sample"]:
            sample, table = (next(chunks(p, how)) for p in (folder / files["sample"], path))
            return bool(table.find(sample.columns[0]))
        if role == "train" and files["test"]:
            own = words(path) - {"train", "labeled", "labelled"}
            return own == words(Path(files["test"])) - {"test"}
        return False

    for role in ("sample", "test", "train", "dev", "train_labels"):
        paths = [path for path in unnamed if roles[role](path)]
        files[role] = given.get(role) or _one_file(folder, role, paths, belongs)
    for role in ("train", "test"):
        if not files[role]:
            raise UserError(f"{folder} has no {role}.csv: add it, or name the file with --{role}")
    guess = TableGuess(folder, files, how, {**given, "metric": metric}, validation)
    tabs = files["sample"] and stem_and_form(Path(files["sample"]))[1] == ".tsv"
    metric, data, validation = guess.keys()
    read = {stem_and_form(Path(name))[0] for name in filter(None, files.values())}
    if unread := [path.name for path in unnamed if stem_and_form(path)[0] not in read]:
        guess.notes.append(f"not read: {shown(', '.join(unread))}")
    return Recognised(metric, data, validation, ".tsv" if tabs else ".csv", tuple(guess.notes))


def _one_file(
    folder: Path, role: str, paths: list[Path], belongs: Callable[[str, Path], bool]
) -> str | None:
    """The plainest name in the highest folder. A packed copy beside a file does not count."""
    paths = [path for path in paths if path.with_suffix("") not in paths]
    usual = (role, f"{role}_submission")
    ranks = [(stem_and_form(path)[0] not in usual, len(path.parts)) for path in paths]
    paths = [path for path, rank in zip(paths, ranks, strict=True) if rank == min(ranks)]
    if len(paths) > 1:
        paths = [path for path in paths if belongs(role, path)] or paths
    best = [path.relative_to(folder).as_posix() for path in paths]
    if len(best) > 1 and role in ("train", "test", "sample"):
        raise UserError(
            f"{folder}: both {best[0]} and {best[1]} could be the {role} file; "
            f"say which with --{role}"
        )
    return best[0] if len(best) == 1 else None
