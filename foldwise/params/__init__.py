"""Reads and checks `params.yaml`. Nothing else does."""

import re
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from graphlib import CycleError
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from foldwise.config.competition import Competition
from foldwise.config.run import Run, parents_first
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.models import model_named, model_names
from foldwise.tasks import task_named

FILE = Path("params.yaml")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")  # names go into DVC's keys, paths and commands


@dataclass(frozen=True)
class Params:
    competitions: dict[str, Competition]
    runs: dict[str, Run]

    def competition(self, name: str) -> Competition:
        return _named("competition", name, self.competitions)

    def run(self, name: str) -> Run:
        return _named("run", name, self.runs)

    def runs_of(self, competition: str) -> dict[str, Run]:
        """A competition's runs, each after the runs that it feeds on."""
        return parents_first({n: r for n, r in self.runs.items() if r.competition == competition})

    def ancestors(self, name: str) -> list[str]:
        """The runs that this one feeds on, directly or through others, parents first."""
        runs, needed = self.runs_of(self.run(name).competition), {name}
        for other in reversed(runs):
            if other in needed:
                needed.update(runs[other].parents)
        return [other for other in runs if other in needed - {name}]


def load(path: Path = FILE) -> Params:
    # Kaggle's image lacks this library, and a kernel never reads YAML.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if not path.is_file():
        raise FoldwiseError(
            f"there is no {path} here: go to a workspace, or run `foldwise init DIR`"
        )
    try:
        return parse(YAML(typ="safe").load(path))
    except YAMLError as error:
        raise FoldwiseError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def parse(document: Any) -> Params:
    """Check a whole params document, as plain dicts and lists."""
    _check_keys("the top level", document, ["competitions", "runs"])
    params = Params(
        {n: _build(Competition, f"competitions.{n}", e) for n, e in _map(document, "competitions")},
        {name: _run(f"runs.{name}", entry) for name, entry in _map(document, "runs")},
    )
    try:
        parents_first(params.runs)
    except CycleError as error:
        circle = error.args[1][::-1]
        raise _error(
            f"runs.{circle[0]}", f"it feeds on itself ({' -> '.join(circle)}): remove one link"
        ) from error
    for name, run in params.runs.items():
        if problem := _conflict(run, params):
            raise _error(f"runs.{name}", problem)
    for name in params.competitions:
        if not params.runs_of(name):
            raise _error(f"competitions.{name}", "it has no runs: add one, or delete the entry")
    return params


def _error(where: str, problem: str) -> FoldwiseError:
    return FoldwiseError(f"{FILE}, {where}: {problem}")


def _named(what: str, name: str, entries: dict[str, Any]) -> Any:
    if name not in entries:
        raise FoldwiseError(f"{FILE} has no {what} '{name}'; {nearest(name, entries)}")
    return entries[name]


