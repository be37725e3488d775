"""Driving a workspace: through real commands, or faster, inside the test's own process."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml import YAML

from foldwise import params, presets
from foldwise.cli import commands as cli
from foldwise.jobs import plan, workers
from foldwise.jobs.results import RunResult

ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


def shell(folder, *words, environment=ENVIRONMENT, fails=False):
    """Run a command as a user would, and return all that it printed."""
    done = subprocess.run(
        list(map(str, words)),
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def foldwise(*words):
    assert cli.main(list(map(str, words))) == 0


@contextmanager
def editing_params(folder=Path()):
    yaml = YAML()
    document = yaml.load(folder / "params.yaml")
    yield document
    yaml.dump(document, folder / "params.yaml")


def add(source, name, *flags, runs=None):
    """Add a competition to the working folder with `quick`'s runs, or with the given ones."""
    if not params.FILE.exists():
        params.FILE.write_text("competitions: {}\nruns: {}\n")
    foldwise("add", source, "--name", name, "--preset", "quick", "--folds", 2, *flags)
    if runs:
        with editing_params() as document:
            document["runs"] = presets.complete(name, runs)


def tiny_run(encoder, **keys):
    return {"model": "transformer", "encoder": encoder, "learning_rate": 3e-3, "epochs": 1, **keys}


def repro(name, stages=("blend", "submit")):
    """The stages of `dvc repro`, with neural jobs done here rather than in their notebook."""
    foldwise("stage", "prepare", name)
    foldwise("stage", "preprocess", name)
    foldwise("stage", "features", name)
    for run in params.load().runs_of(name):
        workers.train(plan.plan(params.load(), run))
        foldwise("stage", "train", run)
    for stage in stages:
        foldwise("stage", stage, name)


def result(run):
    return RunResult.of(run, params.load().run(run))
