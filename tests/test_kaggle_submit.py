"""The inference kernel and `foldwise kaggle submit`, through the real client."""

import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from foldwise.cli.commands import main
from foldwise.ensemble.blend import saved_summary
from foldwise.kaggle import web
from tests.kaggle_stand_in import site_fixture  # noqa: F401
from tests.remote import (
    CUSTOM_FEATURE,
    CUSTOM_MODEL,
    NAME,
    SUBMISSION,
    edit,
    local_fixture,  # noqa: F401
    weigh_all,
    workspace_fixture,  # noqa: F401
    write,
)
from tests.tiny import SAMPLES
from tests.workspaces import add, repro

SUBMIT = ["kaggle", "submit", NAME]


def board():
    return pd.read_csv(f"leaderboard/{NAME}.csv")


@pytest.fixture
def competition(site, workspace):
    site.competitions[NAME] = {"files": {}}
    return site.competitions[NAME]


def test_the_kernel_answers_a_larger_hidden_test_set_offline(site, competition, local, capsys):
    test = pd.read_csv("data/toy/test.csv", dtype=str, keep_default_na=False)
    key, text = test.columns[:2]
    new = test.assign(**{key: "new" + test[key], text: test[text].str[::-1] + " Isn't it?"})
    more = test.assign(**{key: "more" + test[key], text: test[text] + " " + new[text]})
    hidden = pd.concat([new, test, more])
    hidden.to_csv("hidden.csv", index=False)
    assert main(["predict", NAME, "hidden.csv", "--output", "expected.csv"]) == 0
    # The sample lists the rows in another order than the test file, and the sample decides.
    sample = pd.read_csv("expected.csv", dtype=str).iloc[::-1]
    competition["code"], competition["files"] = (
        True,
        {
            "test.csv": Path("hidden.csv").read_bytes(),
            "sample_submission.csv": sample.assign(prediction=0).to_csv(index=False).encode(),
        },
    )

    assert main(["kaggle", "export", NAME, "--push"]) == 0
    assert "for 100,000" in capsys.readouterr().out
    assert not site.submissions
    assert main(SUBMIT) == 0

    [(ref, kernel)] = site.kernels.items()
    assert kernel.request["text"] == Path("submissions/toy-kernel/kernel.py").read_text()
    assert kernel.request["isPrivate"]
    assert not kernel.request["enableInternet"]
    assert [path.name for path in kernel.working.iterdir()] == ["submission.csv"]
    header, *lines = (kernel.working / "submission.csv").read_text().splitlines()
    assert [header, *lines[::-1]] == Path("expected.csv").read_text().splitlines()
    assert set((local / SUBMISSION).read_text().splitlines()) <= {header, *lines}
    assert sample["prediction"].nunique() == 2
    [sent] = [submission["request"] for submission in site.submissions]
    assert f"{sent['kernelOwner']}/{sent['kernelSlug']}" == ref
    assert (sent["kernelVersion"], sent["fileName"]) == (1, "submission.csv")


def test_export_needs_no_account_and_holds_no_rows(site, workspace, monkeypatch):
    monkeypatch.delenv("KAGGLE_KEY")
    assert main(["kaggle", "export", NAME]) == 0
    assert not site.calls
    for bundle in Path("submissions/toy-kernel/input").iterdir():
        shutil.unpack_archive(bundle, "unpacked", "zip")
    kept = Path("unpacked/work/toy")
    assert {path.name for path in kept.iterdir()} == {"blend", "features", "runs"}
    assert [path.name for path in (kept / "blend").iterdir()] == ["blend.json"]
    assert not [path for path in kept.rglob("*") if path.stem in ("train", "test", "scores")]
    assert len(list(kept.rglob("tokenizer.json"))) == 3


