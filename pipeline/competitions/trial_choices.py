"""The three questions that `add` puts to the quick trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from pipeline.competitions.trial import Outcome, Trial

GIVEN_AWAY = 0.85  # skill without the text


def best_text(trial: Trial, candidates: Sequence[str], usual: Sequence[str]) -> list[str]:
    """The usual choice, unless a column outside it predicts the target clearly better.

    Part of a pair never replaces the pair: a linear model sees little of what texts say together.
    """
    # Equal texts share a fold, or a repeated prompt would win by being memorised.
    alone = {name: trial.run([trial.text(name)], trial.codes(name)) for name in candidates}
    ranked = sorted(candidates, key=lambda name: -alone[name].explained)
    outcomes = {frozenset([name]): alone[name] for name in ranked}
    for first, second in combinations(ranked, 2):
        together = trial.run([trial.text(first), trial.overlap(first, second)], trial.codes(first))
        if together.beats(alone[ranked[0]]) or {first, second} == set(usual):
            outcomes[frozenset([first, second])] = together
    best = max(outcomes, key=lambda names: outcomes[names].explained)
    nothing = trial.run([trial.text(ranked[0]) * 0])
    if best <= set(usual) or not all(
        map(outcomes[best].beats, (outcomes[frozenset(usual)], nothing))
    ):
        return list(usual)
    return [name for name in candidates if name in best]


@dataclass(frozen=True)
class Grouping:
    shared: Outcome  # with the column's values on both sides of a split
    apart: Outcome

    @property
    def matters(self) -> bool:
        # Holding out large groups also shifts each fold's mean, which matters only to a model that
        # had learnt something.
        return self.shared.beats(self.apart) and self.shared.explained > 0

    @property
    def loss(self) -> float:
        return self.apart.errors.mean() - self.shared.errors.mean()


def grouping(trial: Trial, name: str, text: Sequence[str], side: Sequence[str]) -> Grouping:
    """What becomes of the score when rows with the same value of a column share a fold."""
    blocks = [*map(trial.text, text), *map(trial.side, side)]
    if len(text) == 2:
        blocks.append(trial.overlap(*text))
    copies = pd.MultiIndex.from_arrays([trial.codes(n) for n in text]).factorize()[0]
    return Grouping(trial.run(blocks, copies), trial.run(blocks, trial.codes(name)))


def giveaways(trial: Trial, names: Sequence[str]) -> Iterator[list[str]]:
    """Sets of columns that tell the target without the text, until the rest do not."""

    def outcome(some: Sequence[str]) -> Outcome:
        return trial.run([trial.side(name) for name in some])

    def tell(some: Sequence[str]) -> bool:
        return bool(some) and outcome(some).skill >= GIVEN_AWAY

    def without(some: Sequence[str], *gone: str) -> list[str]:
        return [name for name in some if name not in gone]

    left = list(names)
    while tell(left):
        alone = {name: outcome([name]) for name in left}
        needed = left
        for name in sorted(left, key=lambda name: alone[name].explained):
            if tell(without(needed, name)):
                needed = without(needed, name)
        # Two of three vote counts are enough, but the third is of a kind with them: it tells one
        # class by itself, or can stand in for another.
        found = [
            name
            for name in left
            if name in needed
            or alone[name].best_output >= GIVEN_AWAY
            or (
                alone[name].explained > 0.05
                and any(tell([*without(needed, other), name]) for other in needed)
            )
        ]
        yield found
        left = without(left, *found)
