"""The charts and tables on how the blend answers, as the task calls for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.links import SIGMOID
from foldwise.metrics import spans
from foldwise.metrics.builtin import METRICS, column_auc
from foldwise.metrics.definition import Array, as_array
from foldwise.report.charts import Chart, Line
from foldwise.report.evidence import Evidence
from foldwise.tasks.decisions import Labels
from foldwise.tasks.decoding import SpanDecoder
from foldwise.tasks.logits import from_logits
from foldwise.tasks.search import grid_over

LINES = 8  # in one chart
CLASSES = 12  # in the confusion matrix and the table of classes


def charts(evidence: Evidence) -> dict[str, Chart]:
    """By the name of their DVC plot."""
    if evidence.task.continuous:
        found = {"target-by-prediction": _scatter(evidence)}
    else:
        found = _rankings(evidence) | _thresholds(evidence)
    found["observed-by-predicted"] = _calibration(evidence)
    return {name: chart for name, chart in found.items() if any(len(s.x) for s in chart.lines)}


def _series(e: Evidence, runs: bool = False) -> Iterator[tuple[str, Array, Array]]:
    """Names, targets and predictions of each output; for one output, of the blend and runs."""
    y, p = e.sample.y[e.some], e.p[e.some]
    if e.task.width > 1:
        yield from ((e.columns[c], y[:, c], p[:, c]) for c in sorted(e.commonest[:LINES]))
        return
    yield "blend", y[:, 0], p[:, 0]
    if runs and len(e.ranked) > 1:
        yield from ((run, y[:, 0], e.by_run[run][e.some, 0]) for run in e.ranked[:4])


def _rankings(e: Evidence) -> dict[str, Chart]:
    roc, precision_recall = [], []
    for name, y, p in _series(e, runs=True):
        if not 0 < (positive := y > 0.5).sum() < len(y):
            continue
        order = np.argsort(-p)
        ends = np.flatnonzero(np.append(np.diff(p[order]) != 0, True))  # ties fall together
        hits = np.cumsum(positive[order])[ends]
        recall, precision = hits / hits[-1], hits / (ends + 1)
        false = (ends + 1 - hits) / (len(y) - hits[-1])
        # Points evenly spaced along the curve keep its corner, however rare the class.
        at = np.unique(np.searchsorted(recall + false, np.linspace(0, 2, 199)))
        area, mean = column_auc(positive, p), precision @ np.diff(recall, prepend=0)
        roc.append(Line(name, np.append(0, false[at]), np.append(0, recall[at]), area))
        precision_recall.append(Line(name, recall[at], precision[at], mean))
    unit = "Over words. " if e.task.per_character else ""
    return {
        "recall-by-false-positive-rate": Chart(
            "ROC", "false positive rate", "recall", roc, f"{unit}Figures are areas.", diagonal=True
        ),
        "precision-by-recall": Chart(
            "Precision and recall",
            "recall",
            "precision",
            precision_recall,
            f"{unit}Figures are average precisions.",
        ),
    }


def _thresholds(e: Evidence) -> dict[str, Chart]:
    decision, sample = e.blend.decision, e.sample.take(e.some_rows)
    z, name = np.asfortranarray(e.z[e.sample.units(e.some_rows)]), e.metric.name

    def score(answers: Array) -> float:
        return e.metric.measure(sample.truth, as_array(answers), e.task)

    if isinstance(decision, Labels) and e.task.width > 1:
        grid, lines = np.linspace(-3, 3, 13), []
        for column in sorted(e.commonest[:LINES]):
            moves = np.outer(grid, np.arange(e.task.width) == column) + decision.offsets
            scores = [score(Labels(offsets)(z, sample)) for offsets in moves.tolist()]
            lines.append(Line.of(e.columns[column], grid, scores))
        note = "Each class made more or less likely than in the submission, which is at 0."
        chart = Chart("Score against offset", "change in logit", name, lines, note, mark=0)
        return {"score-by-offset": chart}
    grid = grid_over(z)
    if isinstance(decision, Labels):
        chosen = -decision.offsets[0]
        answers = [Labels([-threshold])(z, sample) for threshold in grid]
        counts = np.array([METRICS["f1"].tally(sample.truth, a, e.task)[:, 0] for a in answers])
        with np.errstate(invalid="ignore"):
            precision, recall = counts[:, 0] / counts[:, 2], counts[:, 0] / counts[:, 1]
        scores = [score(each) for each in answers]
    elif isinstance(decision, SpanDecoder):
        chosen, gold = decision.threshold, spans.flattened(sample.truth)
        found = [replace(decision, threshold=t).flattened(z, sample.text) for t in grid]
        three = [spans.precision_recall_f1(spans.overlaps(gold, line)) for line in found]
        precision, recall, f1 = np.array(three).T
        precision[[not len(line) for line in found]] = np.nan
        each = (as_array(spans.by_row(line, len(sample.truth))) for line in found)
        scores = [score(answers) for answers in each] if e.metric.own else list(f1)
    else:
        return {}
    x, mark = from_logits(SIGMOID, grid), float(from_logits(SIGMOID, np.array(chosen)))
    named = {name: scores, "precision": precision, "recall": recall}
    lines = [Line.of(label, x, np.array(values)) for label, values in named.items()]
    note = f"The submission's threshold is {mark:.2f}."
    chart = Chart("Score against threshold", "probability", "score", lines, note, mark=mark)
    return {"score-by-threshold": chart}


def _calibration(e: Evidence) -> Chart:
    lines = []
    for name, y, p in _series(e):
        if len(p):
            # Bins of equal width, each widened until it holds enough rows.
            ranks = np.searchsorted(np.sort(p), np.linspace(p.min(), p.max(), 11)[1:-1])
            cuts = [0]
            for rank in ranks.tolist():
                if min(rank - cuts[-1], len(p) - rank) >= min(30, len(p) // 4 + 1):
                    cuts.append(rank)
            bins = np.split(np.argsort(p), cuts[1:])
            lines.append(Line.of(name, [p[b].mean() for b in bins], [y[b].mean() for b in bins]))
    note = "Well-calibrated predictions lie on the diagonal."
    return Chart("Calibration", "predicted", "observed", lines, note, diagonal=True)


def _scatter(e: Evidence) -> Chart:
    lines = [Line.of(name, p, y, 1500 // min(e.task.width, LINES)) for name, y, p in _series(e)]
    return Chart("Target against prediction", "predicted", "target", lines, "", True, scatter=True)


@dataclass(frozen=True)
class ClassFigures:
    name: str
    rows: int
    precision: float
    recall: float
    f1: float
    auc: float | None


def _decided(e: Evidence) -> Array:
    """The blend's labels; where the metric reads probabilities, the most likely ones."""
    return e.answers if e.metric.wants == "label" else Labels([0.0])(e.z, e.sample)


