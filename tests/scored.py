"""Made-up competitions with finished runs, for tests of the blend and the report."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.config.blend import Blending
from foldwise.config.competition import Competition, Data
from foldwise.config.run import Run
from foldwise.core.dataset import Dataset
from foldwise.core.files import write_arrays, write_json
from foldwise.core.paths import Paths
from foldwise.core.template import own_or_template
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import saved_summary
from foldwise.jobs.results import RunResult
from foldwise.metrics.definition import as_array
from foldwise.params import Params
from foldwise.stages import run_stage
from foldwise.tasks import task_named
from foldwise.tasks.logits import from_logits

PATHS = Paths("toy")
LABELS = {
    "binary": ("no", "yes"),
    "multiclass": ("agree", "disagree", "discuss", "unrelated"),
    "multilabel": ("a", "b", "c"),
    "regression": ("grade",),
}
WORDS = np.array([f"w{number}{'x' * (number % 5)}" for number in range(500)])


def make_rows(kind, metric, count, seed=0):
    rng = np.random.default_rng(seed)
    task = task_named(kind)(metric, LABELS.get(kind, ()))
    words = [rng.choice(WORDS, rng.integers(4, 14)).tolist() for _ in range(count)]
    texts = [" ".join(row) for row in words]
    frame = pd.DataFrame({"id": [f"r{i}" for i in range(count)], task.text_columns[0]: texts})
    frame["side:source"] = rng.choice(["web", "app"], count)
    frame = frame.assign(group=np.arange(count), fold=np.arange(count) % 3, excluded_fold=-1)
    if kind == "multiclass":
        y = np.eye(4)[rng.choice(4, count, p=[0.1, 0.05, 0.2, 0.65])]
    elif kind == "regression":
        y = rng.integers(1, 6, (count, 1))
    elif not task.per_character:
        y = rng.random((count, task.width)) < 0.2
    else:
        marks, answers = [], []
        for row, text in zip(words, texts, strict=True):
            first = rng.integers(len(row) - 1)
            start = sum(len(word) + 1 for word in row[:first])
            end = start + len(" ".join(row[first : first + rng.integers(1, 5)]))
            marks += [start <= place < end for place in range(len(text))]
            answers.append(np.array([start, end]) if kind == "spans" else text[start:end])
        frame["answer"], y = as_array(answers), np.array(marks)[:, None]
    return Dataset(task, frame, y.astype(np.float32))


def make_predictions(rows, skill, seed, scale=1.0, bias=0.0):
    """A run that sees the labels through noise, and is off by a scale and a bias."""
    noise = np.random.default_rng(seed).normal(size=rows.y.shape)
    z = scale * (skill * (rows.y - 0.5) + noise) + bias
    return from_logits(rows.task.link, z).astype(np.float32)


def data_of(task):
    """A format with room for all of the task's answers."""
    data = Data(task=task.kind, id="id", text=("text",), target=("target",))
    if task.per_character:
        return replace(data, offsets="pairs" if task.kind == "spans" else None)
    if task.kind == "binary":
        return replace(data, labels=task.labels)
    return replace(data, target=task.labels, labels=task.labels * (task.kind == "multiclass"))


def lay_out(
    train, scores, test=None, test_scores=None, scored=(0, 1, 2), notes=None, data=None, **settings
):
    """Write what the stages before the blend leave, in the current folder, and return params."""
    if test is None:
        test, test_scores = train.unlabelled(), scores
    test = replace(test, frame=test.frame.drop(columns=["group", "fold", "excluded_fold"]))
    PATHS.prepared.mkdir(parents=True, exist_ok=True)
    Prepared(PATHS.prepared).save({"train": train, "test": test}, [0, 1, 2], list(scored))
    runs = {name: Run(competition="toy", model="linear") for name in scores}
    for name, run in runs.items():
        folder = RunResult.of(name, run).folder
        parts = {"train": scores[name], "test": test_scores[name]}
        write_arrays(folder / "scores.safetensors", parts)
        jobs = [{"fold": k, "seed": 0, "seconds": 1.5, "notes": notes or {}} for k in scored]
        write_json(folder / "run.json", {"jobs": jobs})
    competition = Competition(
        source="data/toy",
        submission="submissions/toy.csv",
        metric=train.task.metric,
        data=replace(data_of(train.task), **(data or {})),
        blend=Blending(**settings),
    )
    return Params({"toy": competition}, runs)


def blended(*args, **settings):
    run_stage("blend", lay_out(*args, **settings), "toy")
    return saved_summary(PATHS.blend)


def write_metric(name, kind, wants, expression, higher_is_better=True):
    """Add a metric to the workspace's own, as a user would."""
    file = Path("pipeline/scoring/custom.py")
    source = own_or_template(file.as_posix()).read_text()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        f"{source}\nfrom scipy import stats\nfrom sklearn import metrics\n\n"
        f"@metric(tasks=[{kind!r}], wants={wants!r}, higher_is_better={higher_is_better})\n"
        f"def {name}(truth, answers):\n    return {expression}\n"
    )
