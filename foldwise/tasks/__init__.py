"""One module for each kind of task. Nothing outside them and the formats asks a task its kind."""

from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.task import Task
from foldwise.tasks.binary import Binary
from foldwise.tasks.multiclass import Multiclass
from foldwise.tasks.multilabel import Multilabel
from foldwise.tasks.regression import Regression
from foldwise.tasks.spans import Spans
from foldwise.tasks.substring import Substring

TASKS: dict[str, type[Task]] = {
    task.kind: task for task in (Binary, Multiclass, Multilabel, Regression, Spans, Substring)
}


def task_named(kind: str) -> type[Task]:
    if kind not in TASKS:
        raise FoldwiseError(f"unknown task '{kind}'; {nearest(kind, TASKS)}")
    return TASKS[kind]
