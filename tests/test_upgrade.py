"""`foldwise upgrade` on workspaces that earlier releases made and trained."""

import json
import shutil
import subprocess
from contextlib import chdir

import pytest

from foldwise import params
from foldwise.cli.commands import main
from foldwise.core.workspace import opened
from foldwise.jobs.execute import execute
from foldwise.jobs.plan import plan
from foldwise.stages import run_stage
from foldwise.workspace.migration import applying, old_jobs, results
from tests.old_workspaces import (
    NEW_ROWS,
    RELEASES,
    append,
    old_release,
    old_workspace,
    run_old,
    train,
)
from tests.tiny import ROOT, tiny_encoder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Gives a release's trained workspace, which is made once."""
    folder = tmp_path_factory.mktemp("old")
    encoder = tiny_encoder(folder / "encoder")

    def of(commit):
        if not (folder / commit).exists():
            release = old_release(commit, folder / f"release-{commit}")
            if release is None:
                pytest.skip(f"this clone's history lacks {commit}")
            train(old_workspace(release, folder / commit, encoder))
        return folder / commit

    return of


@pytest.fixture
def old(request, trained, tmp_path):
    copy = shutil.copytree(trained(getattr(request, "param", RELEASES[0])), tmp_path / "w")
    with chdir(copy):
        yield copy


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, before, after):
    assert before in path.read_text()
    path.write_text(path.read_text().replace(before, after, 1))


def predicts_as_before(folder, names=tuple(NEW_ROWS)):
    for name in names:
        assert main(["predict", name, NEW_ROWS[name], "--output", "after"]) == 0
        assert (folder / "after").read_bytes() == (folder / f"{name}.before").read_bytes(), name


def trained_again(folder, name):
    """Run every stage up to the submission, and return the runs that had to be fitted."""
    fitted = set()
    with opened(folder):
        loaded = params.load()
        for stage in ("prepare", "preprocess", "features"):
            run_stage(stage, loaded, name)
        for run in loaded.runs_of(name):
            for job in (job for job in plan(loaded, run) if not job.done):
                fitted |= set() if job.fitted else {run}
                execute(job)
            run_stage("train", loaded, run)
        for stage in ("blend", "submit"):
            run_stage(stage, loaded, name)
    return fitted


def kept_runs(output):
    lines = (line.partition("kept the trained jobs of ")[2] for line in output.splitlines())
    return {run for line in lines if line for run in line.split(", ")}


@pytest.mark.parametrize("old", RELEASES, indirect=True)
def test_an_upgraded_workspace_predicts_blends_and_keeps_its_transformer(old, capsys):
    assert main(["predict", "questions", NEW_ROWS["questions"], "--output", "after"]) == 1
    assert "run `foldwise upgrade`" in capsys.readouterr().err
    assert main(["upgrade"]) == 0
    predicts_as_before(old)
    assert not (old / "pipeline/cli.py").exists()
    assert not (old / "pipeline/report").exists()
    text = (old / "params.yaml").read_text()
    assert "level:" not in text and "below:" not in text
    assert all(comment in text for comment in ("# my own", "# These helped", "# The second level"))

    with opened(old):
        for name in NEW_ROWS:
            run_stage("blend", params.load(), name)
    assert not trained_again(old, "questions") & {"tiny", "cleaned", "average"}
    assert "custom:vowels" in (old / "work/questions/features/names.json").read_text()
    assert not trained_again(old, "stance") & {"stance-linear"}
    assert not trained_again(old, "spans") & {"spans-linear"}

    before = contents(old)
    capsys.readouterr()
    assert main(["upgrade"]) == 0
    assert "up to date" in capsys.readouterr().out
    assert contents(old) == before


def test_edits_are_saved_and_named_and_their_jobs_are_not_kept(old, trained, capsys):
    append(old / "pipeline/models/linear.py", "\nMINE = 1")
    append(old / "features/wordlists.py", "\nMY_WORDS = 2\n")
    append(old / "requirements.txt", "emoji==2.0\nnumpy==2.1\n")
    append(old / "dvc.yaml", "\n  mine:\n    cmd: echo mine\n")
    edit(old / "pipeline/models/average.py", "0.5 - self.mean", "0.4 - self.mean")  # now stale
    edited = {name: (old / name).read_bytes() for name in ("pipeline/models/linear.py", "dvc.yaml")}
    average = (old / "pipeline/models/average.py").read_bytes()
    assert main(["upgrade"]) == 0

    output = capsys.readouterr().out
    assert kept_runs(output) == {"tiny", "stacker", "stance-gbm", "spans-gbm"}
    assert "pipeline/models/linear.py: YOUR EDITS NO LONGER APPLY" in output
    assert "features/contractions.csv" in output
    saved = old / ".foldwise/before-upgrade"
    assert (saved / "pipeline/models/average.py").read_bytes() == average
    release = shutil.copytree(
        trained(RELEASES[0]).with_name(f"release-{RELEASES[0]}"), old / "../r"
    )
    subprocess.run(["git", "apply", saved / "library-edits.patch"], cwd=release, check=True)
    assert all((release / name).read_bytes() == content for name, content in edited.items())
    pins = (old / "requirements.txt").read_text().splitlines()
    assert [pin for pin in pins if pin.startswith(("numpy", "emoji"))] == [
        "emoji==2.0",
        "numpy==2.1",
    ]
    assert "cmd: echo mine" in (old / "dvc.yaml").read_text()


