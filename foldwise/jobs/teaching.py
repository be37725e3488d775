"""Pseudo-labels and distillation: a student's targets, from its teachers' predictions.

All of them come from the teachers' models of the student's own fold. Their mean is unweighted, as
weights fitted on out-of-fold predictions would carry that fold's labels into its targets.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.dataset import Dataset, Predictions
from foldwise.jobs.job import Job
from foldwise.jobs.parts import OWN


def add_pseudo_labels(job: Job, rows: Dataset, test: Dataset) -> Dataset:
    """The fold's training rows, then the test rows with the teachers' predictions as targets."""
    teachers = [job.parent_results[name] for name in job.run.teachers]

    def teacher_predictions(part: str) -> Predictions:
        return np.mean([teacher.seen_by(job.fold, part) for teacher in teachers], axis=0)

    y = rows.targets
    if weight := job.run.distil:
        y = (1 - weight) * y + weight * teacher_predictions(OWN)
    more = test.unlabelled().frame.assign(group=-1, fold=-1, excluded_fold=-1)
    frame = pd.concat([rows.unlabelled().frame, more], ignore_index=True)
    return replace(
        rows, frame=frame, y=np.concatenate([y, teacher_predictions("test")], dtype=np.float32)
    )
