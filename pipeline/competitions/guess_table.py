"""Reads a train, a test and a sample submission side by side, to tell what each column is for."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.competitions import guess_columns as columns
from pipeline.competitions import guess_task as tasks
from pipeline.competitions.guess_columns import Look
from pipeline.competitions.labels import class_columns, class_numbers, plain, yes_or_no
from pipeline.competitions.language import is_english
from pipeline.competitions.reading import read_table
from pipeline.competitions.table import Table, decimal_mark, folded, is_unnamed, shown
from pipeline.errors import UserError
from pipeline.scoring.metrics import METRICS, metric_named
from pipeline.settings.competition import Data

Keys = dict[str, Any]
TARGET_NAMES = r"(target|label|class|category|y|answer|score|rating|sentiment)s?"


class TableGuess:
    """Each guess is made once, when another first needs it. Names are the training file's."""

    def __init__(
        self,
        folder: Path,
        files: Keys,
        how: Data,
        metric: str | None,
        given: Keys,
        validation: Keys,
    ) -> None:
        self.files, self.given, self.validation = files, given, validation
        self.metric = metric_named(metric) if metric else None
        self.notes: list[str] = []

        def read(role: str) -> Table:
            return read_table(folder / files[role], how, given.get("text", ()))

        self.train, self.test = read("train"), read("test")
        self.sample = read("sample") if files["sample"] else None
        self.shared = [name for name in self.train.columns if self.test.find(name)]
        # A separate file of labels is used only if train has nothing of its own to predict.
        self.labelled = self.train
        if "train_labels" in given or (files["train_labels"] and self.shared == self.train.columns):
            self.labelled = read("train_labels")
        else:
            files["train_labels"] = None
        if files["dev"] and "dev" not in given and not all(map(read("dev").find, self.target)):
            files["dev"] = None

    def _named(self, key: str, table: Table) -> list[str]:
        return [table.named(name) for name in self.given[key]]

    @cached_property
    def ids(self) -> tuple[str | None, str | None]:
        """The id column of the test file, and that of the sample."""
        test, sample = self.test, self.sample
        listed = sample.columns if sample and len(sample.columns) > 1 else []
        own = [name for name in listed if not is_unnamed(name)]
        in_sample = next(filter(columns.named_like_id, own), next(iter(own), None))
        if "id" in self.given:
            name = test.named(self.given["id"]) if self.given["id"] else None
            return name, (sample and name and sample.find(name)) or in_sample
        if sample is None or in_sample is None:
            named = filter(columns.named_like_id, test.columns)
            return next((n for n in named if Look.of(test, n).varied > 0.9), None), None
        if name := test.find(in_sample):
            is_text = Look.of(test, name).words > 2 and not columns.named_like_id(name)
            return (None, None) if is_text else (name, in_sample)
        values = sample.stripped(in_sample)
        same = (n for n in test.columns if values.isin(test.stripped(n)).all())
        if values.is_unique and (name := next(same, None)):
            return name, in_sample
        if columns.first_number(values) is not None and not self.train.find(in_sample):
            return None, in_sample
        if columns.named_like_id(in_sample):
            raise UserError(
                f"{test.path}: the header row has no column {shown(in_sample)}, which "
                f"{sample.path.name} needs; add it, or name the id column with --id"
            )
        return None, None

    @cached_property
    def header(self) -> list[str]:
        names = self.sample.columns if self.sample else []
        return [name for name in names if name == self.ids[1] or not is_unnamed(name)]

    @cached_property
    def asked(self) -> list[str]:
        """The sample's columns that are neither the id nor a copy of a test column."""
        sample, test = self.sample, self.test
        if sample is None:
            return []
        if "answers" in self.given:
            return self._named("answers", sample)
        names = [name for name in self.header if name != self.ids[1]]
        copies = [n for n in names if test.find(n) and Look.of(sample, n).distinct > 1]
        copies = [n for n in copies if sample.stripped(n).isin(test.stripped(n)).all()]
        if not names:
            raise UserError(f"{sample.path}: the header row has no column for answers; add it")
        return [name for name in names if name not in copies] or names[-1:]

    @cached_property
    def target(self) -> list[str]:
        table, asked = self.labelled, self.asked
        if "target" in self.given:
            return self._named("target", table)
        if asked and all(map(table.find, asked)):
            return [table.named(name) for name in asked]
        taken = {folded(name) for name in self.validation.values() if isinstance(name, str)}
        own = [
            name
            for name in table.columns
            if not (self.test.find(name) and Look.of(self.test, name).filled)
            and not (is_unnamed(name) or re.fullmatch("k?_?fold", folded(name)))
            and folded(name) not in taken
        ]
        if pair := tasks.offset_columns(own):
            return pair
        if len(asked) > 1:  # a column for each class
            if len(there := list(filter(table.find, asked))) > len(asked) / 2:
                table.named(next(name for name in asked if name not in there))
            few = {n: list(table.stripped(n).unique()[: 2 * len(asked)]) for n in own}
            own = [n for n in own if any(class_columns(few[n], asked))] or own
        elif not asked and own and all((yes_or_no(table[name]) >= 0).all() for name in own):
            return own
        own = [name for name in own if re.fullmatch(TARGET_NAMES, folded(name))] or own
        if len(own) == 1:
            return own
        found = f"it could be any of {shown(', '.join(own))}" if own else "the header row has none"
        raise UserError(f"{table.path}: which column is the target? {found}; name it with --target")

    @cached_property
    def inputs(self) -> list[str]:
        """Columns that a model could see. Those that exist only in train are never among them."""
        taken = {folded(n) for n in (self.ids[0], *self.target, self.validation.get("column")) if n}
        return [name for name in self.shared if folded(name) not in taken]

    @cached_property
    def text(self) -> list[str]:
        if "text" in self.given:
            return self._named("text", self.train)
        names = [
            name
            for name in self.inputs
            if folded(name) not in map(folded, self.given.get("side", ()))
        ]
        looks = {name: Look.of(self.train, name) for name in names}
        ranked = sorted((n for n in looks if looks[n].prose), key=lambda n: -looks[n].prose)
        best = looks[ranked[0]].prose if ranked else 0
        # A far better text on one side only means that the other file lost its column.
        for table, other in ((self.train, self.test), (self.test, self.train)):
            for name in (n for n in table.columns if not other.find(n) and n not in self.target):
                if best < 3 and Look.of(table, name).prose > max(2.5 * best, 1.5):
                    raise UserError(
                        f"{other.path}: the header row has no column {shown(name)}, the text of "
                        f"{table.path.name}; add it, or name another with --text"
                    )
        if not ranked:
            raise UserError(f"{self.train.path}: no column looks like text; name it with --text")
        if len(ranked) == 1 or not looks[ranked[1]].pairs_with(looks[ranked[0]]):
            return ranked[:1]
        # The file's order, unless one text is far longer: that is the one to cut, so it goes last.
        return (
            ranked[1::-1]
            if best > 3 * looks[ranked[1]].prose
            else [n for n in names if n in ranked[:2]]
        )

    @cached_property
    def kind(self) -> str:
        if "task" in self.given:
            return str(self.given["task"])
        if count := len(self.given.get("labels", ())):
            binary = count == 2 and len(self.target) == 1
            return (
                "binary"
                if binary and "binary" in (self.metric or METRICS["f1"]).tasks
                else "multiclass"
            )
        texts = self.train[self.text[-1]] if self.labelled is self.train else None
        return tasks.kind_of(self.labelled, self.target, texts, self.metric)

    def _metric(self) -> str:
        if self.metric is None:
            suited = [name for name, metric in METRICS.items() if self.kind in metric.tasks]
            suited = [name for name in suited if name != "fnc"]  # that has a layout of its own
            quora = [folded(n) for n in (self.ids[0] or "", *self.text)] == ["qid", "question_text"]
            if len(suited) > 1 and not (quora and "f1" in suited):
                raise UserError(
                    f"{self.labelled.path}: this is a {self.kind} task, and no file says how it "
                    f"is scored; pass --metric with one of {', '.join(suited)}"
                )
            self.metric = METRICS["f1" if quora and "f1" in suited else suited[0]]
        if (
            self.kind == "multiclass"
            and len(self.target) == 1
            and "multiclass" not in self.metric.tasks
        ):
            name, counts = self.target[0], tasks.classes_in(self.labelled, self.target[0])
            fix = (
                f"the rarest of {len(counts)} classes, and {self.metric.name} cannot score that "
                "many: correct this unknown label, or pass another --metric, such as macro-f1"
            )
            self.labelled.refuse(self.labelled.stripped(name) == counts.idxmin(), name, fix)
        return self.metric.name

    def _classes(self, submit: str) -> Keys:
        """`labels`, and `answers` in their order."""
        name, asked, table = self.target[0], self.asked, self.labelled
        if len(self.target) > 1:
            return {"labels": self.given.get("labels", self.target)}
        if not (found := self.given.get("labels")):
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
        fix = (
            "an unknown label, with no column in the sample: correct it, or see --labels, --answers"
        )
        if "answers" in self.given and len(asked) == len(found):
            return {"labels": found, "answers": asked}
        cells = table.stripped(name)
        table.refuse((class_numbers(cells, named) < 0) & np.asarray(cells != ""), name, fix)
        order = found if sorted(found) == sorted(named) and self.kind == "binary" else named
        task = "multiclass" if len(order) > 2 else self.kind
        return {"task": task, "labels": order, "answers": [asked[named.index(c)] for c in order]}

    def _submit(self) -> str:
        if "submit" in self.given:
            return str(self.given["submit"])
        wanted = self.metric is not None and self.metric.wants == "score"
        if not self.sample:
            return "probability" if wanted else "label"
        cells = self.sample.stripped(self.asked[0])
        numbers = tasks.numeric(cells[cells != ""])
        if np.isnan(numbers).any() or (self.kind == "multiclass" and len(self.asked) == 1):
            return "label"
        return "probability" if wanted or (len(self.asked) > 1 and (numbers % 1).any()) else "label"

    def _offsets(self) -> str | None:
        if "offsets" in self.given or (self.kind == "substring" and len(self.target) == 1):
            return self.given.get("offsets")
        if len(self.target) == 1:
            return tasks.spelling(self.labelled, self.target[0])
        name = self.ids[0] and self.labelled.find(self.ids[0])
        repeats = name and self.kind == "spans" and not self.labelled.stripped(name).is_unique
        return "rows" if repeats else "columns"

    def _validation(self) -> Keys:
        keys = dict(self.validation)
        if "group" not in keys and "column" not in keys:
            apart = [
                name
                for name in self.inputs
                if (name not in self.text or len(self.text) == 2)
                and columns.splits_train_from_test(
                    self.train.stripped(name), self.test.stripped(name)
                )
            ]
            if apart:  # the coarsest, which usually holds the others
                keys["group"] = min(apart, key=lambda name: self.train[name].nunique())
                self.notes.append(f"test rows share no value of {shown(keys['group'])} with train")
        return keys

    def _side(self, text: list[str], group: str | None) -> list[str]:
        if "side" in self.given:
            return self._named("side", self.train)
        side = []
        for name in (name for name in self.inputs if name not in text):
            why = columns.why_no_feature(self.train, self.test, name)
            unseen = columns.splits_train_from_test(
                self.train.stripped(name), self.test.stripped(name)
            )
            if (
                unseen
                and Look.of(self.train, name).prose < 2
                and folded(name) == folded(group or "")
            ):
                why = "its test values are all new"
            if why:
                self.notes.append(f"{shown(name)} is left out: {why}")
            else:
                side.append(name)
        used = {*self.shared, *self.target}
        if only := [name for name in self.train.columns if name not in used]:
            self.notes.append(f"only in train, so no feature: {shown(', '.join(only))}")
        return side

    def keys(self) -> tuple[str, Keys, Keys]:
        """The metric, and the keys of `data` and `validation`."""
        text, target, metric = self.text, self.target, self._metric()
        found: Keys = {"answers": self.asked}
        if self.kind in ("spans", "substring"):
            found["offsets"] = self._offsets()
            if "text" not in self.given:  # offsets refer to the longer text; the other is a prefix
                text = [max(text, key=lambda name: Look.of(self.train, name).prose)]
            if len(target) == 2:
                target = tasks.offset_columns(target) or target
                found["answers"] = tasks.offset_columns(self.asked) or self.asked
        elif self.kind != "regression":
            found["submit"] = self._submit()
            if self.kind != "multilabel":
                found |= self._classes(found["submit"])
        validation = self._validation()
        side = self._side(text, validation.get("group"))
        if self.sample and self.ids[1] and not self.ids[0]:
            found["first_id"] = columns.first_number(self.sample.stripped(self.ids[1]))
        marks = [decimal_mark(table.stripped(n)) for table in (self.train, self.test) for n in side]
        texts = [c for t in (self.train, self.test) for n in text for c in columns.spread(t[n])]
        data = {"layout": "table", "task": self.kind, **self.files, "id": self.ids[0]}
        data |= {"text": text, "side": side, "target": target, "header": self.header, **found}
        data |= {"english": is_english(texts), "decimal": "," if "," in marks else None}
        return (
            metric,
            data
            | {
                k: v
                for k, v in self.given.items()
                if data.get(k) is None or k in ("english", "decimal")
            },
            validation,
        )
