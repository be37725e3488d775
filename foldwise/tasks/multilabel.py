"""Any number of labels for each row."""

from foldwise.core.links import SIGMOID
from foldwise.tasks.classification import Classification


class Multilabel(Classification):
    kind = "multilabel"
    link = SIGMOID
