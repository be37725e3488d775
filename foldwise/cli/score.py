"""`foldwise score`: a submission against the right answers."""

import json
from argparse import Namespace

import numpy as np

from foldwise import params
from foldwise.core.dataset import Answers
from foldwise.core.task import Task
from foldwise.data.formats.labels import one_hot
from foldwise.data.layouts import layout_of
from foldwise.metrics.builtin import companions
from foldwise.metrics.definition import as_array, truth_of


def run(args: Namespace) -> None:
    layout = layout_of(params.load().competition(args.name))
    metric, gold = layout.metric, layout.read_gold(args.gold)
    answers = _as_wanted(layout.read_answers(args.submission, gold), gold.task, metric.wants)
    score = metric.score(gold, answers)
    beside = companions(truth_of(gold), as_array(answers), gold.task)
    if args.json:
        print(json.dumps({"metric": metric.name, "score": score, **beside}))
    else:
        print("\n".join(f"{n}: {value:.6f}" for n, value in {metric.name: score, **beside}.items()))


def _as_wanted(answers: Answers, task: Task, wants: str) -> Answers:
    """A format may hold probabilities where the metric counts labels, or the other way round."""
    if task.kind == "multilabel" and wants == "label":
        return (np.asarray(answers) >= 0.5).astype(np.int64)
    if task.kind not in ("binary", "multiclass"):
        return answers
    found = np.asarray(answers)
    if wants == "score":
        return one_hot(found, task) if found.ndim == 1 else found
    if found.ndim == 1:
        return found
    return (found[:, 0] >= 0.5).astype(np.int64) if task.kind == "binary" else found.argmax(axis=1)
