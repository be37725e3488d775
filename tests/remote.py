"""Small workspaces for the tests of Kaggle and Dask, with local results to compare with."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from foldwise import params
from foldwise.cli.commands import main
from foldwise.core.files import read_arrays
from foldwise.jobs.plan import plan
from foldwise.jobs.workers import train
from foldwise.stages import run_stage
from tests.tiny import SAMPLES, tiny_encoder

NAME = "toy"
SUBMISSION = Path("submissions", "toy.csv")
# A feature that reads a word list which the user added, and one of the competition's own files.
CUSTOM_FEATURE = {
    "features/custom.py": """
import pandas as pd

import helper


def listed_words(frame):
    print("test rows:", len(pd.read_csv("data/toy/test.csv")))
    return frame["text"].str.lower().str.count(helper.pattern())
""",
    "helper.py": """
from pathlib import Path


def pattern():
    return "|".join(Path("data/toy/words.txt").read_text().split())
""",
    "data/toy/words.txt": "why\nall\nare\n",
}
# A model that reads that word list too, and another file that one of its keys names.
CUSTOM_MODEL = {
    "pipeline/models/counter.py": """
from dataclasses import dataclass
from pathlib import Path

import helper
from foldwise.models import Model, key


@dataclass(frozen=True)
class Settings:
    scale: str = key("", "A file with a number.", file=True)


class Counter(Model[Settings]):
    def fit(self, rows, scratch): ...
    def save(self, folder): ...
    def load(self, folder): ...

    def predict(self, rows):
        counts = rows.text.str.lower().str.count(helper.pattern()).to_numpy()[:, None]
        return (counts + 1) / (counts + float(Path(self.settings.scale).read_text()))
""",
    "../scale.txt": "5",
    **{name: CUSTOM_FEATURE[name] for name in ("helper.py", "data/toy/words.txt")},
}


def stage(which, name=NAME):
    run_stage(which, params.load(), name)


def edit(run, **keys):
    document = YAML().load(params.FILE)
    document["runs"].setdefault(run, {"competition": NAME}).update(keys)
    YAML().dump(document, params.FILE)


def jobs_of(run):
    return plan(params.load(), run)


def add(sample, folds):
    """The sample in the current folder, with the quick runs and a tiny transformer, untrained."""
    params.FILE.write_text("competitions: {}\nruns: {}\n")
    flags = ["--name", NAME, "--preset", "quick", "--folds", str(folds)]
    assert main(["add", str(SAMPLES / sample), *flags]) == 0
    # Outside the workspace, and with a file beside it that must not travel.
    encoder = tiny_encoder(Path.cwd().parent / "encoder")
    Path(encoder, "notes.txt").write_text("private")
    edit("toy-bert", model="transformer", encoder=encoder, epochs=1, max_length=32)
    stage("prepare")
    stage("preprocess")
    stage("features")


def finish():
    """Train here whatever is not trained yet, without a notebook, and write the submission."""
    for run in params.load().runs_of(NAME):
        train(jobs_of(run))
        stage("train", run)
    stage("blend")
    stage("submit")


def weigh_all():
    """Every run gets weight, so that every run shows in the submission."""
    document = YAML().load(params.FILE)
    document["competitions"][NAME]["blend"] = {"weights": dict.fromkeys(document["runs"], 1.0)}
    YAML().dump(document, params.FILE)


_made = []


@pytest.fixture(scope="session", name="local")
def local_fixture(tmp_path_factory):
    """A workspace that was trained on this machine."""
    if not _made:  # each module that imports this fixture has a session's copy of its own
        folder = tmp_path_factory.mktemp("remote") / "local"
        folder.mkdir()
        with chdir(folder):
            add("toy-questions", folds=3)
            edit("toy-bert", clean=["lower", "contractions"])
            stage("preprocess")
            weigh_all()
            finish()
        _made.append(folder)
    return _made[0]


@pytest.fixture(name="workspace")
def workspace_fixture(local, tmp_path, monkeypatch):
    """A copy of it, as the current folder."""
    monkeypatch.chdir(shutil.copytree(local, tmp_path / "workspace"))
    return Path.cwd()


def forget(run, **keys):
    """Take a run's results away and change its keys. Returns its jobs."""
    edit(run, **keys)
    jobs = jobs_of(run)
    for job in jobs:
        shutil.rmtree(job.folder)
    shutil.rmtree(jobs[0].paths.runs / run)
    return jobs


def refit_remotely(run, keys):
    """Turn `refit` on for a trained run, whose runner must give what this machine gives."""
    folds = {job.about_file: job.about_file.read_bytes() for job in jobs_of(run)}
    document = YAML().load(params.FILE)
    document["competitions"][NAME]["blend"]["refit"] = True
    YAML().dump(document, params.FILE)
    edit(run, **keys)
    stage("train", run)
    assert all(file.read_bytes() == before for file, before in folds.items())
    job = jobs_of(run)[-1]
    theirs = read_arrays(job.predictions_file)["test"]
    shutil.rmtree(job.folder)
    train([job])
    assert (theirs == read_arrays(job.predictions_file)["test"]).all()


def install_another_foldwise(folder):
    """A package for the front of `PYTHONPATH`. It hides the real one, and fails if it is used."""
    (folder / "foldwise").mkdir(parents=True)
    (folder / "foldwise" / "__init__.py").write_text("raise ImportError('the installed Foldwise')")
    return folder


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
