"""From the roles of a table's columns to its task, its submission and all its keys."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pipeline.competitions import guess_columns as columns
from pipeline.competitions import guess_lists, guess_notes, spans
from pipeline.competitions import guess_task as tasks
from pipeline.competitions.guess_columns import Look
from pipeline.competitions.guess_inputs import Inputs
from pipeline.competitions.guess_roles import Keys
from pipeline.competitions.label_lists import is_multi_hot
from pipeline.competitions.labels import class_columns, class_numbers, plain
from pipeline.competitions.language import is_english
from pipeline.competitions.table import decimal_mark, folded, shown, strings
from pipeline.errors import UserError
from pipeline.scoring.definition import Metric
from pipeline.scoring.metrics import METRICS, metric_named


class TableGuess(Inputs):
    @cached_property
    def metric(self) -> Metric | None:
        """The one that is given, or that the Quora competition's columns imply."""
        if name := self.given.get("metric"):
            return metric_named(name)
        quora = [folded(n) for n in (self.ids[0] or "", *self.text)] == ["qid", "question_text"]
        return METRICS["f1"] if quora else None

    @cached_property
    def soft(self) -> bool:
        """Whether the targets are shares, and the metric needs classes."""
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
        if not tasks.are_shares(table, self.target):
            return False
        if metric.name == "log-loss":  # calibrating to the classes could overstate them
            raise UserError(
                f"{table.path}: {shown(', '.join(self.target))} holds shares. If log-loss is taken "
                "against rounded labels, pass --soft; if against the shares, pass --metric rmse, "
                "which asks for the same answers"
            )
        return True

    @cached_property
    def label_list(self) -> str | None:
        if "label_list" in self.given or len(self.target) > 1 or self.soft:
            return self.given.get("label_list")
        told = self.given.get("task") == "multilabel"
        suits = not self.metric or "multilabel" in self.metric.tasks
        flags = told or (suits and "task" not in self.given)
        if flags and (form := guess_lists.multi_hot_form(self.labelled, self.target[0])):
            return form
        # Lists of numbers also pass for numbers or offsets, which a metric of labels rules out.
        labelling = self.metric and "multilabel" in self.metric.tasks
        kinds = ("multiclass", "regression", "spans") if labelling else ("multiclass",)
        if not told and (self.given.keys() & {"task", "labels"} or self._plain_kind not in kinds):
            return None
        return guess_lists.form_of(self.labelled, self.target[0], self.inputs, told)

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
    def one_column_of_classes(self) -> bool:
        return self.kind in ("binary", "multiclass") and len(self.target) == 1 and not self.soft

    def _metric_name(self) -> str:
        table, name = self.labelled, self.target[0]
        if self.metric is None:
            suited = [n for n, known in METRICS.items() if self.kind in known.tasks and n != "fnc"]
            if len(suited) > 1:
                raise UserError(
                    f"{table.path}: this is a {self.kind} task, and no file says how it is "
                    f"scored; pass --metric with one of {', '.join(suited)}"
                )
            return suited[0]
        one_class = self.kind == "multiclass" and len(self.target) == 1
        # A single column of probabilities has room for two classes, whatever the metric.
        narrow = self.metric.wants == "score" and len(self.asked) == 1
        narrow = narrow and not self.given.keys() & {"task", "submit"}
        two = narrow or self.kind not in self.metric.tasks
        if one_class and "binary" in self.metric.tasks and two:
            counts = tasks.classes_in(table, name)
            where = " in the sample's one column" if narrow else ""
            fix = (
                f"the rarest of {len(counts)} classes, and {self.metric.name} scores two{where}: "
                "correct this unknown label, or pass another --metric, such as macro-f1"
            )
            table.refuse(table.stripped(name) == counts.idxmin(), name, fix)
        return self.metric.name

    def _classes(self, submit: str) -> Keys:
        """`labels`, and `answers` in their order."""
        name, asked, table = self.target[0], self.asked, self.labelled
        if len(self.target) > 1:
            return {"labels": self.given.get("labels", self.target)}
        if not (found := self.given.get("labels", self.soft and ["0", "1"])):
            counts = tasks.classes_in(table, name)
            if len(counts) < 2:
                raise UserError(f"{table.path}: {shown(name)} has no two classes; check --target")
            found = list(counts.index)
            if self.kind == "binary" and len(found) == 2:
                order = tasks.positive_last(counts, asked[0] if len(asked) == 1 else name)
                if order is None and submit == "probability" and len(asked) < 2:
                    raise UserError(
                        f"{table.path}: is the probability that of {shown(found[0])} or of "
                        f"{shown(found[1])}? List both with --labels, the positive one last"
                    )
                found = order or found
        if self.sample and len(asked) == 1 and submit == "label":  # spelt as the organisers do
            theirs = {plain(cell): cell for cell in self.sample.stripped(asked[0]).unique()}
            if len(set(map(plain, found))) == len(found) and "labels" not in self.given:
                found = [c if plain(c).isdecimal() else theirs.get(plain(c), c) for c in found]
        if len(asked) < 2:
            return {"labels": found}
        # A class with a column and no training row is still a class. One with no column is a slip.
        named = [label or c for label, c in zip(class_columns(found, asked), asked, strict=True)]
        fix = "an unknown label with no column in the sample: correct it, or pass --answers"
        if "answers" in self.given and len(asked) == len(found):
            return {"labels": found, "answers": asked}
        cells = table.stripped(name)
        if not self.soft:
            table.refuse((class_numbers(cells, named) < 0) & np.asarray(cells != ""), name, fix)
        order = found if sorted(found) == sorted(named) and self.kind == "binary" else named
        task = "multiclass" if len(order) > 2 else self.kind
        return {"task": task, "labels": order, "answers": [asked[named.index(c)] for c in order]}

    def _listed(self, form: str) -> Keys:
        """`labels` of a column of lists: those that it has, or the sample's columns."""
        asked = self.asked
        found = self.given.get("labels") or guess_lists.labels_in(
            self.labelled, self.target[0], form
        )
        if len(asked) > 1 and is_multi_hot(form) and "labels" not in self.given:
            found = asked  # flags have no names, and are taken to be in the sample's order
        elif len(asked) > 1:
            found = [
                label or c for label, c in zip(class_columns(found, asked), asked, strict=True)
            ]
        elif self.sample and "label_list" not in self.given:
            form = guess_lists.as_submitted(self.sample, asked[0], found, form)
        return {"label_list": form, "labels": found}

    def _submit(self) -> str | None:
        """`submit` where the user or the sample fixes it. Elsewhere it follows the metric."""
        cells = self.sample_cells
        if "submit" in self.given or not cells or not cells.are_probabilities:
            return self.given.get("submit")
        if len(self.asked) > 1:
            return "probability" if (cells.numbers % 1).any() else None
        if self.kind != "binary" or self.soft:
            return None
        # Numbers that are more than a placeholder, and not train's labels, stand for the classes.
        classes = list(self.labelled.stripped(self.target[0]).unique())
        numeric = not np.isnan(tasks.numeric(strings(list(filter(None, classes))))).any()
        shown_by = len(cells.values) > 1 or (not numeric and (cells.numbers % 1).any())
        return "probability" if shown_by and not cells.are_labels(classes) else None

    def _cells_hold(self, submit: str | None) -> str:
        """What the cells are under this metric: a sample in words has labels whatever it is."""
        words = self.sample_cells and np.isnan(self.sample_cells.numbers).any()
        scores = self.metric is not None and self.metric.wants == "score"
        return submit or ("probability" if scores and not words else "label")

    def _offsets(self) -> str | None:
        if "offsets" in self.given or (self.kind == "substring" and len(self.target) == 1):
            return self.given.get("offsets")
        if len(self.target) == 1:
            return tasks.spelling(self.labelled, self.target[0])
        name = self.ids[0] and self.labelled.find(self.ids[0])
        repeats = name and self.kind == "spans" and not self.labelled.stripped(name).is_unique
        return "rows" if repeats else "columns"

    def _answers(self) -> list[str]:
        """The sample's columns in the order of the targets, wherever their names tell it."""
        owners = class_columns(self.target, self.asked)
        if "answers" in self.given or sorted(map(str, owners)) != sorted(self.target):
            return self.asked
        return [self.asked[owners.index(name)] for name in self.target]

    def _notes(self, data: Keys) -> Iterator[str]:
        name, cells = self.target[0], self.sample_cells
        if data["id"] and data.get("offsets") != "rows":
            yield from guess_notes.repeated_ids(self.train, data["id"])
        if self.one_column_of_classes:
            known = [*data["labels"], *self.given.get("unlabelled", ())]
            for table in filter(None, (self.dev, self.test)):
                yield from guess_notes.unseen_classes(table, name, known)
            if cells and len(self.asked) == 1 and self._cells_hold(data["submit"]) == "label":
                yield from guess_notes.placeholders(cells, data["labels"])
        if self.kind == "spans" and any(map(spans.types, columns.spread(self.labelled[name]))):
            yield "the spans have types, which are not modelled: spans are found without them"
        exact = self.metric and self.metric.wants == "score" and "submit" not in self.given
        if self.kind == "regression" and exact and cells and cells.are_whole:
            yield "the sample has whole numbers, and predictions do not: --submit label rounds them"

    def keys(self) -> tuple[str, Keys, Keys]:
        """The metric, and the keys of `data` and `validation`."""
        if self.kind in ("binary", "multiclass", "regression"):
            self.refuse_ranked(self.target[0])
        if self.one_column_of_classes and "labels" not in self.given:
            self.notes += guess_notes.marks(self.labelled, self.target[0])
        text, metric = self.text, self._metric_name()
        data: Keys = {"layout": "table", "task": self.kind, **self.files, "id": self.ids[0]}
        if self.sample and self.ids[1] and not self.ids[0]:
            data["first_id"] = columns.first_number(self.sample.stripped(self.ids[1]))
        if self.kind in ("spans", "substring") and "text" not in self.given:
            # Offsets refer to the longer text, and the other becomes a prefix.
            text = [max(text, key=lambda name: Look.of(self.train, name).prose)]
        validation, side = self.grouped(), self.side(text)
        data |= {"text": text, "side": side, "target": self.target}
        data |= {"header": self.header, "answers": self._answers()}
        if self.kind in ("spans", "substring"):
            data["offsets"] = self._offsets()
            for key in ("target", "answers"):
                data[key] = tasks.offset_columns(data[key]) or data[key]
            if self.kind == "substring" and not data["offsets"] and self.labelled is self.train:
                own = [name for name in self.train.columns if name not in (*text, *side)]
                start = tasks.start_column(self.train, text[0], self.target[0], own)
                data["answer_start"] = self.given.get("answer_start", start)
        elif self.kind != "regression":
            data["submit"] = self._submit()
            if self.kind != "multilabel":
                data |= self._classes(self._cells_hold(data["submit"]))
            elif self.label_list:
                data |= self._listed(self.label_list)
        if self.soft:
            data["soft"] = True
            how = "the largest is the class" if self.kind == "multiclass" else "0.5 or more is 1"
            self.notes.append(f"the targets are shares; models train on them, and to score, {how}")
        self.notes += self._notes(data)
        if not self.header_row:
            data["header_row"] = False
        both = (self.train, self.test)
        texts = [cell for table in both for name in text for cell in columns.spread(table[name])]
        marks = {
            decimal_mark(table.stripped(name))
            for table in both
            for name in side
            if not Look.of(table, name).wordy
        } - {None}
        data["english"] = self.given.get("english", is_english(texts))
        data["decimal"] = self.given.get("decimal", marks.pop() if len(marks) == 1 else None)
        rest = {key: value for key, value in self.given.items() if key not in (*data, "metric")}
        return metric, data | rest, validation
