"""One of several classes for each row."""

from foldwise.core.links import SOFTMAX
from foldwise.core.task import Task


class Multiclass(Task):
    kind = "multiclass"
    link = SOFTMAX
    has_classes = True
    can_resample = True
    can_gate = True