def test_the_kernel_brings_the_word_vectors_along(site, tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    (vectors := Path("vectors.txt")).write_text("why 1 0\nhow 0 1\nwhat 1 1\n")
    run = {"model": "lstm-gru", "vectors": [str(vectors)], "hidden": 4, "epochs": 1}
    add(SAMPLES / "toy-questions", NAME, "--metric", "auc", runs={"words": run})
    repro(NAME)
    test = Path("data/toy/test.csv").read_bytes()
    site.competitions[NAME] = {"code": True, "files": {"test.csv": test}}
    assert main(SUBMIT) == 0
    [kernel] = site.kernels.values()
    there, here = (pd.read_csv(p) for p in (kernel.working / "submission.csv", SUBMISSION))
    pd.testing.assert_frame_equal(there, here)


def test_own_code_and_its_files_reach_the_kernel_and_hide_no_test_file(site, tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    add(SAMPLES / "toy-questions", NAME, "--metric", "auc", runs={"gbm": {"model": "gbm"}})
    write(CUSTOM_FEATURE | CUSTOM_MODEL)
    edit("mine", model="counter", scale="../scale.txt")
    weigh_all()
    repro(NAME)
    hidden = pd.read_csv("data/toy/test.csv", dtype=str)[:7].to_csv(index=False).encode()
    site.competitions[NAME] = {"code": True, "files": {"test.csv": hidden}}
    assert main(SUBMIT) == 0
    [kernel] = site.kernels.values()
    assert "test rows: 7" in kernel.log
    there = (kernel.working / "submission.csv").read_text().splitlines()
    assert there == SUBMISSION.read_text().splitlines()[:8]
    files = [file for dataset in site.datasets.values() for file in dataset.folder.iterdir()]
    sent = [name for file in files for name in zipfile.ZipFile(file).namelist()]
    assert not [name for name in sent if name.endswith("test.csv")]


def test_a_failed_kernel_is_not_submitted(site, competition, capsys):
    def fail(kernel):
        kernel.log = "MemoryError\n"
        return "ERROR"

    site.run = fail
    assert main([*SUBMIT, "--kernel"]) == 1
    assert "MemoryError" in capsys.readouterr().err
    assert not site.submissions


def test_a_file_is_sent_once_with_its_cv_and_tabled(site, competition):
    site.competitions["its-slug"] = site.competitions.pop(NAME)
    site.lost["CreateSubmission"] = [502]
    assert main([*SUBMIT, "--competition", "its-slug", "--message", "first try"]) == 0
    assert main(SUBMIT) == 0
    [sent] = site.submissions
    cv = saved_summary(Path("work/toy/blend"))["cv"]
    assert sent["description"].startswith(f"CV f1 {cv:.4f} first try")
    assert site.files["/upload/0"] == SUBMISSION.read_bytes()
    assert board()[["cv", "public", "status"]].values.tolist() == [[round(cv, 5), 0.75, "complete"]]
    assert board()["message"].tolist() == [sent["description"]]

    site.submissions[0]["status"] = "ERROR"
    assert main(SUBMIT) == 0
    assert board()["competition"].tolist() == ["its-slug"] * 2


def test_a_file_is_not_sent_under_the_cv_score_of_another(site, competition, capsys):
    SUBMISSION.write_text(SUBMISSION.read_text().replace(",1", ",0", 1))
    assert main(SUBMIT) == 1
    assert "run `dvc repro`" in capsys.readouterr().err
    assert not site.calls


def test_a_kernel_that_was_refused_once_is_submitted_from_its_next_name(site, competition):
    site.run, site.quota_left = lambda kernel: "COMPLETE", False
    assert main(["kaggle", "export", NAME, "--push"]) == 1
    site.quota_left = True
    assert main(["kaggle", "export", NAME, "--push"]) == 0
    shutil.rmtree("work/toy/kaggle")
    assert main([*SUBMIT, "--kernel"]) == 0
    [ref], [sent] = site.kernels, site.submissions
    assert ref.endswith(sent["request"]["kernelSlug"])


def test_an_interrupted_wait_for_the_score_goes_on(site, competition, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(web.time, "sleep", interrupt)
        assert main(SUBMIT) == 130
    assert board()["status"].tolist() == ["pending"]
    assert main(SUBMIT) == 0
    assert board()["public"].tolist() == [0.75]
    assert len(site.submissions) == 1


def test_what_goes_wrong_in_a_submission_is_told(site, competition, capsys):
    site.faults["PUT"] = [400]
    assert main(SUBMIT) == 1
    assert "did not take the submission" in capsys.readouterr().err

    site.faults["CreateSubmission"] = [400]
    assert main(SUBMIT) == 1
    assert "HTTP 400, refused): Kaggle turned down the request itself" in capsys.readouterr().err

    competition["verdict"] = {"status": "ERROR", "errorDescription": "Expected 9 rows"}
    assert main(SUBMIT) == 1
    assert "Expected 9 rows" in capsys.readouterr().err
    del competition["verdict"]
    assert main(SUBMIT) == 0
    assert board()["status"].tolist() == ["error", "complete"]

    SUBMISSION.unlink()
    assert main(SUBMIT) == 1
    assert "run `dvc repro`" in capsys.readouterr().err
