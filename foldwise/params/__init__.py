"""Reads and checks `params.yaml`. Nothing else does."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from graphlib import CycleError
from pathlib import Path
from typing import Any

from foldwise.config.competition import Competition
from foldwise.config.run import Run, parents_first
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.workspace import located, root
from foldwise.models import model_named
from foldwise.params import checks, document
from foldwise.params.inheritance import inherited
from foldwise.params.schema import FILE, build, check_keys, error_at, key_names, mapping
from foldwise.tasks import task_for

__all__ = ["FILE", "NAME", "Params", "inherited", "is_stacked", "key_names", "load", "parse"]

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
    if not located(path).is_file():
        place = "here" if root() == Path() else f"in {root()}"
        raise FoldwiseError(
            f"there is no {path} {place}: go to a workspace, or run `foldwise init DIR`"
        )
    try:
        text = located(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise FoldwiseError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    return parse(document.parse(text, str(path)))


def parse(content: Any) -> Params:
    """Check a whole params document, given as plain dicts and lists."""
    check_keys("the top level", content, ["competitions", "runs"])
    competitions = {
        name: build(Competition, f"competitions.{name}", entry)
        for name, entry in _section(content, "competitions").items()
    }
    entries = inherited(_section(content, "runs"))
    params = Params(competitions, {n: _run(f"runs.{n}", entry) for n, entry in entries.items()})
    _check_graph(params)
    for name in competitions:
        _check_competition(params, name)
    return params


def is_stacked(runs: dict[str, Run], name: str) -> bool:
    """A stacker trains on out-of-fold predictions, so even under a hold-out it needs every fold."""
    return any(
        name in run.inputs or (name in run.parents and is_stacked(runs, other))
        for other, run in runs.items()
    )


@contextmanager
def _at(where: str) -> Iterator[None]:
    """Say which key an error is about."""
    try:
        yield
    except FoldwiseError as error:
        raise error_at(where, str(error)) from error


def _named(what: str, name: str, entries: dict[str, Any]) -> Any:
    if name not in entries:
        raise FoldwiseError(f"{FILE} has no {what} '{name}'; {nearest(name, entries)}")
    return entries[name]


def _section(content: dict[str, Any], section: str) -> dict[str, Any]:
    entries = mapping(section, content.get(section) or {})
    for name in entries:
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise error_at(section, f"rename {name!r}: a name is text of letters, digits, - and _")
    return entries


def _run(where: str, entry: dict[str, Any]) -> Run:
    if "level" in entry or "below" in entry:
        raise error_at(where, "`level` and `below` are no longer needed: run `foldwise upgrade`")
    if entry.get("model") is None:
        raise error_at(where, "give it a `model`, or say which run it is `like`")
    with _at(f"{where}.model"):
        config = model_named(str(entry["model"])).config
    common = key_names(Run)
    check_keys(where, entry, common + key_names(config))
    run: Run = build(Run, where, {k: v for k, v in entry.items() if k in common})
    own = {k: v for k, v in entry.items() if k not in common}
    return replace(run, settings=build(config, where, own))


def _check_graph(params: Params) -> None:
    for name, run in params.runs.items():
        if run.competition not in params.competitions:
            hint = nearest(run.competition, params.competitions)
            raise error_at(f"runs.{name}", f"no competition '{run.competition}'; {hint}")
    try:
        parents_first(params.runs)
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise error_at(
            f"runs.{cycle[0]}", f"it feeds on itself ({' -> '.join(cycle)}): remove one link"
        ) from error


def _check_competition(params: Params, name: str) -> None:
    competition, runs = params.competitions[name], params.runs_of(name)
    with _at(f"competitions.{name}.data.task"):
        task = task_for(competition.data, competition.metric)
    if not runs:
        raise error_at(f"competitions.{name}", "it has no runs: add one, or delete the entry")
    for run_name, run in runs.items():
        if problem := next(checks.problems(run, task, runs, bool(competition.data.test)), None):
            raise error_at(f"runs.{run_name}", problem)
