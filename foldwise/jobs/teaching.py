"""Pseudo-labels and distillation: what a fold's teachers say of the rows that a student gets.

Every score comes from the teachers' models of the student's own fold. They are plainly averaged:
weights fitted on out-of-fold scores would carry that fold's labels into its targets.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.dataset import Dataset, Predictions
from foldwise.jobs.job import Job
from foldwise.jobs.results import OWN


def taught(job: Job, rows: Dataset, test: Dataset) -> Dataset:
    """The fold's training rows, followed by the test rows with the teachers' scores as targets."""
    teachers = [job.parent_results[name] for name in job.run.teachers]

    def said(part: str) -> Predictions:
        return np.mean([teacher.seen_by(job.fold, part) for teacher in teachers], axis=0)

    y = rows.targets
    if share := job.run.distil:
        y = (1 - share) * y + share * said(OWN)
    more = test.unlabelled().frame.assign(group=-1, fold=-1, excluded_fold=-1)
    frame = pd.concat([rows.unlabelled().frame, more], ignore_index=True)
    return replace(rows, frame=frame, y=np.concatenate([y, said("test")], dtype=np.float32))
