"""Works out a competition's params from its files. Whatever is `given` overrules a guess."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.detect.file_roles import Files
from foldwise.data.detect.roles import Keys
from foldwise.data.detect.table_keys import TableGuess
from foldwise.data.layouts import fnc, propaganda
from foldwise.data.readers.dispatch import FORMS, read_table
from foldwise.data.readers.nested import holds_objects
from foldwise.data.readers.opening import is_named, stem_and_form
from foldwise.data.readers.sources import files_in
from foldwise.data.readers.table import Table, shown
from foldwise.metrics.builtin import metric_named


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
    for name, _, encoding in (entry.rpartition("=") for entry in data.get("encodings", ())):
        if not any(is_named(path, name) for path in files):
            raise FoldwiseError(f"{folder} has no {name}: correct --encoding {name}={encoding}")
    stances = [path for path in tables if re.search("(?<![a-z])stances", path.name.lower())]
    articles = [path.parent for path in tables if path.parent.name.endswith("-articles")]
    bodies = any(re.search(r"(?<![a-z])bodies\.(?!txt)", path.name.lower()) for path in tables)
    layout = data.get("layout") or (
        "propaganda" if articles else "fnc-1" if stances or bodies else "table"
    )
    if layout == "table":
        return _table(folder, tables, metric, data, validation)
    known = (
        "layout",
        "train",
        "test",
        "dev",
        "encoding",
        "encodings",
        "delimiter",
        "quotes",
        "english",
    )
    metric = metric and metric_named(metric).name
    if unused := [name for name in data if name not in known]:
        raise FoldwiseError(
            f"the {layout} layout is fixed: leave out --{unused[0].replace('_', '-')}"
        )
    if layout == "fnc-1":
        return Recognised(metric or "fnc", _fnc(folder, stances, data), validation)
    found = {"layout": layout, "task": "spans"}
    for part in ("train", "test", "dev"):
        path = next((path for path in articles if path.name == f"{part}-articles"), None)
        if path and (part != "dev" or propaganda.label_files(path)):
            found[part] = path.relative_to(folder).as_posix()
        elif part != "dev" and part not in data:
            raise FoldwiseError(
                f"{folder} has no {part}-articles: add it, or name it with --{part}"
            )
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
            raise FoldwiseError(f"{folder} has no {names[0]}.csv: add it, or name it with --{part}")
    return found | {"text": [fnc.HEADLINE, fnc.BODY], "labels": list(fnc.LABELS)} | given


def _table(
    folder: Path, tables: list[Path], metric: str | None, given: Keys, validation: Keys
) -> Recognised:
    reading = ("encoding", "encodings", "columns", "delimiter", "quotes", "decimal", "target")
    how = Data(task="binary", **{name: given[name] for name in reading if name in given})
    found = Files(folder, tables, given, how)
    files, how = found.roles, replace(how, sample=found.roles["sample"])
    guess = TableGuess(folder, files, how, {**given, "metric": metric}, validation)
    tabs = files["sample"] and stem_and_form(Path(files["sample"]))[1] == ".tsv"
    metric, data, validation = guess.keys()
    notes = [*guess.notes, *_without_objects(guess.train, data, given)]
    others = filter(None, (files["dev"], *given.get("extra", ())))
    read = [guess.train, guess.labelled, guess.test, guess.sample]
    read += [read_table(folder / name, how, data["text"]) for name in others]
    notes += dict.fromkeys(note for table in read if table for note in table.notes)
    if not files["test"]:
        notes.append("there is no test file: `foldwise predict` answers new rows")
    if unread := [path.name for path in found.unread]:
        notes.append(f"not read: {shown(', '.join(unread))}")
    return Recognised(metric, data, validation, ".tsv" if tabs else ".csv", tuple(notes))


def _without_objects(train: Table, data: Keys, given: Keys) -> list[str]:
    """Lists of JSON objects become an input only if a flag asks for it. Returns the notes."""
    for name in data["text"]:
        if "text" not in given and holds_objects(train, name):
            raise FoldwiseError(
                f"{train.path}: {shown(name)} holds lists of JSON objects, not text; "
                "put the text in a column of its own, or name the text column with --text"
            )
    objects = [name for name in data["side"] if "side" not in given and holds_objects(train, name)]
    data["side"] = [name for name in data["side"] if name not in objects]
    return [f"{shown(name)} is left out: it holds lists of JSON objects" for name in objects]
