"""What the test file shows of the inputs, and which of them models may use on the side."""

from collections.abc import Iterator
from functools import cached_property

from foldwise.data.detect import columns, trial_choices
from foldwise.data.detect.columns import Profile
from foldwise.data.detect.drift import drift
from foldwise.data.detect.dummy import is_dummy
from foldwise.data.detect.text_columns import Texts
from foldwise.data.detect.trial import FEWEST
from foldwise.data.readers.table import is_unnamed, shown


class Sides(Texts):
    @cached_property
    def dummy(self) -> bool:
        """Whether the test file only stands in for hidden rows, and so says nothing of them."""
        if self.test is self.train:  # there is no test file
            return True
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
    def disjoint(self) -> list[str]:
        """Repeating columns of which the test rows share no value with train."""
        names = (name for name in self.inputs if self.text != [name] and not self.dummy)
        return [name for name in names if columns.splits(self.train, self.test, name)]

    @cached_property
    def _unfit(self) -> dict[str, str | None]:
        """For each input that is not the text, why it is no side column, or None."""
        if "side" in self.given:
            return dict.fromkeys(self._named("side", self.train))
        why = {name: self._why_unfit(name) for name in self.inputs if name not in self.text}
        names = [name for name in why if not (why[name] or self._is_prose(name))]
        for found in self._giveaways(names) if names else ():
            others = " with other columns" * (len(found) > 1)
            why |= dict.fromkeys(found, f"it gives the target away{others}, without the text")
        return why

    def _giveaways(self, names: list[str]) -> Iterator[list[str]]:
        if self._trial:
            yield from trial_choices.leaking_columns(self._trial, names)
        elif self._targets is not None and self._targets.shape[1] == 1:
            # The classes are too many for the trial, but a column's value may still name one.
            classes = self._targets.iloc[:, 0]
            for name in names if len(classes) >= FEWEST else ():
                if (
                    columns.determines(self.train.stripped(name), classes)
                    >= trial_choices.GIVEN_AWAY
                ):
                    yield [name]

    def _is_prose(self, name: str) -> bool:
        profile = Profile.of(self.train, name)
        return profile.prose >= 2 and profile.distinct >= 20

    def _why_unfit(self, name: str) -> str | None:
        if self.target[0] in self.shared and columns.mirrors(self.train, name, self.target[0]):
            return "it is the target under another name"
        prose = Profile.of(self.train, name).prose >= 2  # whose words carry over to new values
        if name in self.disjoint and not prose:
            return "its test values are all new"
        if why := columns.why_no_feature(self.train, self.test, name, self.dummy):
            return why
        if self.dummy:
            return None
        return drift(self.train.stripped(name), self.test.stripped(name))

    def side(self, text: list[str]) -> list[str]:
        if "side" in self.given:
            return self._named("side", self.train)
        side = []
        for name in (name for name in self.inputs if name not in text):
            if why := self._unfit.get(name):
                self.notes.append(f"{shown(name)} is left out: {why}")
            else:
                side.append(name)
                if Profile.of(self.train, name).prose >= 8 and len(text) == 2:
                    self.notes.append(f"{shown(name)} is a third text; --text chooses the pair")
        if any(self._unfit.values()):
            self.notes.append("to put a column back, list all the side columns after --side")
        if only := [n for n in self.train.columns if n not in (*self.shared, *self.target)]:
            self.notes.append(f"only in train, so no feature: {shown(', '.join(only))}")
        taken = (self.ids[0], *map(self.test.find, self.train.columns))
        if only := [n for n in self.test.columns if n not in taken and not is_unnamed(n)]:
            self.notes.append(f"only in test, so no feature: {shown(', '.join(only))}")
        return side
