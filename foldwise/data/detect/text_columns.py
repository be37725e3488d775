"""Which input columns are the text."""

from functools import cached_property

import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.data.detect import columns, trial_choices
from foldwise.data.detect.columns import Profile
from foldwise.data.detect.target_values import offset_columns
from foldwise.data.detect.trial import Trial
from foldwise.data.detect.user_formats import UserFormats
from foldwise.data.readers.table import shown
from foldwise.metrics.builtin import metric_named

TEXTS = 6  # columns that are tried, at most


class Texts(UserFormats):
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
    def text(self) -> list[str]:
        if "text" in self.given:
            return self._named("text", self.train)
        side = self._named("side", self.train) if "side" in self.given else []
        profiles = {name: Profile.of(self.train, name) for name in self.inputs if name not in side}
        ranked = sorted(
            (n for n in profiles if profiles[n].prose), key=lambda n: -profiles[n].prose
        )
        best = profiles[ranked[0]].prose if ranked else 0
        # A far better text, or a twin, on one side only means that the other file lost its column.
        twins = set(map(columns.unnumbered, ranked[:1])) - {None}
        for table, other in ((self.train, self.test), (self.test, self.train)):
            for name in (name for name in table.columns if name not in self.target):
                lost = not (other.find(name) and Profile.of(other, name).filled)
                prose = lost and Profile.of(table, name).prose
                twin = prose and columns.unnumbered(name) in twins
                if twin or (best < 3 and prose > max(2.5 * best, 1.5)):
                    raise FoldwiseError(
                        f"{other.path}: column {shown(name)}, the text of {table.path.name}, is "
                        "empty or not in the header row; add it, or name another with --text"
                    )
        if not ranked:
            raise FoldwiseError(
                f"{self.train.path}: no column looks like text; name it with --text"
            )
        chosen = usual = _by_profile(ranked, profiles)
        texts = [n for n in ranked if profiles[n].prose >= 1.5 and profiles[n].distinct >= 20]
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
        shorter, longer = sorted(chosen, key=lambda name: profiles[name].prose)
        if profiles[longer].prose > 3 * profiles[shorter].prose:  # the one to cut goes last
            return [shorter, longer]
        return [name for name in profiles if name in chosen]


def _by_profile(ranked: list[str], profiles: dict[str, Profile]) -> list[str]:
    """The longest text, with its twin or else the next longest, if that is long enough."""
    best = profiles[ranked[0]]
    if len(ranked) == 1 or not profiles[ranked[1]].pairs_with(best):
        return ranked[:1]
    for name in ranked[:2]:
        stem = columns.unnumbered(name)
        twins = [
            n for n in ranked if columns.unnumbered(n) == stem and profiles[n].pairs_with(best)
        ]
        if stem and len(twins) == 2:
            return twins
    return ranked[:2]
