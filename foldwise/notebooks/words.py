"""What the recurrent models' notebooks show besides `foldwise.notebooks.training`."""

from html import escape

import numpy as np
import pandas as pd

from foldwise.core.files import read_arrays, read_json
from foldwise.data.prepared import Prepared
from foldwise.jobs.cleaning import cleaned, cleaner_folder
from foldwise.jobs.job import Job
from foldwise.nn.word_examples import WordExamples
from foldwise.notebooks.training import finished, validated


def coverage(jobs: list[Job]) -> pd.DataFrame | None:
    """The fractions of distinct words and of all tokens that have a vector, in the first fold."""
    if not jobs or not jobs[0].run.settings.vectors:
        return None
    run, rows = jobs[0].run, Prepared(jobs[0].paths.prepared).rows("train")
    stages = {"as typed": rows.take(rows.trained_in(jobs[0].fold))}
    if cleaner := cleaner_folder(jobs[0].name, run):
        stages["cleaned"] = cleaned(stages["as typed"], cleaner)
    covered = {k: WordExamples(v, run.settings, "apart").coverage() for k, v in stages.items()}
    return pd.DataFrame(covered).T


def attention(jobs: list[Job]) -> object:
    """A few training texts, each word shaded by its weight."""
    from IPython.display import HTML

    paragraphs, jobs = [], finished(jobs)
    for shown in read_json(jobs[0].about_file)["notes"].get("attention", []) if jobs else []:
        top = max(shown["weights"])
        words = (
            f'<span style="background:rgba(255,160,0,{weight / top:.2f})">{escape(token)}</span>'
            for token, weight in zip(shown["tokens"], shown["weights"], strict=True)
        )
        # Dollar signs in their own elements, or Jupyter would typeset what lies between two.
        title = escape(shown["text"]).replace("$", "<span>$</span>")
        paragraphs.append(f"<p><b>{title}</b><br>{' '.join(words)}</p>")
    return HTML("".join(paragraphs))


def confusion(jobs: list[Job]) -> pd.DataFrame | None:
    """The first job's validation rows by true and most probable class, before thresholds."""
    if not (jobs := validated(jobs)):
        return None
    rows = Prepared(jobs[0].paths.prepared).rows("train")
    if not rows.task.has_classes:
        return None
    labels = np.array(rows.task.labels)
    predicted = rows.task.untuned_answers(read_arrays(jobs[0].predictions_file)["train"])
    true = rows.classes[rows.validated_in(jobs[0].fold)]
    return pd.crosstab(labels[true], labels[predicted], rownames=["true"], colnames=["predicted"])
