"""What kind of task a table's targets make, and whether the metric suits it."""

from functools import cached_property

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task, Unit
from foldwise.data.detect import listed_labels, notes
from foldwise.data.detect import target_values as tasks
from foldwise.data.detect.grouping import Inputs
from foldwise.data.readers.table import folded, shown
from foldwise.metrics.builtin import METRICS, metric_named
from foldwise.metrics.definition import Metric
from foldwise.tasks import task_named


class Targets(Inputs):
    @cached_property
    def metric(self) -> Metric | None:
        """The one that is given, or that the Quora competition's columns imply."""
        if name := self.given.get("metric"):
            return metric_named(name)
        quora = [folded(n) for n in (self.ids[0] or "", *self.text)] == ["qid", "question_text"]
        return METRICS["f1"] if quora else None

    @cached_property
    def soft(self) -> bool:
        """Whether the targets are probabilities, and the metric needs classes."""
        metric, table, one = self.metric, self.labelled, len(self.target) == 1
        if "soft" in self.given:
            return bool(self.given["soft"])
        if not metric or "binary" not in metric.tasks or "regression" in metric.tasks:
            return False
        if "labels" in self.given or self.given.get("task") == "regression":
            return False
        if one and (len(self.asked) > 2 or self.given.get("task") == "multiclass"):
            return False
        graded = one and metric.wants == "label" and "multiclass" in metric.tasks
        if graded and table[self.target[0]].nunique() <= 20 and "task" not in self.given:
            return False  # 0, 0.5 and 1 are three classes
        if not tasks.are_probabilities(table, self.target):
            return False
        if metric.name == "log-loss":  # calibrating to the classes could overstate them
            raise FoldwiseError(
                f"{table.path}: {shown(', '.join(self.target))} holds probabilities. If log-loss "
                "is taken against rounded labels, pass --soft; if against the probabilities, pass "
                "--metric rmse, which asks for the same answers"
            )
        return True

    @cached_property
    def label_list(self) -> str | None:
        if "label_list" in self.given or len(self.target) > 1 or self.soft:
            return self.given.get("label_list")
        specified = self.given.get("task") == "multilabel"
        suits = not self.metric or "multilabel" in self.metric.tasks
        flags = specified or (suits and "task" not in self.given)
        if flags and (form := listed_labels.multi_hot_form(self.labelled, self.target[0])):
            return form
        # Lists of numbers also pass for numbers or offsets, which a metric of labels rules out.
        labelling = self.metric and "multilabel" in self.metric.tasks
        kinds = ("multiclass", "regression", "spans") if labelling else ("multiclass",)
        if not specified and (
            self.given.keys() & {"task", "labels"} or self._plain_kind not in kinds
        ):
            return None
        return listed_labels.form_of(self.labelled, self.target[0], self.inputs, specified)

    @cached_property
    def kind(self) -> str:
        if "task" in self.given:
            return str(self.given["task"])
        if self.soft and len(self.target) == 1:
            return "binary"
        if self.soft:
            sums = sum(self.labelled.numbers(name) for name in self.target)
            whole = np.mean(np.abs(sums - 1) < 0.02) > 0.95
            suits = not self.metric or "multiclass" in self.metric.tasks
            return "multiclass" if whole and suits else "multilabel"
        return "multilabel" if self.label_list else self._plain_kind

    @cached_property
    def _plain_kind(self) -> str:
        if "labels" in self.given and len(self.target) == 1:
            binary = self.metric is None or "binary" in self.metric.tasks
            return "binary" if binary and len(self.given["labels"]) == 2 else "multiclass"
        own = self.labelled is self.train
        texts = [self.train[name] for name in self.text] if own else []
        return tasks.kind_of(self.labelled, self.target, texts, self.metric)

    @property
    def task(self) -> type[Task]:
        return task_named(self.kind)

    @property
    def one_column_of_classes(self) -> bool:
        return self.task.has_classes and len(self.target) == 1 and not self.soft

    def _ask_about_marks(self) -> None:
        if self.one_column_of_classes:
            if "labels" not in self.given:
                self.notes += notes.marks(self.labelled, self.target[0])
        elif self.task.unit is Unit.ROW and not self.label_list:
            flags = self.task.link.probabilistic and not self.soft
            notes.marks_among_numbers(self.labelled, self.target, flags)

    def _metric_name(self) -> str:
        table, name = self.labelled, self.target[0]
        if self.metric is None:
            suited = [n for n, known in METRICS.items() if known.suits(self.task) and n != "fnc"]
            if len(suited) > 1:
                raise FoldwiseError(
                    f"{table.path}: this is a {self.kind} task, and no file says how it is "
                    f"scored; pass --metric with one of {', '.join(suited)}"
                )
            return suited[0]
        one_class = self.kind == "multiclass" and len(self.target) == 1
        # A single column of probabilities has room for two classes, whatever the metric.
        narrow = self.metric.wants == "score" and len(self.asked) == 1
        narrow = narrow and not self.given.keys() & {"task", "submit"}
        two = narrow or not self.metric.suits(self.task)
        if one_class and "binary" in self.metric.tasks and two:
            counts = tasks.classes_in(table, name)
            where = " in the sample's one column" if narrow else ""
            fix = (
                f"the rarest of {len(counts)} classes, and {self.metric.name} scores two{where}: "
                "correct this unknown label, or pass another --metric, such as macro-f1"
            )
            table.refuse(table.stripped(name) == counts.idxmin(), name, fix)
        return self.metric.name
