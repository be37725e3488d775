"""Which input columns are the text, which group the rows, and which are used on the side."""

from functools import cached_property

from pipeline.competitions import guess_columns as columns
from pipeline.competitions.guess_columns import Look
from pipeline.competitions.guess_roles import Keys, Roles
from pipeline.competitions.table import is_unnamed, shown
from pipeline.errors import UserError


class Inputs(Roles):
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
        if len(ranked) == 1 or not looks[ranked[1]].pairs_with(looks[ranked[0]]):
            return ranked[:1]
        if best > 3 * looks[ranked[1]].prose:  # a far longer text is the one to cut: it goes last
            return ranked[1::-1]
        return [name for name in looks if name in ranked[:2]]

    @cached_property
    def apart(self) -> list[str]:
        """Repeating columns of which the test rows share no value with train."""
        names = (name for name in self.inputs if self.text != [name])
        return [name for name in names if columns.splits(self.train, self.test, name)]

    def grouped(self) -> Keys:
        """The keys of `validation`. The coarsest group usually holds the others."""
        if self.validation.keys() & {"group", "column"} or not self.apart:
            return dict(self.validation)
        group = min(self.apart, key=lambda name: self.train[name].nunique())
        self.notes.append(f"test rows share no value of {shown(group)} with train")
        return {**self.validation, "group": group}

    def side(self, text: list[str]) -> list[str]:
        if "side" in self.given:
            return self._named("side", self.train)
        side = []
        for name in (name for name in self.inputs if name not in text):
            why = columns.why_no_feature(self.train, self.test, name)
            if name in self.apart and Look.of(self.train, name).prose < 2:
                why = "its test values are all new"
            if self.target[0] in self.shared and columns.mirrors(self.train, name, self.target[0]):
                why = "it is the target under another name"
            if why:
                self.notes.append(f"{shown(name)} is left out: {why}")
            else:
                side.append(name)
                if Look.of(self.train, name).prose >= 8 and len(text) == 2:
                    self.notes.append(f"{shown(name)} is a third text; --text chooses the pair")
        if only := [n for n in self.train.columns if n not in (*self.shared, *self.target)]:
            self.notes.append(f"only in train, so no feature: {shown(', '.join(only))}")
        taken = (self.ids[0], *map(self.test.find, self.train.columns))
        if only := [n for n in self.test.columns if n not in taken and not is_unnamed(n)]:
            self.notes.append(f"only in test, so no feature: {shown(', '.join(only))}")
        return side
