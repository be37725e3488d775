"""Pseudo-labels and distillation: what a fold's teachers, blended, say of the rows a student gets.

Every score comes from the teachers' models of the student's own fold, and the blend's weights from
the other folds. So the labels that validate the student reach none of its targets.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.errors import UserError
from pipeline.jobs.job import Job
from pipeline.results import OWN, RunResult
from pipeline.rows import Prepared, Rows, Scores
from pipeline.scoring.calibration import probabilities
from pipeline.scoring.mix import Mixer
from pipeline.scoring.sample import Sample
from pipeline.settings.blend import Blending


def taught(job: Job, prepared: Prepared, rows: Rows) -> Rows:
    """The fold's training rows, followed by the test rows with the teachers' scores as targets."""
    teachers = {name: job.parent_results[name] for name in job.run.teachers}
    blend = _blend(job, teachers, rows)

    def said(part: str) -> Scores:
        return blend({name: result.seen_by(job.fold, part) for name, result in teachers.items()})

    y = rows.targets
    if share := job.run.distil:
        y = (1 - share) * y + share * said(OWN)
    own, test = rows.unlabelled().frame, prepared.rows("test").unlabelled().frame
    frame = pd.concat([own, test.assign(group=-1, fold=-1, barred=-1)], ignore_index=True)
    return replace(rows, frame=frame, y=np.concatenate([y, said("test")], dtype=np.float32))


def _blend(
    job: Job, teachers: dict[str, RunResult], rows: Rows
) -> Callable[[dict[str, Scores]], Scores]:
    if len(teachers) == 1:
        return lambda scores: scores[job.run.teachers[0]]
    everything = Prepared(job.paths.prepared).rows("train")
    index = np.setdiff1d(everything.trained_in(job.fold), everything.validated_in(-1))
    scores = {name: t.scores["train"][everything.units(index)] for name, t in teachers.items()}
    for name, values in scores.items():
        if np.isnan(values).any():
            raise UserError(job.lacks_folds_of(name))
    mix = Mixer(Sample.of(everything.take(index), scores), Blending()).fit(list(scores))
    return lambda scores: probabilities(rows.task.kind, mix(scores)).astype(np.float32)
