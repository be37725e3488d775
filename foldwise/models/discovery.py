"""Finding a model by the name of its file. A hyphen in the name may be an underscore there."""

import inspect
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from foldwise.config.run import Run
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.workspace import located, relative, user_module
from foldwise.models.base import Model

USER_FOLDER = "pipeline/models"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")


def model_named(name: str) -> type[Model[Any]]:
    """The workspace's model of this name, or else the built-in one."""
    stem = name.replace("-", "_")
    for candidate in (name, stem):
        if file := _files(located(USER_FOLDER)).get(candidate):
            return _user_model(file)
    if stem in _files(Path(__file__).parent):
        for model in _built_in(stem):
            if model.name == name:
                return model
    raise FoldwiseError(f"unknown model '{name}'; {nearest(name, model_names())}")


def model_names() -> list[str]:
    """The built-in models and the workspace's files. None of the user's code is run."""
    built_in = (model.name for stem in _files(Path(__file__).parent) for model in _built_in(stem))
    return sorted({*built_in, *_files(located(USER_FOLDER))})


def _files(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in folder.glob("*.py") if _NAME.fullmatch(file.stem)}


def _defined_in(module: ModuleType) -> list[type[Model[Any]]]:
    """The module's own public model classes, but for those that only serve as another's base."""
    classes = {
        value
        for name, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, Model)
        if value.__module__ == module.__name__ and not name.startswith("_")
    }
    bases = {base for model in classes for base in model.__mro__[1:]}
    return sorted(classes - bases, key=lambda model: model.__name__)


def _built_in(stem: str) -> list[type[Model[Any]]]:
    models = _defined_in(import_module(f"foldwise.models.{stem}"))
    return [model for model in models if not inspect.isabstract(model)]


def _user_model(file: Path) -> type[Model[Any]]:
    module = user_module(relative(file.with_suffix("")).replace("/", "."))
    models = _defined_in(module) if module else []
    if problem := _definition_problem(models):
        raise FoldwiseError(f"{relative(file)} {problem}")
    models[0].name, models[0].user_file = file.stem, file
    return models[0]


def _definition_problem(models: list[type[Model[Any]]]) -> str | None:
    if not models:
        return "defines no model: add a subclass of `foldwise.models.Model`"
    if len(models) > 1:
        names = ", ".join(model.__name__ for model in models)
        return f"defines several models ({names}): give each a file of its own"
    model = models[0]
    if missing := ", ".join(f"`{name}`" for name in sorted(model.__abstractmethods__)):
        renamed = "predict" in model.__abstractmethods__ and hasattr(model, "score")
        advice = "rename `score` to `predict`" if renamed else "add what is missing"
        return f"defines {model.__name__} without {missing}: {advice}"
    if not is_dataclass(model.config):
        return f"gives {model.__name__} a config that is no dataclass: add `@dataclass` to it"
    common = {field.name for field in fields(Run) if field.metadata}
    if taken := [field.name for field in fields(model.config) if field.name in common]:
        return f"declares the key `{taken[0]}`, which every run has already: rename it"
    return None
