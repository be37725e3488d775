"""Which column groups the rows, so that its equal values share a fold."""

import re

import numpy as np

from foldwise.config.competition import Validation
from foldwise.data.detect import columns, trial_choices
from foldwise.data.detect.drift import APART, new_values
from foldwise.data.detect.roles import Keys
from foldwise.data.detect.side_columns import Sides
from foldwise.data.detect.trial import Trial
from foldwise.data.groups import value_codes
from foldwise.data.readers.table import folded, shown

LEFT_OUT = 10  # values, at most, of a column that is left out in turn
GROUPS = 10  # columns that are tried, at most
DOMINANT = 0.7  # of the rows. The fold that held such a value would have little to train on.
TIED = 0.6  # how far a class tells its rows' value, from which groups would hold whole classes
# Words for who wrote a text, or what it is a part of
ORIGIN = re.compile(
    r"author|user|writer|speaker|account|student|patient|customer|reviewer|thread|conversation"
    r"|dialog|article|document|essay|story|book|product|prompt"
)
CONSEQUENCES = {
    "group": "so equal values share a fold; --group none undoes that",
    "leave_out": "but they are too few for folds, so the report leaves each out in turn",
}


class Inputs(Sides):
    def grouped(self, classes: bool) -> Keys:
        """The keys of `validation`, where `classes` says that the one target column has classes."""
        if self.dummy and self.test is not self.train:
            self.notes.append(
                f"{self.test.path.name} looks like a dummy file ({len(self.test):,} rows in place "
                "of hidden ones), so nothing is concluded from it"
            )
        if self.validation.keys() & {"group", "column"}:
            return dict(self.validation)
        disjoint = [
            n for n in self.disjoint if columns.commonest(self.train.stripped(n)) <= DOMINANT
        ]
        if not disjoint:
            return self._groups_by_trial(classes) | self.validation
        # The coarsest group usually holds the others.
        group = min(disjoint, key=lambda name: self.train[name].nunique())
        self.notes.append(f"test rows share no value of {shown(group)} with train")
        return {**self.validation, "group": group}

    def _may_be_new(self, name: str) -> bool:
        """Whether the rows to be scored have, or for all the files show may have, new values."""
        if self.dummy:
            return True
        if name in self.shared and (self.test.stripped(name) != "").any():
            share, chance = new_values(self.train.stripped(name), self.test.stripped(name))
            return share - chance > APART
        # Most columns that a real test file lacks are by-products of labelling.
        return columns.named_like_id(name) or bool(ORIGIN.search(folded(name)))

    def _groups_by_trial(self, classes: bool) -> Keys:
        """Find the columns whose new values would lower the score."""
        taken = (*self.target, *(self.text if len(self.text) == 1 else ()))
        names = [n for n in self.train.columns if n not in taken]
        names = [n for n in names if self._may_be_new(n) and columns.could_group(self.train, n)]
        if not names or self._targets is None or not self._trial:
            return {}
        names.sort(key=lambda name: (name not in self.text, not columns.named_like_id(name)))
        # Copies share a fold in any case, so they are no reason to group.
        once = np.flatnonzero(~self.train.frame.duplicated(self.text))
        table, targets, found = self.train.take(once), self._targets.iloc[once], []
        for name in names[:GROUPS]:
            if classes and columns.determines(targets.iloc[:, 0], table.stripped(name)) > TIED:
                continue  # a form of the label, or its family: no fold would learn its classes
            trial = Trial(table, targets, value_codes(table.stripped(name)))
            if trial.possible and (key := self._group_key(name, trial)):
                side = [n for n, why in self._unfit.items() if not why or n == name]
                if scores := trial_choices.new_values(trial, name, self.text, side):
                    found.append((*scores, key, name))
        keys: Keys = {}
        for known, new, key, name in sorted(found, key=lambda each: each[1] - each[0]):
            if key not in keys and key not in self.validation:
                keys[key] = name
                self.notes.append(
                    f"on new values of {shown(name)}, a quick trial's R² falls from {known:.2f} "
                    f"to {new:.2f}, {CONSEQUENCES[key]}"
                )
        return keys

    def _group_key(self, name: str, trial: Trial) -> str | None:
        """The key of `validation` that suits a column, if one does."""
        cells = self.train.stripped(name)
        sizes = cells[cells != ""].value_counts()
        unusable = name not in self.inputs or self._unfit.get(name)
        if (
            unusable
            and len(sizes) < 20
            and not columns.named_like_id(name)
            and trial.run([trial.side(name)]).skill > 0.5
        ):
            return None  # a finer or coarser form of the label
        folds = self.validation.get("folds", Validation.folds)
        enough = len(sizes) >= (3 if columns.named_like_id(name) else max(folds, 3))
        if enough and sizes.max() <= len(self.train) / 2:
            return "group"
        return "leave_out" if len(sizes) <= LEFT_OUT else None
