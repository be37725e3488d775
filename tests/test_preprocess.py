"""`preprocess@N`, and how jobs and the report use what it leaves."""

import json
from pathlib import Path

import pandas as pd
import pytest

from foldwise import params
from foldwise.cleaning.cleaner import Cleaner
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import Paths
from foldwise.jobs.plan import plan
from foldwise.report.cleaning import section
from foldwise.stages import preprocess, run_stage
from tests.conftest import ROOT
from tests.workspaces import add, editing_params, foldwise

RUNS = {
    "plain": {"model": "linear"},
    "short": {"model": "linear", "clean": ["contractions", "digits"]},
    "twin": {"model": "bayes", "clean": ["digits", "contractions"]},
    "spelt": {"model": "linear", "clean": ["misspellings"]},
}


@pytest.fixture
def competition(tmp_path, monkeypatch):
    """Adds and prepares a competition `c` with the given runs."""
    monkeypatch.chdir(tmp_path)
    Path("features").mkdir()
    (source := Path("source")).mkdir()
    texts = [f"the {'wierd' if i % 2 else 'plain'} <b> isn't here {i + 10}" for i in range(40)]
    train = pd.DataFrame({"id": range(40), "text": texts, "target": [0, 1] * 20})
    train.to_csv(source / "train.csv", index=False)
    test = pd.DataFrame({"id": [40, 41], "text": ["the plain 77", "The zebra 88"]})
    test.to_csv(source / "test.csv", index=False)

    def prepared(runs):
        add(source, "c", "--metric", "auc", "--text", "text", runs=runs)
        stage("prepare")

    return prepared


def stage(name, of="c"):
    run_stage(name, params.load(), of)


def hashes():
    stage("preprocess")
    return {run: plan(params.load(), f"c-{run}")[0].hash for run in RUNS}


def test_runs_with_the_same_steps_share_one_fit_on_all_training_texts(competition, monkeypatch):
    competition(RUNS)
    fits, fit = [], Cleaner.fit
    monkeypatch.setattr(Cleaner, "fit", lambda *given: fits.append(given) or fit(*given))
    stage("preprocess")
    stage("train", "c-short")
    assert [len(texts) for texts, *_ in fits] == [40, 40]
    shown = {tuple(sorted(one.runs)): one for one in section(Paths("c"))}
    assert shown.keys() == {("c-short", "c-twin"), ("c-spelt",)}
    # Of six test tokens, "zebra" and both numbers are new, and masking makes the numbers known.
    assert shown["c-short", "c-twin"].coverage[0][1:] == (3 / 6, 5 / 6)
    assert shown["c-short", "c-twin"].coverage[1][1:] == (2 / 5, 3 / 4)  # "The" is "the"
    sheet = pd.read_csv("reports/c/cleaning/c-spelt.csv")
    assert sheet.to_numpy().tolist() == [["misspellings", "wierd", "weird", 20]]


def test_an_edit_to_a_table_retrains_only_the_runs_that_use_it(competition):
    competition(RUNS)
    table = Path("features/misspellings.csv")
    table.write_text("before,after\nwierd,weird\nteh,the\n")
    before = hashes()
    table.write_text("before;after;note\nteh;the;seen once\nwierd;weird;\n")
    assert hashes() == before
    table.write_text("before,after\nwierd,strange\nteh,the\n")
    after = hashes()
    assert {run for run in RUNS if after[run] != before[run]} == {"spelt"}
    Path("features/contractions.csv").write_text("before,after\nisn't,is never\n")
    assert {run for run, now in hashes().items() if now != after[run]} == {"short", "twin"}


def test_a_trained_model_keeps_its_own_maps(competition):
    competition({"spelt": RUNS["spelt"]})
    table = Path("features/misspellings.csv")
    table.write_text("before,after\nzebra,wierd\n")
    for name, of in [("preprocess", "c"), ("features", "c"), ("train", "c-spelt"), ("blend", "c")]:
        stage(name, of)
    stage("submit")
    table.write_text("before,after\nzebra,plain\n")
    foldwise("predict", "c", "source/test.csv", "--output", "again.csv")
    assert Path("again.csv").read_bytes() == Path("submissions/c.csv").read_bytes()
    plain, zebra = pd.read_csv("again.csv")["target"]
    assert zebra > 0.5 > plain


def test_a_run_is_never_planned_on_a_cleaner_with_other_steps(competition):
    competition(RUNS)
    stage("preprocess")
    with editing_params() as document:
        document["runs"]["c-short"]["clean"] = ["lower"]
        del document["runs"]["c-spelt"]["clean"]
    with pytest.raises(FoldwiseError, match=r"c-short: run `dvc repro preprocess@c`"):
        plan(params.load(), "c-short")
    stage("preprocess")
    assert {sheet.stem for sheet in Path("reports/c/cleaning").iterdir()} == {"c-short", "c-twin"}


def test_coverage_by_a_runs_word_vectors(competition):
    Path("vectors.txt").write_text("THE 1 0\nweird 0 1\nplain 1 1\n")
    run = {"model": "birnn", "vectors": ["vectors.txt"], "clean": ["misspellings"]}
    competition({"words": run})
    stage("preprocess")
    coverage = {title: values for title, *values in section(Paths("c"))[0].coverage}
    # Each text has nine tokens: the, its adjective, <, b, >, is, n't, here and a number.
    assert coverage["Training tokens with a word vector"] == pytest.approx([1.5 / 9, 2 / 9])


def test_without_cleaning_runs_the_report_previews_a_sample(competition, monkeypatch):
    competition({"plain": RUNS["plain"]})
    monkeypatch.setattr(preprocess, "PREVIEW", 300)
    stage("preprocess")
    stage("features")
    (preview,) = section(Paths("c"))
    assert (preview.runs, preview.sampled, preview.texts) == ([], True, 12)
    assert preview.changes["contractions"][0]["after"] == "is not"
    assert [file.name for file in Paths("c").preprocessed.iterdir()] == ["summary.json"]
    stage("train", "c-plain")
    for name in ("blend", "submit", "report"):
        stage(name)
    page = Path("reports/c/index.html").read_text()
    assert "a sample of 12 distinct training texts" in page
    assert "<bdi>&lt; b &gt;</bdi>" in page


def test_spans_have_no_preview(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add(ROOT / "samples/toy-spans", "c", "--metric", "span-f1")
    stage("prepare")
    stage("preprocess")
    assert json.loads((Paths("c").preprocessed / "summary.json").read_text())["cleaners"] == []
