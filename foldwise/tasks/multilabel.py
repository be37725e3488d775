"""Any number of labels for each row."""

from foldwise.core.links import SIGMOID
from foldwise.core.task import Task


class Multilabel(Task):
    kind = "multilabel"
    link = SIGMOID
