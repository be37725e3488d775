"""`foldwise.fit`, `foldwise.load` and `foldwise run`, called as a notebook or a shell would."""

import html
import importlib
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import foldwise
from foldwise import FoldwiseError
from foldwise.cli import commands as cli
from foldwise.core.workspace import opened
from foldwise.models import model_named
from tests.tiny import SAMPLES
from tests.workspaces import editing_params, shell

QUESTIONS = SAMPLES / "toy-questions"
QUICK = {"metric": "f1", "preset": "quick", "folds": 2}
FLAGS = ["--metric", "f1", "--preset", "quick", "--folds", "2"]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return foldwise.fit(QUESTIONS, workspace=tmp_path_factory.mktemp("trained") / "w", **QUICK)


@pytest.fixture
def copy(trained, tmp_path):
    return Path(shutil.copytree(trained.workspace, tmp_path / "copy"))


def jobs(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.glob("work/*/jobs/*/about.json")}


def test_importing_the_package_loads_no_library():
    script = "import sys, foldwise; print(*sys.modules); assert 'fit' in dir(foldwise)"
    assert not {"numpy", "pandas", "pydantic"} & {*shell(".", "python", "-c", script).split()}


def test_a_result_holds_what_the_files_hold(trained):
    again = foldwise.load("toy-questions", workspace=trained.workspace)
    assert again.cv == foldwise.load(workspace=trained.workspace).cv == trained.cv > 0.5
    assert again.runs["weight"].sum() == pytest.approx(1)
    assert (again.runs["seconds"] > 0).all()
    assert again.submission().to_csv(index=False) == again.submission_path.read_text()
    assert again.submission()["prediction"].dtype == "int64"
    assert not list(Path().iterdir())


def test_the_report_shows_in_a_frame_of_its_own(trained):
    shown = trained.report()._repr_html_()
    assert shown.count("<") == 2 and shown.startswith("<iframe sandbox ")
    assert trained.report().path.read_text().partition("<body>")[2] in html.unescape(shown)


def test_predict_repeats_the_submission_and_loads_each_model_once(copy, monkeypatch):
    result, test = foldwise.load(workspace=copy), pd.read_csv(QUESTIONS / "test.csv")
    pd.testing.assert_frame_equal(result.predict(test), result.submission())
    for name in ("linear", "gbm"):
        monkeypatch.setattr(model_named(name), "load", None)
    expected = result.submission().iloc[[7, 3]]
    pd.testing.assert_frame_equal(result.predict(test.iloc[[7, 3]]), expected)
    texts = test["question_text"].iloc[[7, 3]]
    assert result.predict(list(texts))["prediction"].tolist() == expected["prediction"].tolist()
    assert result.predict(test.iloc[7].to_dict()).iloc[0].equals(expected.iloc[0])
    with pytest.raises(FoldwiseError, match=r"the DataFrame `rows`.*question_text"):
        result.predict(test[["qid"]])


def test_predict_takes_one_row_of_a_frame_and_any_array_of_texts(trained):
    test, expected = pd.read_csv(QUESTIONS / "test.csv")[:5], trained.submission()[:5]
    assert trained.predict(test.iloc[3]).to_numpy().tolist() == expected[3:4].to_numpy().tolist()
    for texts in (test["question_text"].array, pd.Index(test["question_text"])):
        assert trained.predict(texts)["prediction"].equals(expected["prediction"])


def test_a_target_is_a_name_and_not_values():
    train = pd.read_csv(QUESTIONS / "train.csv")
    with pytest.raises(FoldwiseError, match="`target` takes the name of a column"):
        foldwise.fit(train=train, target=train["target"])


def test_predict_sees_what_changes_between_calls(copy):
    result = foldwise.load(workspace=copy)
    first, params = result.predict(["Why?"]), (copy / "params.yaml").read_text()
    (copy / "params.yaml").write_text(params.replace("metric: f1", "metric: accuracy"))
    for _ in range(2):
        with pytest.raises(FoldwiseError, match="the metric is accuracy now"):
            result.predict(["Why?"])
    (copy / "params.yaml").write_text(params)
    assert result.predict(["Why?"]).equals(first)
    blend = copy / "work/toy-questions/blend/blend.json"
    blend.write_text(blend.read_text() + " ")
    with pytest.raises(FoldwiseError, match="was trained again"):
        result.predict(["Why?"])


def test_fitting_again_keeps_edits_and_repeats_no_job(copy):
    with editing_params(copy) as document:
        document["competitions"]["toy-questions"]["blend"] = {"exclude": ["toy-questions-linear"]}
    before = jobs(copy), (copy / "params.yaml").read_text()
    result = foldwise.fit(QUESTIONS, workspace=copy, **QUICK)
    assert result.runs.loc["toy-questions-linear", "weight"] == 0
    with pytest.raises(FoldwiseError, match=r"other flags.*--replace"):
        foldwise.fit(QUESTIONS, workspace=copy, **QUICK | {"metric": "accuracy"})
    assert foldwise.fit("toy-questions", workspace=copy).cv == result.cv
    assert (jobs(copy), (copy / "params.yaml").read_text()) == before


