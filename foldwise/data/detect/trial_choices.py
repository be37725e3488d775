"""The three questions that `add` puts to the quick trial."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from foldwise.data.detect.trial import MARGIN, Outcome, Trial

GIVEN_AWAY = 0.85  # skill without the text
LARGE_FALL = 0.1  # in R²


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
    winner, default = outcomes[best], outcomes[frozenset(usual)]
    nothing = trial.run([trial.text(ranked[0]) * 0])
    if best <= set(usual) or not (winner.beats(default) and winner.beats(nothing)):
        return list(usual)
    # On so few rows a title may beat its article, which a better model would still rather read.
    if (
        not best > set(usual)
        and default.beats(nothing)
        and default.explained > winner.explained / 4
    ):
        return list(usual)
    return [name for name in candidates if name in best]


def new_values(
    trial: Trial, name: str, text: Sequence[str], side: Sequence[str]
) -> tuple[float, float] | None:
    """R² on known and on new values of a column, if it falls by more than noise."""
    blocks = [
        *map(trial.text, text),
        *(trial.side(n) if n == name else trial.slope(n) for n in side),
    ]
    if len(text) == 2:
        blocks.append(trial.overlap(*text))
    groups = trial.codes(name)
    known, new = trial.run(blocks), trial.run(blocks, groups)
    if known.explained - new.explained < MARGIN or known.explained <= 0:
        return None
    known, new = trial.repeated(blocks), trial.repeated(blocks, groups)
    # A small fall may come from a few odd groups, so its noise is that of groups and not of rows.
    large = known.explained - new.explained > LARGE_FALL
    if known.beats(new, None if large or groups.max() < 10 else groups):
        return known.explained, new.explained
    return None


def leaking_columns(trial: Trial, names: Sequence[str]) -> Iterator[list[str]]:
    """Sets of columns that tell the target without the text, until the rest do not."""

    def outcomes(some: Sequence[str]) -> Iterator[Outcome]:
        slopes = [trial.slope(name) for name in some if trial.quantities(name) is not None]
        return map(trial.run, filter(None, (slopes, [trial.side(name) for name in some])))

    def tell(some: Sequence[str]) -> bool:
        return any(found.skill >= GIVEN_AWAY for found in outcomes(some))

    def without(some: Sequence[str], *gone: str) -> list[str]:
        return [name for name in some if name not in gone]

    left = list(names)
    while tell(left):
        alone = {name: max(outcomes([name]), key=lambda found: found.best_output) for name in left}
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
