"""One module for each kind of task. Nothing outside them and the formats asks a task its kind.

Every module here is imported, and a subclass of `Task` that sets `kind` registers itself.
"""

from importlib import import_module
from pkgutil import iter_modules

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.task import KINDS as TASKS
from foldwise.core.task import Task

__all__ = ["TASKS", "task_for", "task_named"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def task_named(kind: str) -> type[Task]:
    if kind not in TASKS:
        raise FoldwiseError(f"unknown task '{kind}'; {nearest(kind, TASKS)}")
    return TASKS[kind]


def task_for(data: Data, metric: str) -> Task:
    """The task that a competition's params describe."""
    task = task_named(data.task)
    labels = task.label_names(data.labels, data.target, bool(data.label_list))
    return task(metric, labels, data.text or ("text",), data.english)
