"""Rebuilding settings from the JSON of `dataclasses.asdict`, on machines without pydantic."""

from dataclasses import is_dataclass, replace
from typing import Any, get_type_hints

from foldwise.config.run import Run
from foldwise.models import model_named


def rebuild(settings: Any, values: dict[str, Any]) -> Any:
    kinds = get_type_hints(settings)

    def restore(name: str, value: Any) -> Any:
        if is_dataclass(kinds[name]):
            return rebuild(kinds[name], value)
        return tuple(value) if isinstance(value, list) else value

    # A stored model has no need of a training key that has been deleted since.
    return settings(**{name: restore(name, v) for name, v in values.items() if name in kinds})


def run_from_json(values: dict[str, Any]) -> Run:
    run: Run = rebuild(Run, values)
    return replace(run, settings=rebuild(model_named(run.model).config, run.settings))
