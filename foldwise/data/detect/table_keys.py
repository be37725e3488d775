"""From a table's task and the roles of its columns to its submission and all its keys."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Unit
from foldwise.data.detect import columns, listed_labels, notes
from foldwise.data.detect import target_values as tasks
from foldwise.data.detect.columns import Profile
from foldwise.data.detect.language import is_english
from foldwise.data.detect.roles import Keys
from foldwise.data.detect.task_kind import Targets
from foldwise.data.formats import spans
from foldwise.data.formats.label_list import is_multi_hot
from foldwise.data.formats.labels import YES_NO, class_columns, class_numbers, plain
from foldwise.data.readers.table import decimal_mark, shown, strings


class TableGuess(Targets):
    def _classes(self, submit: str) -> Keys:
        """`labels`, and `answers` in their order."""
        name, asked, table = self.target[0], self.asked, self.labelled
        if len(self.target) > 1:
            return {"labels": self.given.get("labels", self.target)}
        if not (found := self.given.get("labels", self.soft and ["0", "1"])):
            counts = tasks.classes_in(table, name)
            if len(counts) < 2:
                raise FoldwiseError(
                    f"{table.path}: {shown(name)} has no two classes; check --target"
                )
            found = list(counts.index)
            if self.kind == "binary" and len(found) == 2:
                order = tasks.positive_last(counts, asked[0] if len(asked) == 1 else name)
                if order is None and submit == "probability" and len(asked) < 2:
                    raise FoldwiseError(
                        f"{table.path}: is the probability that of {shown(found[0])} or of "
                        f"{shown(found[1])}? List both with --labels, the positive one last"
                    )
                found = order or found
        if self.sample and len(asked) == 1 and submit == "label":  # spelt as the organisers do
            theirs = {plain(cell): cell for cell in self.sample.stripped(asked[0]).unique()}
            if len(set(map(plain, found))) == len(found) and "labels" not in self.given:
                found = tasks.cased_like(found, theirs)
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
        found = self.given.get("labels") or listed_labels.labels_in(
            self.labelled, self.target[0], form
        )
        if len(asked) > 1 and is_multi_hot(form) and "labels" not in self.given:
            found = asked  # flags have no names, and are taken to be in the sample's order
        elif len(asked) > 1:
            found = [
                label or c for label, c in zip(class_columns(found, asked), asked, strict=True)
            ]
        elif self.sample and "label_list" not in self.given:
            form = listed_labels.as_submitted(self.sample, asked[0], found, form)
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
        # A 0 or a 1 beside train's `true` and `false` is no arbitrary placeholder.
        shown_by |= len(cells.values) == 1 and not numeric and set(map(plain, classes)) <= {*YES_NO}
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
            yield from notes.repeated_ids(self.train, data["id"])
        if self.one_column_of_classes:
            known = [*data["labels"], *self.given.get("unlabelled", ())]
            for table in filter(None, (self.dev, self.test)):
                yield from notes.unseen_classes(table, name, known)
            if cells and len(self.asked) == 1 and self._cells_hold(data["submit"]) == "label":
                yield from notes.placeholders(cells, data["labels"])
        if self.kind == "spans" and any(map(spans.types, columns.sampled(self.labelled[name]))):
            yield "the spans have types, which are not modelled: spans are found without them"
        exact = self.metric and self.metric.wants == "score" and "submit" not in self.given
        if self.kind == "regression" and exact and cells and cells.are_whole:
            yield "the sample has whole numbers, and predictions do not: --submit label rounds them"

    def keys(self) -> tuple[str, Keys, Keys]:
        """The metric, and the keys of `data` and `validation`."""
        if self.task.has_classes or not self.task.link.probabilistic:
            self.refuse_ranked(self.target[0])
        self._ask_about_marks()
        text, metric = self.text, self._metric_name()
        data: Keys = {"layout": "table", "task": self.kind, **self.files, "id": self.ids[0]}
        if self.sample and self.ids[1] and not self.ids[0]:
            data["first_id"] = columns.first_number(self.sample.stripped(self.ids[1]))
        if self.task.unit is Unit.CHARACTER and "text" not in self.given:
            # Offsets refer to the longer text, and the other becomes a prefix.
            text = [max(text, key=lambda name: Profile.of(self.train, name).prose)]
        validation, side = self.grouped(self.one_column_of_classes), self.side(text)
        data |= {"text": text, "side": side, "target": self.target}
        data |= {"header": self.header, "answers": self._answers()}
        if self.task.unit is Unit.CHARACTER:
            data["offsets"] = self._offsets()
            for key in ("target", "answers"):
                data[key] = tasks.offset_columns(data[key]) or data[key]
            if self.kind == "substring" and not data["offsets"] and self.labelled is self.train:
                own = [name for name in self.train.columns if name not in (*text, *side)]
                start = tasks.start_column(self.train, text[0], self.target[0], own)
                data["answer_start"] = self.given.get("answer_start", start)
        elif self.task.link.probabilistic:
            data["submit"] = self._submit()
            if self.task.has_classes:
                data |= self._classes(self._cells_hold(data["submit"]))
            elif self.label_list:
                data |= self._listed(self.label_list)
        if self.soft:
            data["soft"] = True
            how = "the largest is the class" if self.kind == "multiclass" else "0.5 or more is 1"
            self.notes.append(
                f"models train on the targets as probabilities; for the metric, {how}"
            )
        self.notes += self._notes(data)
        if not self.header_row:
            data["header_row"] = False
        both = (self.train, self.test)
        texts = [cell for table in both for name in text for cell in columns.sampled(table[name])]
        marks = {
            decimal_mark(table.stripped(name))
            for table in both
            for name in side
            if not Profile.of(table, name).wordy
        } - {None}
        data["english"] = self.given.get("english", is_english(texts))
        data["decimal"] = self.given.get("decimal", marks.pop() if len(marks) == 1 else None)
        rest = {key: value for key, value in self.given.items() if key not in (*data, "metric")}
        return metric, {k: v for k, v in (data | rest).items() if k not in self.implied}, validation
