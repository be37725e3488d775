"""The built-in formats, and which of them the keys under `data` choose."""

from collections.abc import Sequence

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task
from foldwise.data.formats import labels
from foldwise.data.formats.base import AnswerFormat
from foldwise.data.formats.characters import Characters
from foldwise.data.formats.class_columns import ClassColumns
from foldwise.data.formats.label_columns import LabelColumns
from foldwise.data.formats.label_list import LabelList
from foldwise.data.formats.numbers import Numbers
from foldwise.data.formats.offset_columns import OffsetColumns
from foldwise.data.formats.offset_rows import OffsetRows
from foldwise.data.formats.one_label import OneLabel
from foldwise.data.formats.pairs import Pairs
from foldwise.data.formats.probabilities import Probabilities
from foldwise.data.formats.ranges import Ranges
from foldwise.data.formats.substring import Substring
from foldwise.data.formats.substring_offsets import SubstringOffsets
from foldwise.metrics.definition import Metric

OFFSET_CELLS = (Pairs, Ranges, Characters)  # in the order in which detection tries them
# The first that suits is chosen. A new kind of task lists its format here.
FORMATS: list[type[AnswerFormat]] = [
    Probabilities,
    OneLabel,
    ClassColumns,
    LabelList,
    LabelColumns,
    Numbers,
    Substring,
    SubstringOffsets,
    OffsetColumns,
    OffsetRows,
    *OFFSET_CELLS,
]


def builtin_format(
    data: Data, task: Task, metric: Metric, names: Sequence[str], probabilities: bool = False
) -> AnswerFormat:
    """The format of the columns `names`. They hold `probabilities` only if the task has any."""
    columns = labels.in_order(names, task.labels)
    for spelling in FORMATS:
        suits = task.kind in spelling.tasks and (probabilities or not spelling.holds_probabilities)
        if suits and (found := spelling(data, task, metric, columns)).is_chosen():
            return found
    raise FoldwiseError(f"no format spells the answers of a {task.kind} task with these keys")
