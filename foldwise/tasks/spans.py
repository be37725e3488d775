"""Any number of spans in each text. A character's output is the probability that it is in one."""

from foldwise.core.links import SIGMOID
from foldwise.core.task import Task, Unit


class Spans(Task):
    kind = "spans"
    link = SIGMOID
    unit = Unit.CHARACTER

    @property
    def width(self) -> int:
        return 1
