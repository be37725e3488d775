"""`blend@N`: combine the runs' out-of-fold predictions, and turn them into answers."""

from foldwise.params import Params
from foldwise.stages import blend


def run(params: Params, name: str) -> None:
    # A run with a fold that diverged is left out, with a warning.
    oof = blend.out_of_fold(params, name)
    # Weights, calibration, and the decision: thresholds or span rules tuned to the metric.
    # Averaging and calibration are each kept only if they beat the plain predictions.
    fitted = blend.fit(oof)
    # The nested estimate repeats that fit without each fold, and scores the fold left out.
    estimate, summary = blend.validate(oof, fitted)
    blend.save(oof, fitted, estimate, summary)
