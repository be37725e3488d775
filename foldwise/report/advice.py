"""What is alarming, and what to try next. The page sets words between backticks as code."""

from collections.abc import Iterator

import numpy as np

from foldwise.ensemble.blend import saved_answers
from foldwise.metrics.definition import Floats, as_array
from foldwise.models import model_named
from foldwise.report.checks import Checks
from foldwise.report.curves import ClassFigures
from foldwise.report.evidence import Evidence
from foldwise.report.runs import RunFigures
from foldwise.report.slices import Slice

ENOUGH = 200  # rows, for a difference between two sets to mean something
SHIFTED = 0.7  # adversarial AUC


def _short(text: str) -> str:
    return f"“{text[:40]}{'…' * (len(text) > 40)}”".replace("`", "'")


def alarms(e: Evidence, checks: Checks) -> Iterator[str]:
    yield from e.summary["warnings"]
    cv, validation, sign = e.summary["cv"], e.competition.validation, e.metric.sign
    if validation.subsample:
        yield f"Only {len(e.train):,} rows trained: delete `validation.subsample` to submit."
    if min(sign * end for end in e.summary["interval"]) <= sign * e.constant_score:
        yield (
            f"The blend is not clearly better than the best constant answer "
            f"({e.constant_score:.4f}). Check `data.text` and `data.target`."
        )
    if not e.metric.own and sign > 0 and cv > 0.995 and len(e.rows) >= ENOUGH:
        yield "The score is nearly perfect. Look for a leak in the text or in a side column."
    if e.task.is_classification:
        rare = np.flatnonzero(e.train.hard_targets.sum(0) < len(e.prepared.folds))
        if len(rare):
            names = ", ".join(_short(e.columns[c]) for c in rare[:5]) + ", …" * (len(rare) > 5)
            yield (
                f"Fewer training rows than folds have the label {names}. It is learnt from very "
                "few rows and some folds cannot validate it, so its score is uncertain."
            )
    if checks.dummy:
        return
    for name, why in checks.sides.items():
        if why:
            yield (
                f"The side column {_short(name)} differs in the test rows, so CV may be "
                f"optimistic: {why.replace('`', chr(39))}. Take it out of `data.side`."
            )
    if checks.overlap > 0.05 * len(e.test):
        yield (
            f"{checks.overlap / len(e.test):.0%} of the test rows are also training rows. Folds "
            "keep repeats together, so the leaderboard may score better than this estimate."
        )
    if len(e.test) >= ENOUGH:
        yield from _test_alarms(e, checks)


def _test_alarms(e: Evidence, checks: Checks) -> Iterator[str]:
    if (checks.adversarial or 0) > SHIFTED:
        grouped = e.train.frame["group"].nunique() < e.train.text.nunique() / 2
        if not grouped:
            yield (
                f"Test texts can be told from training texts (AUC {checks.adversarial:.2f}), so CV "
                "may be optimistic. If they differ by topic or source, set `validation.group`."
            )
    if e.task.per_character or len(e.rows) < ENOUGH:
        return
    answers = as_array(saved_answers(e.paths.blend, "test"))
    if (answers == answers[0]).all():
        yield "Every test row has the same answer."
    elif answers.ndim == 1:
        classes = len(e.task.labels)
        test, train = (np.bincount(a, minlength=classes) / len(a) for a in (answers, e.answers))
        error = np.sqrt(np.maximum(test, train) * (1 / len(answers) + 1 / len(e.answers)))
        apart = np.abs(test - train) - np.maximum(4 * error, 0.01 + np.maximum(test, train) / 2)
        if apart[c := apart.argmax()] > 0:
            yield (
                f"{_short(e.task.labels[c])} is the answer for {test[c]:.1%} of the test rows, "
                f"against {train[c]:.1%} in validation."
            )


def next_steps(
    e: Evidence,
    runs: list[RunFigures],
    correlations: tuple[list[str], Floats] | None,
    classes: list[ClassFigures],
    slices: dict[str, list[Slice]],
    doubtful: int,
) -> Iterator[str]:
    if not any(model_named(run.model).notebook for run in e.runs.values()):
        yield "Add a fine-tuned encoder: a run with `model: transformer`, as in the `small` preset."
    for run in [run for run in runs if run.weight][:3]:
        if (run.truncated or 0) > 0.2:
            yield f"`{run.name}` truncates {run.truncated:.0%} of the texts: raise `max_length`."
        if run.coverage is not None and run.coverage < 0.9:
            yield f"`{run.name}` has vectors for {run.coverage:.0%} of words: add `clean` steps."
    if len(classes) > 1 and e.metric.wants == "label" and classes[0].f1 < 0.7 * classes[-1].f1:
        worst = classes[0]
        yield (
            f"The weakest class is {_short(worst.name)}, with F1 {worst.f1:.2f} on {worst.rows:,} "
            "rows. Read its mistakes, and look for more such rows to put under `data.extra`."
        )
    weak = [(title, s) for title, each in slices.items() for s in each if s.weak]
    if weak:
        title, part = max(weak, key=lambda pair: pair[1].shortfall * pair[1].rows)
        yield (
            f"Look into the slice {_short(title)} = {_short(part.name)}: it scores "
            f"{part.score:.3f} on {part.rows:,} rows."
        )
    if correlations and correlations[1][0, 1] > 0.9:
        (a, b, *_), alike = correlations[0], correlations[1][0, 1]
        yield (
            f"`{a}` and `{b}` have highly correlated errors ({alike:.2f}). Another kind of model "
            "may add more than tuning these."
        )
    needed = {parent for run in e.runs.values() for parent in run.parents}
    if idle := [run.name for run in runs if not run.weight and run.name not in needed]:
        yield f"The blend does not use {', '.join(f'`{name}`' for name in idle[:8])}."
    if doubtful >= 10 and not e.task.per_character:
        yield f"Every blended run contradicts {doubtful:,} labels: skim `wrong-labels.csv`."