def _mapping(where: str, entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise _error(where, f"expected keys and values, found {entry!r}")
    return entry


def _map(document: dict[str, Any], section: str) -> list[tuple[str, Any]]:
    entries = _mapping(section, document.get(section) or {})
    for name in entries:
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise _error(section, f"rename {name!r}: a name is text of letters, digits, - and _")
    return list(entries.items())


def _check_keys(where: str, entry: Any, known: list[str]) -> None:
    for name in _mapping(where, entry):
        if name not in known:
            raise _error(where, f"unknown key '{name}'; {nearest(str(name), known)}")


def key_names(settings: Any) -> list[str]:
    return [field.name for field in fields(settings) if field.metadata]


@cache
def _adapter(settings: Any) -> TypeAdapter[Any]:
    return TypeAdapter(settings)


def _build(settings: Any, where: str, entry: Any) -> Any:
    _check_keys(where, entry, key_names(settings))
    nested = {
        name: _build(kind, f"{where}.{name}", entry[name])
        for name, kind in get_type_hints(settings).items()
        if is_dataclass(kind) and name in entry
    }
    try:
        return _adapter(settings).validate_python({**entry, **nested})
    except ValidationError as error:
        first = error.errors()[0]
        found = "" if first["type"] == "missing" else f", found {first['input']!r}"
        message = first["msg"].replace("a valid tuple", "a list").removeprefix("Value error, ")
        if not first["loc"]:  # raised by the class itself, about several keys
            raise _error(where, message) from error
        raise _error(f"{where}.{first['loc'][0]}", message + found) from error


def _run(where: str, entry: Any) -> Run:
    model = str(_mapping(where, entry).get("model"))
    if "level" in entry or "below" in entry:
        raise _error(where, "`level` and `below` are no longer needed: run `foldwise upgrade`")
    if model not in model_names():
        raise _error(f"{where}.model", f"unknown model '{model}'; {nearest(model, model_names())}")
    settings, common = model_named(model).config, key_names(Run)
    _check_keys(where, entry, common + key_names(settings))
    run: Run = _build(Run, where, {k: v for k, v in entry.items() if k in common})
    own = {k: v for k, v in entry.items() if k not in common}
    return replace(run, settings=_build(settings, where, own))


def _is_imported(name: str, runs: dict[str, Run]) -> bool:
    run = runs[name]
    parents = (parent for parent in run.parents if parent in runs)
    return run.model == "imported" or any(_is_imported(parent, runs) for parent in parents)


def _conflict(run: Run, params: Params) -> str | None:
    """What is wrong between a run's keys, its competition and the runs that it feeds on."""
    if run.competition not in params.competitions:
        return (
            f"no competition '{run.competition}'; {nearest(run.competition, params.competitions)}"
        )
    data, entry = params.competitions[run.competition].data, model_named(run.model)
    siblings = params.runs_of(run.competition)
    for parent in run.parents:
        if parent not in siblings:
            return f"it feeds on '{parent}', which is no run here; {nearest(parent, siblings)}"
    task = "binary" if run.view == "sentence-labels" else data.task
    per_character = task in ("spans", "substring")
    own, asked = vars(run.settings), run.feeds * run.teaches + run.teachers * bool(run.distil)
    silent = ", ".join(name for name in asked if not siblings[name].teaches)
    rules = [
        (
            len(set(run.seeds)) < len(run.seeds) or min(run.seeds) < 0,
            "seeds must differ and be >= 0",
        ),
        (not entry.supports(task_named(task)("")), f"{run.model} cannot do a {task} task"),
        (entry.pairs_only and len(data.text) < 2, f"{run.model} needs a pair of texts"),
        (run.inputs and not entry.stacks, f"{run.model} takes no `inputs`: use `model: gbm`"),
        (run.view != "whole" and data.task != "spans", "`view` is for span tasks: delete it"),
        (
            (run.view != "whole" or run.augment) and run.uses_features,
            "hand-crafted features describe the original texts: delete `view` and `augment`",
        ),
        (run.clean and per_character, "cleaning would shift offsets: delete `clean`"),
        (
            (run.oversample or run.augment) and task not in ("binary", "multiclass", "spans"),
            f"a {task} task has no classes to level: delete `oversample` and `augment`",
        ),
        (
            own.get("undersample", 1) < 1 and task not in ("binary", "multiclass"),
            f"a {task} task has no commonest class: delete `undersample`",
        ),
        (own.get("crf") and not per_character, "`crf` is for tagging spans"),
        (
            own.get("choose_epoch") and (run.teachers or own.get("average")),
            "`choose_epoch` goes with neither `teachers` nor `average`: delete one",
        ),
        (
            own.get("frozen_layers")
            and own.get("layers")
            and own["frozen_layers"] >= own["layers"],
            "`frozen_layers` leaves none of its `layers` to train: lower it",
        ),
        (run.teachers and run.uses_features, "a run on hand-crafted features takes no `teachers`"),
        (
            run.teachers and not data.test,
            "`teachers` label the test rows, and there is no `data.test`: delete them",
        ),
        (run.distil and not run.teachers, "`distil` needs `teachers`"),
        (silent, f"set `teaches: true` on {silent}"),
        (
            # Their test scores are a mean over all folds, the student's validation rows included.
            any(_is_imported(name, siblings) for name in run.teachers),
            "imported scores would leak into its targets: take them out of `teachers`",
        ),
        (run.augment and not run.synonyms, "`augment` needs word vectors under `synonyms`"),
        (
            run.gate and data.task not in ("multiclass", "spans"),
            "a gate needs a multiclass or span task: delete `gate`",
        ),
        (
            run.gate and data.task == "spans" and run.view != "sentences",
            "a gate over spans needs `view: sentences`",
        ),
        (
            run.gate and data.task == "multiclass" and run.gate_label not in data.labels,
            f"`gate_label` is {run.gate_label!r}; {nearest(str(run.gate_label), data.labels)}",
        ),
    ]
    return next((problem for broken, problem in rules if broken), None)


def is_stacked(runs: dict[str, Run], name: str) -> bool:
    """A stacker trains on out-of-fold scores, so even under a hold-out it needs every fold."""
    return any(
        name in run.inputs or (name in run.parents and is_stacked(runs, other))
        for other, run in runs.items()
    )
