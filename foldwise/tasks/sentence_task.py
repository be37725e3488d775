"""The task that a model learns under `view: sentence-labels`."""

from foldwise.core.task import Task
from foldwise.tasks.binary import Binary


def sentence_task(task: Task) -> Task:
    """Whether a sentence holds any of this task's spans."""
    return Binary(task.metric, ("no span", "span"), task.fields, task.english)
