"""Which input columns are the text, which group the rows, and which are used on the side."""

from functools import cached_property

import pandas as pd

from pipeline.competitions import guess_columns as columns
from pipeline.competitions import trial_choices
from pipeline.competitions.drift import drift
from pipeline.competitions.dummy import is_dummy
from pipeline.competitions.groups import value_codes
from pipeline.competitions.guess_columns import Look
from pipeline.competitions.guess_roles import Keys, Roles
from pipeline.competitions.guess_task import offset_columns
from pipeline.competitions.table import is_unnamed, shown
from pipeline.competitions.trial import Trial
from pipeline.errors import UserError
from pipeline.scoring.metrics import metric_named
from pipeline.settings.competition import Validation

TEXTS, GROUPS = 6, 10  # columns that are tried as the text, and as the group
LEFT_OUT = 10  # values, at most, of a column that is left out in turn


class Inputs(Roles):
    @cached_property
    def _targets(self) -> pd.DataFrame | None:
        """The targets of the training rows, or None where the trial cannot use them: offsets."""
        metric, task = self.given.get("metric"), self.given.get("task")
        tasks = [task] if task else metric_named(metric).tasks if metric else [None]
        if {*tasks} <= {"spans", "substring"} or offset_columns(self.target):
            return None
        targets = pd.DataFrame({name: self.labelled.stripped(name) for name in self.target})
        if self.labelled is self.train:
            return targets
        name = self.ids[0]
        if not (name and self.train.find(name) and self.labelled.find(name)):
            return None
        targets = targets.set_index(self.labelled.stripped(name))
        return targets[~targets.index.duplicated()].reindex(self.train.stripped(name)).fillna("")

    @cached_property
    def _trial(self) -> Trial | None:
        trial = None if self._targets is None else Trial(self.train, self._targets)
        return trial if trial and trial.possible else None

    @cached_property
    def dummy(self) -> bool:
        """Whether the test file only stands in for hidden rows, and so says nothing of them."""
        train, test = (table.stripped(self.text[-1]) for table in (self.train, self.test))
        copied = test.isin(train[train.isin(test)])
        if len(self.text) == 2 and copied.any():  # one text of a pair may well repeat
            train, test = (
                t.stripped(self.text[0]) + "\n" + t.stripped(self.text[1])
                for t in (self.train, self.test)
            )
            copied = test.isin(train)
        return is_dummy(len(train), len(test), int(copied.sum()))

    @cached_property
    def text(self) -> list[str]:
        if "text" in self.given:
            return self._named("text", self.train)
        side = self._named("side", self.train) if "side" in self.given else []
        looks = {name: Look.of(self.train, name) for name in self.inputs if name not in side}
        ranked = sorted((n for n in looks if looks[n].prose), key=lambda n: -looks[n].prose)
        best = looks[ranked[0]].prose if ranked else 0
        # A far better text, or a twin, on one side only means that the other file lost its column.
        twins = set(map(columns.unnumbered, ranked[:1])) - {None}
        for table, other in ((self.train, self.test), (self.test, self.train)):
            for name in (name for name in table.columns if name not in self.target):
                lost = not (other.find(name) and Look.of(other, name).filled)
                prose = lost and Look.of(table, name).prose
                twin = prose and columns.unnumbered(name) in twins
                if twin or (best < 3 and prose > max(2.5 * best, 1.5)):
                    raise UserError(
                        f"{other.path}: column {shown(name)}, the text of {table.path.name}, is "
                        "empty or not in the header row; add it, or name another with --text"
                    )
        if not ranked:
            raise UserError(f"{self.train.path}: no column looks like text; name it with --text")
        chosen = usual = _by_looks(ranked, looks)
        texts = [n for n in ranked if looks[n].prose >= 1.5 and looks[n].distinct >= 20]
        candidates = list(dict.fromkeys([*usual, *texts]))[:TEXTS]
        if len(candidates) > len(usual) and self._trial:
            chosen = trial_choices.best_text(self._trial, candidates, usual)
        if chosen != usual:
            self.notes.append(
                f"the text is {shown(', '.join(chosen))}, which predicts the target best in a "
                "quick trial; --text chooses another"
            )
        if len(chosen) == 1:
            return chosen
        shorter, longer = sorted(chosen, key=lambda name: looks[name].prose)
        if looks[longer].prose > 3 * looks[shorter].prose:  # the one to cut goes last
            return [shorter, longer]
        return [name for name in looks if name in chosen]

    @cached_property
    def apart(self) -> list[str]:
        """Repeating columns of which the test rows share no value with train."""
        names = (name for name in self.inputs if self.text != [name] and not self.dummy)
        return [name for name in names if columns.splits(self.train, self.test, name)]

    def grouped(self) -> Keys:
        """The keys of `validation`. The coarsest group usually holds the others."""
        if self.dummy and len(self.test):
            self.notes.append(
                f"{self.test.path.name} looks like a dummy file ({len(self.test):,} rows in place "
                "of hidden ones), so nothing is concluded from it"
            )
        if self.validation.keys() & {"group", "column"}:
            return dict(self.validation)
        if self.dummy:
            return self._groups_by_trial() | self.validation
        if not self.apart:
            return dict(self.validation)
        group = min(self.apart, key=lambda name: self.train[name].nunique())
        self.notes.append(f"test rows share no value of {shown(group)} with train")
        return {**self.validation, "group": group}

    def _groups_by_trial(self) -> Keys:
        """Hidden rows may bring new values of any column, so find where that would lower the score."""
        taken = (*self.target, *self.text[: len(self.text) % 2])
        names = [n for n in self.train.columns if n not in taken]
        names = [n for n in names if columns.could_group(self.train, n)]
        if not names or self._targets is None or not self._trial:
            return {}
        names.sort(key=lambda name: (name not in self.text, not columns.named_like_id(name)))
        found = []
        for name in names[:GROUPS]:
            codes = value_codes(self.train.stripped(name))
            if key := self._group_key(name, pd.Series(codes[codes >= 0]).value_counts()):
                own = [n for n in self._unfit if not self._unfit[n] or n == name]
                effect = trial_choices.grouping(
                    Trial(self.train, self._targets, codes), name, self.text, own
                )
                found += [(effect, key, name)] * effect.matters
        keys: Keys = {}
        for effect, key, name in sorted(found, key=lambda each: -each[0].loss):
            if key not in keys and key not in self.validation:
                keys[key] = name
                then = {
                    "group": "so equal values share a fold; --group none undoes that",
                    "leave_out": "but it has too few for folds, so the report leaves each out in turn",
                }
                self.notes.append(
                    f"on new values of {shown(name)}, a quick trial's R² falls from "
                    f"{effect.shared.explained:.2f} to {effect.apart.explained:.2f}, {then[key]}"
                )
        return keys

    def _group_key(self, name: str, sizes: pd.Series) -> str | None:
        """The key of `validation` that suits a column whose values have so many rows."""
        trial = self._trial
        if trial and len(sizes) < 20 and trial.run([trial.side(name)]).explained > 0.5:
            return None  # these are classes, of which the target is made
        needed = (
            3 if columns.named_like_id(name) else self.validation.get("folds", Validation.folds)
        )
        if len(sizes) >= needed and sizes.max() <= len(self.train) / 2:
            return "group"
        return "leave_out" if len(sizes) <= LEFT_OUT else None

    @cached_property
    def _unfit(self) -> dict[str, str | None]:
        """For each input that is not the text, why it is no side column, or None."""
        if "side" in self.given:
            return dict.fromkeys(self._named("side", self.train))
        why = {name: self._why_unfit(name) for name in self.inputs if name not in self.text}
        names = [name for name in why if not (why[name] or self._is_prose(name))]
        if names and self._trial:
            for found in trial_choices.giveaways(self._trial, names):
                others = " with other columns" * (len(found) > 1)
                why |= dict.fromkeys(found, f"it gives the target away{others}, without the text")
        return why

    def _is_prose(self, name: str) -> bool:
        look = Look.of(self.train, name)
        return look.prose >= 2 and look.distinct >= 20

    def _why_unfit(self, name: str) -> str | None:
        if self.target[0] in self.shared and columns.mirrors(self.train, name, self.target[0]):
            return "it is the target under another name"
        prose = Look.of(self.train, name).prose >= 2  # whose words carry over to new values
        if name in self.apart and not prose:
            return "its test values are all new"
        if why := columns.why_no_feature(self.train, self.test, name, self.dummy):
            return why
        if self.dummy:
            return None
        return drift(self.train.stripped(name), self.test.stripped(name), prose)

    def side(self, text: list[str]) -> list[str]:
        if "side" in self.given:
            return self._named("side", self.train)
        side = []
        for name in (name for name in self.inputs if name not in text):
            if why := self._unfit.get(name):
                self.notes.append(f"{shown(name)} is left out: {why}")
            else:
                side.append(name)
                if Look.of(self.train, name).prose >= 8 and len(text) == 2:
                    self.notes.append(f"{shown(name)} is a third text; --text chooses the pair")
        if any(self._unfit.values()):
            self.notes.append("to put a column back, list all side columns with --side")
        if only := [n for n in self.train.columns if n not in (*self.shared, *self.target)]:
            self.notes.append(f"only in train, so no feature: {shown(', '.join(only))}")
        taken = (self.ids[0], *map(self.test.find, self.train.columns))
        if only := [n for n in self.test.columns if n not in taken and not is_unnamed(n)]:
            self.notes.append(f"only in test, so no feature: {shown(', '.join(only))}")
        return side


def _by_looks(ranked: list[str], looks: dict[str, Look]) -> list[str]:
    """The longest text, with its twin or else the next longest, if that is long enough."""
    best = looks[ranked[0]]
    if len(ranked) == 1 or not looks[ranked[1]].pairs_with(best):
        return ranked[:1]
    for name in ranked[:2]:
        stem = columns.unnumbered(name)
        twins = [n for n in ranked if columns.unnumbered(n) == stem and looks[n].pairs_with(best)]
        if stem and len(twins) == 2:
            return twins
    return ranked[:2]
