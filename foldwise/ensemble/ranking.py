"""Ranking metrics, such as AUC and Pearson, compare rows with each other.

Calibration cannot raise them. It can lower them, where rows of different folds are calibrated
differently and then compared.
"""

from dataclasses import replace

import numpy as np

from foldwise.ensemble.blend import Blend
from foldwise.ensemble.calibration import Calibration
from foldwise.ensemble.mix import CELLS
from foldwise.metrics.definition import Floats, Metric
from foldwise.tasks.decisions import Values
from foldwise.tasks.logits import rounded
from foldwise.tasks.sample import Sample


def is_ranking(metric: Metric, sample: Sample) -> bool:
    """Whether scaling the answers and shifting each column leaves the score as it is.

    This is tried rather than declared, so that it holds for a user's metric too. The trial answers
    are averages of targets, which any metric accepts.
    """
    if metric.additive or sample.task.decision(metric.wants) is not Values:
        return False
    sample = sample.draw(np.arange(len(sample.truth)), CELLS)
    y, rng = sample.y.astype(float), np.random.default_rng(0)
    right, wrong, mean = rng.dirichlet([2, 1, 1], len(y)).T[:, :, None]
    answers = right * y + wrong * rng.permutation(y) + mean * y.mean(0)
    answers = answers.astype(np.float32).astype(float)  # ties stay ties in what follows
    before, after = (
        metric.measure(sample.truth, given, sample.task)
        for given in (answers, (answers + 3 * answers[0]) / 4)
    )
    return bool(np.isclose(before, after, rtol=1e-6, atol=0))


def aligned(blends: list[Blend], sample: Sample) -> list[Blend]:
    """The folds' blends, each moved to the mean and spread that they have on average.

    All are measured on the same rows, so this removes what differs between the blends and keeps
    what differs between the folds. The common mean and spread have no effect on a ranking.
    """
    if all(blend.mix == blends[0].mix for blend in blends):
        return blends
    predictions = sample.draw(np.arange(len(sample.truth)), CELLS).predictions
    outputs = (blend.mix(predictions) for blend in blends)
    means, spreads = zip(*((z.mean(0), np.sqrt(z.var(0).mean())) for z in outputs), strict=True)

    def moved(blend: Blend, mean: Floats, spread: float) -> Blend:
        factor, last = np.mean(spreads) / spread if spread > 1e-9 else 1.0, blend.mix.calibration
        bias = factor * (np.array(last.bias) - mean) + np.mean(means, axis=0)
        scale, *biases = rounded(np.append(factor * last.scale, bias))
        return replace(blend, mix=replace(blend.mix, calibration=Calibration(scale, tuple(biases))))

    return list(map(moved, blends, means, spreads))
