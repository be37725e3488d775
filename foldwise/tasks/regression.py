"""One or more numbers for each row."""

from foldwise.core.links import IDENTITY
from foldwise.core.task import Task


class Regression(Task):
    kind = "regression"
    link = IDENTITY
