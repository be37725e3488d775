"""Finds runs with a fold that diverged."""

from collections.abc import Mapping

import numpy as np

from pipeline.rows import Rows, Scores
from pipeline.scoring.calibration import logits
from pipeline.scoring.sample import Sample

# Trees find no split in so few rows, so a constant output there is no sign of a fault.
FEW_ROWS = 200
FEWEST_TO_TELL = 5  # distinct texts in a fold


def with_nan(rows: Rows, sample: Sample, run: str, parts: Mapping[str, Scores]) -> str | None:
    """Where a run's scores are not numbers, if anywhere. `rows` are the validated ones."""
    broken = ~np.isfinite(sample.scores[run]).all(1)
    if broken.any():
        row = broken.argmax() if sample.words is None else sample.words.row[broken.argmax()]
        return f"NaN scores in fold {rows.frame['fold'].iloc[row]}"
    for part, scores in parts.items():
        if part != "train" and not np.isfinite(scores).all():
            return f"NaN scores for the {part} rows"
    return None


def constant(rows: Rows, sample: Sample, run: str) -> str | None:
    """The first fold in which a run gives all its different texts the same score, if any."""
    # A collapsed network's outputs still differ in their last digits.
    tolerance = 1e-3 * (sample.y.std(0) if rows.task.kind == "regression" else 1)
    for fold in np.unique(rows.frame["fold"]):
        index = rows.validated_in(fold)
        scores = np.asfortranarray(sample.scores[run][sample.units(index)])
        if not len(scores):
            continue
        low, high = logits(rows.task.kind, np.array([scores.min(0), scores.max(0)]))
        if (high - low <= tolerance).all():
            texts = rows.frame[rows.text_columns].iloc[index].drop_duplicates()
            if len(scores if rows.task.per_character else texts) >= FEWEST_TO_TELL:
                return f"the same score for everything in fold {fold}"
    return None
