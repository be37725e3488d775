"""One part of each text. A character's output is the probability that it is in that part."""

from foldwise.core.links import SIGMOID
from foldwise.core.task import Task, Unit


class Substring(Task):
    kind = "substring"
    link = SIGMOID
    unit = Unit.CHARACTER

    @property
    def width(self) -> int:
        return 1
