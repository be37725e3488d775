"""Foldwise as pip installs it, used away from the checkout."""

import os
import shutil
import sys
import zipfile

import pytest

from foldwise.core.template import template_files
from tests import tiny
from tests.tiny import ROOT, SAMPLES
from tests.workspaces import ENVIRONMENT, shell

QUESTIONS = SAMPLES / "toy-questions"
FLAGS = ["--name", "q", "--metric", "auc", "--preset", "quick", "--folds", 2]
FIT = (
    f"import foldwise; foldwise.fit({str(QUESTIONS)!r}, name='q', metric='auc', preset='quick', "
    "folds=2, workspace='by api'); print(foldwise.__file__)"
)
# What Kaggle's image lacks, or has in a version that cannot be relied on.
ABSENT = ["dvc", "ruamel", "pygtrie", "funcy", "kaggle", "kagglesdk", "papermill", "distributed"]
# Runs a notebook's cells in this process. Its parameters are replaced by the given Python.
RUN_NOTEBOOK = """
import json, sys
for cell in json.load(open(sys.argv[1]))["cells"]:
    if cell["cell_type"] == "code":
        exec("".join(cell["source"]))
        if "parameters" in cell["metadata"].get("tags", []):
            exec(sys.argv[2])
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shell(ROOT, "python", "-m", "build", "--wheel", "--no-isolation", "--outdir", folder)
    return next(folder.glob("*.whl"))


def installed(what, site):
    """The environment in which `foldwise` is what pip made of this."""
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    shell(site.parent, "pip", "install", *flags, what)
    path = os.pathsep.join([str(site / "bin"), ENVIRONMENT["PATH"]])
    return ENVIRONMENT | {"PYTHONPATH": str(site), "PATH": path}


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    listed = shell(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard")
    for name in (name for name in listed.splitlines() if (ROOT / name).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, folder / name)
    for words in (["init"], ["add", "--force", "."], ["commit", "-m", "Release"]):
        shell(folder, "git", *words)
    return f"git+{folder.as_uri()}"


def jobs(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.glob("work/*/jobs/*/about.json")}


def test_the_wheel_adds_one_typed_package_with_the_template(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"foldwise"}
    assert "foldwise/py.typed" in names
    assert {f"foldwise/template/{name}" for name in template_files()} <= names


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_api_run_and_dvc_give_the_same_bytes(origin, wheel, tmp_path):
    what = wheel if origin == "wheel" else git_url(tmp_path / "repository")
    environment = installed(what, tmp_path / "site")
    api, run, dvc = (tmp_path / name for name in ("by api", "by run", "by dvc"))

    def call(folder, *words):
        return shell(folder, *words, environment=environment)

    assert str(tmp_path / "site") in call(tmp_path, "python", "-c", FIT)
    run.mkdir()
    call(run, "foldwise", "run", QUESTIONS, *FLAGS)
    if origin == "git":
        call(tmp_path, "foldwise", "init", dvc)
        call(dvc, "foldwise", "add", QUESTIONS, *FLAGS)
    else:  # DVC takes over a workspace that was made without it, and finds the jobs finished
        shutil.copytree(api, dvc)
        (dvc / "submissions/q.csv").unlink()
    before = jobs(dvc)
    call(dvc, "dvc", "repro")
    assert before.items() <= jobs(dvc).items() and len(jobs(dvc)) == len(jobs(api))
    for name in ("submissions/q.csv", "params.yaml", "work/q/blend/blend.json"):
        assert len({(folder / name).read_bytes() for folder in (api, run, dvc)}) == 1, name


def test_the_starter_notebook_needs_only_what_kaggles_image_has(wheel, tmp_path):
    site, working = tmp_path / "site", tmp_path / "working"
    environment = installed(wheel, site) | {"HF_HUB_OFFLINE": "1"}
    (site / "sitecustomize.py").write_text(
        f"import sys; sys.modules.update(dict.fromkeys({ABSENT}))"
    )
    environment["PATH"] = str(site / "bin")  # so there is no git either
    working.mkdir()
    given = {"source": str(QUESTIONS), "metric": "f1", "folds": 2}
    given["encoder"] = str(tiny.tiny_encoder(tmp_path / "encoder"))
    notebook = site / "foldwise/template/notebooks/starter.ipynb"
    words = [sys.executable, "-c", RUN_NOTEBOOK, notebook, f"globals().update({given})"]
    shell(working, *words, environment=environment)
    submission = (working / "submission.csv").read_text()
    assert submission.startswith("qid,prediction\n") and submission.count("\n") == 41
    assert (working / "contest/work/toy-questions/runs/toy-questions-encoder").is_dir()
    shell(working / "contest", "foldwise", "run", environment=environment)
    assert (working / "contest/submissions/toy-questions.csv").read_text() == submission
