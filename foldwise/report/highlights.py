"""Texts in pieces for the page to colour: spans against gold, and attention."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foldwise.report.evidence import Evidence
from foldwise.tasks.sample import at_most

Pieces = list[tuple[str, str]]  # text, and its CSS classes
MARKS = ("", "missed", "extra", "found")  # by gold + 2 * answered
PASSAGE = 1200  # characters


def _answered(e: Evidence, row: int, text: str) -> list[list[int]]:
    answer, words = e.answers[row], e.sample.text
    if not isinstance(answer, str):
        return answer.tolist()
    own = range(words.first[row], words.first[row + 1])
    places = [word for word in own if text.startswith(answer, words.start[word])]
    start = int(words.start[max(places, key=lambda word: e.p[word, 0])]) if places else 0
    return [[start, start + len(answer)]]


def marked(e: Evidence, row: int, start: int, end: int, focus: slice = slice(0)) -> Pieces:
    """A part of a row's text, cut where gold, answer or `focus` begin and end."""
    text = e.sample.text.texts[row]
    marks = (e.rows.targets[e.rows.starts[row] : e.rows.starts[row + 1], 0] > 0.5).astype(int)
    for first, last in _answered(e, row, text):
        marks[first:last] += 2
    marks[focus] += 4
    start, end = max(start, 0), min(end, len(text))
    if start:  # leave out a word that would be cut
        start = text.find(" ", start, start + 20) + 1 or start
    if end < len(text):
        end = max(text.rfind(" ", end - 20, end), 0) or end
    cuts = [start, *(np.flatnonzero(np.diff(marks[start:end])) + start + 1), end]
    pieces = [
        (text[a:b], MARKS[marks[a] % 4] + " focus" * int(marks[a] // 4))
        for a, b in pairwise(cuts)
        if a < b
    ]
    return [("… " * (start > 0), ""), *pieces, (" …" * (end < len(text)), "")]


@dataclass(frozen=True)
class Passage:
    id: str
    score: float
    pieces: Pieces


def passages(e: Evidence) -> list[Passage]:
    """Labelled texts from the best predicted to the worst."""
    if not e.task.per_character:
        return []
    labelled = np.flatnonzero([len(answer) for answer in e.sample.truth])
    rows = labelled[at_most(len(labelled), 200)]
    if not len(rows):
        return []
    scores = np.array([e.score_on(row) for row in rows[:, None]])
    count = 3 if np.median(e.rows.sizes[rows]) > PASSAGE / 3 else 8
    ranks = np.unique((np.linspace(0.1, 0.9, count) * len(rows)).astype(int))
    found = []
    for at in np.argsort(-e.metric.sign * scores, kind="stable")[ranks]:
        row = int(rows[at])
        gold = e.rows.targets[e.rows.units(rows[[at]]), 0]
        start = min(int(gold.argmax()) - PASSAGE // 6, len(gold) - PASSAGE)
        pieces = marked(e, row, start, max(start, 0) + PASSAGE)
        found.append(Passage(e.rows.frame["id"].iloc[row], scores[at], pieces))
    return found


def attention(e: Evidence) -> dict[str, list[tuple[str, list[tuple[str, float]]]]]:
    """By run, examples: a text, and the tokens read for it with weights scaled to at most 1."""
    found = {}
    for run in [run for run in e.ranked if e.noted(run, "attention")][:4]:
        examples = []
        for example in e.noted(run, "attention")[0][:4]:
            weights = np.nan_to_num(np.array(example["weights"][:300], float))
            weights /= weights.max(initial=1e-12)
            examples.append((example["text"], list(zip(example["tokens"], weights, strict=False))))
        found[run] = examples
    return found