def test_other_flags_give_a_new_result_and_the_old_one_says_so(copy):
    old = foldwise.load(workspace=copy)
    new = foldwise.fit(QUESTIONS, workspace=copy, **QUICK | {"folds": 3})
    assert set(new.oof()["fold"]) == {0, 1, 2}
    with editing_params(copy) as document:  # an edit that is not trained yet changes no result
        document["runs"]["toy-questions-gbm"]["seeds"] = [5]
    assert len(new.oof("gbm")) == 160
    with pytest.raises(FoldwiseError, match="trained again"):
        old.submission()


def test_other_data_under_the_same_name_is_refused(copy):
    source = Path(shutil.copytree(QUESTIONS, "toy-questions"))
    pd.read_csv(source / "train.csv")[:-5].to_csv(source / "train.csv", index=False)
    with pytest.raises(FoldwiseError, match=r"other data.*--replace"):
        foldwise.fit(source, workspace=copy, **QUICK)
    assert len(foldwise.fit(source, workspace=copy, replace=True, **QUICK).oof()) == 155


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metrc": "f1"}, "unknown keyword 'metrc'; did you mean 'metric'"),
        ({"preset": "quik"}, "did you mean 'quick'"),
        ({"metric": len}, "--metric must be a name"),
        ({"test": 3}, "`test` must be a DataFrame or a path"),
        ({"test": pd.DataFrame({"text": []})}, "`test` has no rows"),
        ({"source": "no/such.zip"}, "there is no such folder"),
        ({"source": None}, "nothing to train on"),
    ],
)
def test_bad_arguments_are_named_and_make_no_workspace(keywords, message):
    with pytest.raises(FoldwiseError, match=message):
        foldwise.fit(**{"source": QUESTIONS, "workspace": "w", **keywords})
    assert not Path("w").exists()


def test_an_error_has_the_command_lines_message(copy, capsys):
    with pytest.raises(FoldwiseError) as raised:
        foldwise.fit(QUESTIONS, workspace=copy, name="c", target="tagret", **QUICK)
    os.chdir(copy)
    assert cli.main(["run", str(QUESTIONS), "--name", "c", "--target", "tagret", *FLAGS]) == 1
    assert capsys.readouterr().err == f"foldwise: {raised.value}\n"


def test_two_workspaces_keep_their_own_code(copy):
    other, scores = Path(shutil.copytree(copy, "other")), []
    for number, workspace in enumerate([copy, other], 1):
        (workspace / "pipeline/scoring/custom.py").write_text(
            "from foldwise.metrics import metric\n\n"
            "@metric(tasks=['binary'], wants='label', higher_is_better=True)\n"
            f"def own(truth, answers):\n    return {number} * float((truth == answers).mean())\n"
        )
        scores.append(foldwise.fit(QUESTIONS, workspace=workspace, **QUICK | {"metric": "own"}).cv)
    assert scores[1] == pytest.approx(2 * scores[0])


def test_a_plain_folder_of_scripts_hides_no_library(copy):
    (copy / "pandas").mkdir()
    (copy / "pandas/notes.py").touch()
    with opened(copy):
        assert importlib.import_module("pandas") is pd


def test_run_makes_a_workspace_and_then_goes_by_name(trained, capsys):
    Path("notes.txt").write_text("this folder is in use")
    here, workspace = Path.cwd(), Path("foldwise-workspace").absolute()
    assert cli.main(["run", str(QUESTIONS), *FLAGS]) == 0
    before = jobs(workspace)
    for words in ([], ["toy-questions"], [str(QUESTIONS), *FLAGS]):
        os.chdir(here)
        assert cli.main(["run", *words]) == 0
    assert jobs(workspace) == before != {}
    assert foldwise.load().submission_path.read_bytes() == trained.submission_path.read_bytes()
    for words in (["--folds", "3"], ["toy-questions", "--folds", "3"]):
        assert cli.main(["run", *words]) == 1
        assert "for adding" in capsys.readouterr().err


def test_a_workspace_of_an_earlier_release_is_refused(copy, capsys):
    (copy / ".foldwise/release.zip").touch()
    with pytest.raises(FoldwiseError, match="run `foldwise upgrade`"):
        foldwise.fit(QUESTIONS, workspace=copy, **QUICK)
    os.chdir(copy)
    for words in (["run"], ["gc"], ["add", "x"], ["oof", "x", "--output", "y.csv"]):
        assert cli.main(words) == 1
        assert "run `foldwise upgrade`" in capsys.readouterr().err


@pytest.mark.parametrize("sample", ["toy-stance", "toy-spans"])
def test_the_other_layouts_answer_frames(sample):
    source = SAMPLES / sample
    result = foldwise.fit(source, preset="quick", folds=2)
    if sample == "toy-stance":
        rows = pd.read_csv(source / "competition_test_stances_unlabeled.csv")
        rows = rows.merge(pd.read_csv(source / "competition_test_bodies.csv"), how="left")
    else:
        files = sorted(source.glob("test-articles/*"))
        texts = {int(file.stem[7:]): file.read_bytes().decode() for file in files}
        rows = pd.Series(texts, name="text").rename_axis("id").to_frame()
        assert list(map(len, result.predictions()["prediction"])) == list(map(len, texts.values()))
    pd.testing.assert_frame_equal(result.predict(rows), result.submission())
    assert len(result.submission()) and {"id", "fold", "target"} < set(result.oof("gbm"))
