"""Workspaces as earlier releases made them, with a user's code, trained by those releases."""

import io
import os
import shutil
import subprocess
import sys
import tarfile

from tests.tiny import ROOT, SAMPLES

RELEASES = ("a64a0fb", "731f00b")

AVERAGE = """\
from dataclasses import dataclass

import numpy as np

from pipeline.files import read_arrays, write_arrays
from pipeline.models.base import Model
from pipeline.settings import key


@dataclass(frozen=True, kw_only=True)
class Settings:
    shrink: float = key(0.0, "How far scores move towards one half.", ge=0, le=1)


class AverageModel(Model[Settings]):
    def fit(self, rows, scratch):
        self.mean = rows.targets.mean(axis=0)

    def save(self, folder):
        write_arrays(folder / "mean.safetensors", {"mean": self.mean})

    def load(self, folder):
        self.mean = read_arrays(folder / "mean.safetensors")["mean"]

    def score(self, rows):
        score = self.mean + self.settings.shrink * (0.5 - self.mean)
        return np.tile(score, (rows.starts[-1], 1))
"""
ENTRY = '    "average": Entry("average:AverageModel", "models.average:Settings"),\n'
HELPER = "def count(texts, pattern):\n    return texts.str.count(pattern)\n"
FEATURE = """
from features.helper import count


def vowels(rows):
    return count(rows["text"], "[aeiou]")
"""
METRIC = """

@metric(tasks=["binary"], wants="label")
def agreement(truth, answers):
    return float((truth == answers).mean())
"""

TINY = "model: transformer, encoder: encoder, epochs: 1, max_length: 32"
PARAMS = f"""\
# My competitions.
competitions:
  questions:
    source: data/toy-questions
    submission: submissions/questions.csv
    metric: agreement  # my own
    data:
      layout: table
      task: binary
      train: train.csv
      test: test.csv
      sample: sample_submission.csv
      id: qid
      text: [question_text]
      target: [target]
      header: [qid, prediction]
      answers: [prediction]
      submit: label
      labels: ["0", "1"]
    validation:
      folds: 2
    blend:
      weights: {{tiny: 0.2, cleaned: 0.3, stacker: 0.4, average: 0.1}}
  stance:
    source: data/toy-stance
    submission: submissions/stance.csv
    metric: fnc
    data:
      layout: fnc-1
      task: multiclass
      train: train_stances.csv
      test: competition_test_stances.csv
      text: [Headline, articleBody]
      labels: [agree, disagree, discuss, unrelated]
    validation: {{folds: 2}}
    blend: {{}}
  spans:
    source: data/toy-spans
    submission: submissions/spans.tsv
    metric: span-f1
    data:
      layout: propaganda
      task: spans
      train: train-articles
      test: test-articles
      dev: dev-articles
    validation: {{folds: 2}}
    blend: {{}}

runs:
  tiny: {{competition: questions, level: 1, below: 0, {TINY}}}
  cleaned:
    competition: questions
    model: linear
    level: 1
    below: 0
    # These helped most.
    clean: [contractions, digits]
  average:
    competition: questions
    model: average
    shrink: 0.1
    level: 1
    below: 0

  # The second level.
  stacker:
    competition: questions
    model: gbm
    level: 2
    below: 1
    inputs: [cleaned, tiny]
    trees: 10
  stance-gbm: {{competition: stance, model: gbm, level: 1, below: 0, trees: 10}}
  stance-linear:
    competition: stance
    model: linear
    level: 2
    below: 1
    gate: [stance-gbm]
    gate_label: unrelated
  spans-linear: {{competition: spans, model: linear, level: 1, below: 0, steps: 10}}
  spans-gbm: {{competition: spans, model: gbm,
    level: 2, below: 1, inputs: [spans-linear], trees: 9}}
"""
NEW_ROWS = {
    "questions": "data/toy-questions/test.csv",
    "stance": "data/toy-stance/competition_test_stances_unlabeled.csv",
    "spans": "data/toy-spans/test-articles",
}

# Every stage in one process, and neural jobs outside their notebook, which saves a kernel's start.
_TRAIN = """
import importlib, sys
from pipeline import cli, params
from pipeline.jobs.execute import execute
from pipeline.jobs.plan import plan

loaded = params.load()
def stage(stage, name):
    importlib.import_module(f"pipeline.stages.{stage}").run(loaded, name)
for name, rows in zip(sys.argv[1::2], sys.argv[2::2]):
    stage("prepare", name), stage("features", name)
    for run, settings in loaded.runs.items():
        if settings.competition == name:
            for job in plan(loaded, run):
                execute(job)
            stage("train", run)
    stage("blend", name), stage("submit", name)
    assert cli.main(["predict", name, rows, "--output", f"{name}.before"]) == 0
"""


def old_release(commit, folder):
    """Unpack a commit's files, or return None where git's history lacks it."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    if archive.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    return folder


def run_old(code_folder, workspace, script, *arguments):
    environment = os.environ | {"PYTHONPATH": str(code_folder)}
    command = [sys.executable, "-c", script, *arguments]
    subprocess.run(command, cwd=workspace, env=environment, check=True)


def append(path, text):
    path.write_text(path.read_text() + text)


def old_workspace(release, folder, encoder):
    """An untrained workspace, with the code that the release's manual teaches its user to add."""
    run_old(release, release, "import foldwise; foldwise.main()", "init", str(folder))
    shutil.copytree(SAMPLES, folder / "data")
    shutil.copytree(encoder, folder / "encoder")
    (folder / "params.yaml").write_text(PARAMS)
    (folder / "pipeline/models/average.py").write_text(AVERAGE)
    (folder / "features/helper.py").write_text(HELPER)
    append(folder / "features/custom.py", FEATURE)
    append(folder / "pipeline/scoring/custom.py", METRIC)
    registry = folder / "pipeline/models/__init__.py"
    registry.write_text(registry.read_text().replace("MODELS = {\n", "MODELS = {\n" + ENTRY))
    return folder


def train(folder):
    """Train every competition, and leave what `predict` gives for each in NAME.before."""
    run_old(folder, folder, _TRAIN, *(word for pair in NEW_ROWS.items() for word in pair))