def classes(e: Evidence) -> list[ClassFigures]:
    """The classes or labels that occur, the lowest F1 first."""
    if not e.task.is_classification or e.task.has_positive_class:
        return []
    hits, gold, predicted = METRICS["f1"].tally(e.sample.truth, _decided(e), e.task)
    f1 = 2 * hits / np.maximum(gold + predicted, 1)
    figures = []
    for c in [c for c in np.argsort(f1, kind="stable") if gold[c]][:CLASSES]:
        positive = e.sample.y[e.some, c] > 0.5
        auc = column_auc(positive, e.p[e.some, c]) if 0 < positive.mean() < 1 else None
        rates = hits[c] / max(predicted[c], 1), hits[c] / gold[c], f1[c]
        figures.append(ClassFigures(e.columns[c], int(gold[c]), *rates, auc))
    return figures


def confusion(e: Evidence) -> tuple[list[str], Array] | None:
    """Names, and counts by label and answer. Rare classes are counted together."""
    if not e.task.has_classes:
        return None
    names, place = list(e.task.labels), np.arange(len(e.task.labels))
    if len(names) > CLASSES:
        shown = e.commonest[: CLASSES - 1]
        place[:], place[shown] = len(shown), np.arange(len(shown))
        names = [*(names[c] for c in shown), "(others)"]
    cells = place[e.sample.truth] * len(names) + place[_decided(e)]
    return names, np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1)