@pytest.mark.parametrize(
    ("name", "before", "after", "message"),
    [
        ("params.yaml", "metric: agreement", "metric: auc", "delete `data.submit`"),
        ("params.yaml", "submissions/spans.tsv", "../spans.tsv", "write submissions/spans.tsv"),
        ("work/spans/blend/blend.json", "{", "", "move it out of work/"),
        ("features/custom.py", "features.helper", "features.nowhere", "features/custom.py"),
        ("pipeline/models/average.py", "read_arrays, ", "read_arrays, gone, ", "average.py, line"),
    ],
)
def test_a_refusal_says_what_to_do_and_changes_nothing(old, capsys, name, before, after, message):
    edit(old / name, before, after)
    files = contents(old)
    assert main(["upgrade"]) == 1
    error = capsys.readouterr().err
    assert message in error and "Nothing was changed" in error
    assert contents(old) == files


def test_an_upgrade_that_is_interrupted_at_each_step_is_finished(old, monkeypatch, capsys):
    def interrupt(module, name, after):
        real, calls = getattr(module, name), iter(range(after))

        def stopping(*arguments):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(module, name, stopping)
            assert main(["upgrade"]) == 130
        assert main(["gc"]) == 1
        assert "run `foldwise upgrade` to finish it" in capsys.readouterr().err

    interrupt(applying, "write_file", after=1)
    append(old / "pipeline/models/average.py", "# written in between\n")
    interrupt(results, "_migrate_prepared", after=1)
    interrupt(old_jobs, "link", after=4)
    (old / "work/spans").rename(old / "work/.old-spans")  # as a kill in mid-swap leaves it
    assert main(["upgrade"]) == 0
    assert len(kept_runs(capsys.readouterr().out)) == 8
    predicts_as_before(old)
    assert "written in between" in next((old / "pipeline/models").glob("*.orig")).read_text()


def test_folds_that_near_copies_would_change_are_kept(old, capsys):
    source = old / "data/toy-questions/train.csv"
    words = "would anyone kindly explain how the tides near harbour number {} rise and fall so much"
    append(source, "".join(f"n{n},{words.format(n)} each and every day,0\n" for n in range(12)))
    script = (
        "from pipeline import params, cli; from pipeline.jobs import plan, execute;"
        "cli.main(['stage', 'prepare', 'questions']);"
        "[execute.execute(job) for job in plan.plan(params.load(), 'average')]"
    )
    run_old(old, old, script)
    assert main(["upgrade"]) == 0
    output = capsys.readouterr().out
    assert "questions: `validation.near_copies: false`" in output
    # The other runs were trained before the rows were added.
    assert kept_runs(output) & {"tiny", "cleaned", "average", "stacker"} == {"average"}
    with opened(old):
        run_stage("prepare", params.load(), "questions")
        assert all(job.done for job in plan(params.load(), "average"))


def test_a_clone_that_pulled_this_release(trained, tmp_path, capsys):
    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *words], check=True, capture_output=True)

    workspace, clone = trained(RELEASES[0]), tmp_path / "clone"
    clone.mkdir()
    with chdir(clone):
        git("init")
        git("fetch", "--update-shallow", str(ROOT), "HEAD")
        git("checkout", "-b", "mine", RELEASES[0])
        git("merge", "--ff-only", "FETCH_HEAD")
        for name in ("work", "data", "encoder"):
            shutil.copytree(workspace / name, clone / name)
        for name in ("params.yaml", "features/helper.py", "pipeline/models/average.py"):
            (clone / name).parent.mkdir(exist_ok=True)
            shutil.copy(workspace / name, clone / name)
        shutil.copy(workspace / "features/custom.py", clone / "features")
        shutil.copy(workspace / "spans.before", clone)
        edit(clone / "params.yaml", "metric: agreement", "metric: f1")
        assert main(["upgrade"]) == 0
        assert {"stance-gbm", "spans-linear", "spans-gbm"} <= kept_runs(capsys.readouterr().out)
        predicts_as_before(clone, ["spans"])
    assert json.loads((clone / "work/spans/prepared/about.json").read_text())["format"] == 2
    assert "def predict" in (clone / "pipeline/models/average.py").read_text()
