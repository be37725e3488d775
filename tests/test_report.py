import csv
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from foldwise.core.dataset import Dataset
from foldwise.core.sheets import write_sheet
from foldwise.ensemble.blend import saved_answers
from foldwise.metrics.builtin import METRICS
from foldwise.report import mistakes
from foldwise.report.checks import checks
from foldwise.report.evidence import Evidence
from foldwise.report.slices import slices
from foldwise.stages import run_stage
from tests.scored import PATHS, lay_out, make_predictions, make_rows

(TEXT,) = make_rows("binary", "f1", 1).text_columns
MARKUP = "</td><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
NOTES = {
    "history": [{"step": step, "loss": 1 / (step + 1)} for step in range(500)],
    "importance": {"length": 3.0, "<u>capitals": 1.0},
    "truncated": 0.4,
    "coverage": 0.5,
    "attention": [{"text": MARKUP, "tokens": ["<img>", "b"], "weights": [0.9, 0.1]}],
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.text = html, [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def blended(rows, skill=2.5, scores=None, **more):
    scores = scores or {
        run: make_predictions(rows, skill, seed) for seed, run in enumerate(["one", "two"])
    }
    params = lay_out(rows, scores, **more)
    run_stage("blend", params, "toy")
    return params


def reported(rows, **more):
    run_stage("report", blended(rows, **more), "toy")
    return Page((PATHS.reports / "index.html").read_text())


@pytest.mark.parametrize("count", [6, 300])
@pytest.mark.parametrize(
    ("kind", "metric", "expected"),
    [
        ("binary", "f1", ["Score against threshold", "Confusion matrix", "ROC"]),
        ("multiclass", "fnc", ["Score against offset", "Classes, weakest first", "macro-f1"]),
        ("multilabel", "auc", ["Precision and recall", "Classes, weakest first"]),
        ("regression", "rmse", ["Target against prediction", "Predicted too high"]),
        ("spans", "span-f1", ["Score against threshold", "Predicted against gold"]),
        ("substring", "jaccard", ["Predicted against gold", "Calibration"]),
    ],
)
def test_each_task_gets_the_parts_that_it_calls_for(kind, metric, expected, count):
    page = reported(make_rows(kind, metric, count), notes=NOTES)
    figures = json.loads((PATHS.reports / "metrics.json").read_text())
    assert figures["metric"] == metric and set(figures["runs"]) == {"one", "two"}
    always = [
        f"{figures['cv']:.4f}",
        "submissions/toy.csv",
        "share of gain",
        "Attention weights of one",
    ]
    for words in always + (expected if count > 6 else []):
        assert words in page.text
    assert not re.search(r"\b(nan|inf|None)\b|https?:|url\(", page.html)
    plots = [pd.read_csv(path) for path in (PATHS.reports / "plots").iterdir()]
    assert len(plots) > 1 and all(list(plot) == ["x", "y"] and len(plot) for plot in plots)


def test_test_labels_are_scored_and_change_nothing_else(capsys):
    rows, test = make_rows("binary", "f1", 300), make_rows("binary", "f1", 100, seed=1)
    scores = {run: make_predictions(test, 2.5, 5) for run in ("one", "two")}
    seen = []
    for labelled in (test, replace(test, y=1 - test.y)):
        reported(rows, test=labelled, test_scores=scores)
        figures, answers = (
            json.loads((PATHS.reports / "metrics.json").read_text()),
            saved_answers(PATHS.blend, "test"),
        )
        assert figures.pop("test")["score"] == pytest.approx(
            METRICS["f1"].score(labelled, answers), abs=1e-6
        )
        seen.append((figures, answers.tolist(), (PATHS.reports / "wrong-labels.csv").read_bytes()))
    assert seen[0] == seen[1]
    score, submission, page = capsys.readouterr().out.splitlines()[-3:]
    assert "nested CV f1" in score and submission.endswith("toy.csv") and page.endswith(".html")


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "regression"])
def test_planted_wrong_labels_lead_the_sheet(kind):
    rows = make_rows(kind, "rmse" if kind == "regression" else "accuracy", 600)
    scores = {run: make_predictions(rows, 9, seed, scale=0.4) for seed, run in enumerate("ab")}
    flipped = {"multiclass": np.roll(rows.y, 1, 1), "regression": rows.y + 4}.get(kind, 1 - rows.y)
    rows.y[:6] = flipped[:6]
    reported(rows, scores=scores)
    ids = pd.read_csv(PATHS.reports / "wrong-labels.csv")["id"]
    assert 2 <= len(ids) <= 6 and set(ids) <= {f"r{row}" for row in range(6)}


def test_a_weak_slice_is_found_and_a_sound_one_is_not():
    rows = make_rows("binary", "accuracy", 1500)
    app = (rows.frame[["side:source"]] == "app").to_numpy()
    scores = {"one": np.where(app, make_predictions(rows, 0, 1), make_predictions(rows, 6, 1))}
    found = slices(Evidence(blended(rows, scores=scores), "toy"))
    assert [(t, s.name) for t, each in found.items() for s in each if s.weak] == [("source", "app")]


def test_a_slice_is_not_weak_for_having_few_positives():
    rows = make_rows("binary", "f1", 6000)
    app = (rows.frame["side:source"] == "app").to_numpy()
    rows.y[app & (np.arange(6000) % 10 > 0)] = 0
    found = slices(Evidence(blended(rows, skill=1.5), "toy"))
    scores = {s.name: s.score for s in found["source"]}
    assert scores["app"] < scores["web"] - 0.2
    assert not any(s.weak for each in found.values() for s in each)


def test_a_side_column_that_differs_in_test_raises_an_alarm():
    rows, test = make_rows("binary", "f1", 300), make_rows("binary", "f1", 100, seed=1)
    scores = {run: make_predictions(test, 2.5, 5) for run in ("one", "two")}
    assert "differs" not in reported(rows, test=test, test_scores=scores).text
    test.frame["side:source"] = "app"
    top = reported(rows, test=test, test_scores=scores).text.partition("What to try next")[0]
    assert "“source” differs in the test rows" in top


def test_a_dummy_file_raises_no_alarm_and_its_copied_labels_are_not_scored():
    rows = make_rows("binary", "f1", 300)
    test = rows.take(np.arange(20))
    test.frame["side:source"] = "app"
    scores = {run: make_predictions(test, 2.5, 5) for run in ("one", "two")}
    page = reported(rows, test=test, test_scores=scores)
    assert "a dummy file" in page.text and "No check found anything alarming" in page.text
    assert "test" not in json.loads((PATHS.reports / "metrics.json").read_text())


def test_alarms_come_before_all_else():
    rows = make_rows("binary", "auc", 600)
    scores = {"one": make_predictions(rows, 0, 1), "two": np.full_like(rows.y, np.nan)}
    top = reported(rows, scores=scores).text.partition("What to try next")[0]
    for words in ("'two' gave NaN", "not clearly better", "100% of the test rows are also"):
        assert words in top


def test_data_checks_count_repeats_and_see_a_shift():
    train, test = make_rows("binary", "f1", 600), make_rows("binary", "f1", 400, seed=1)
    train.frame.loc[[1, 2], TEXT] = test.frame.loc[0, TEXT] = train.text[0]
    train.frame.loc[4, TEXT] = train.text[3]
    train.y[:5, 0] = [0, 1, 1, 1, 1]
    found = checks(train, test)
    assert (found.repeated, found.conflicts, found.overlap) == (3, 1, 1)
    assert found.adversarial == pytest.approx(0.5, abs=0.08)
    test.frame[TEXT] += " breaking"
    found = checks(train, test)
    assert found.adversarial > 0.7 and found.test_words[0] == "breaking"


def test_the_page_stays_small_with_long_texts_and_many_long_classes():
    rows = make_rows("multiclass", "macro-f1", 300)
    task = replace(rows.task, labels=tuple(f"{n}" + "<" * 5000 for n in range(150)))
    frame = rows.frame.assign(
        **{c: rows.frame[c] + "<" * 20_000 for c in ("id", TEXT, "side:source")}
    )
    page = reported(Dataset(task, frame, np.eye(150, dtype=np.float32)[np.arange(300) // 2]))
    assert len(page.html) < 300_000


def test_a_span_is_shown_where_it_lies():
    rows = make_rows("spans", "span-f1", 60)
    start, end = rows.frame["answer"][7]
    scores = make_predictions(rows, 12, 0, scale=0.5)
    scores[rows.starts[7] : rows.starts[8]] = 0.002
    case = mistakes.Mistakes(Evidence(blended(rows, scores={"one": scores}), "toy")).doubtful(1)[0]
    assert [piece for piece in case.pieces if piece[1]] == [
        (rows.text[7][start:end], "missed focus")
    ]


def test_no_cell_of_a_sheet_becomes_a_formula(tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    frame = pd.DataFrame({"=name": [*risky, 'a;=1,"b"\nc'], "count": -1})
    write_sheet(frame.astype({"=name": "category"}), tmp_path / "sheet.csv")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *lines = csv.reader(file)
    assert header == ["'=name", "count"]
    assert lines == [[cell, "-1"] for cell in [*(f"'{r}" for r in risky), 'a;=1,"b"\nc']]


def marked_up(kind, metric):
    rows = make_rows(kind, metric, 90)
    frame = rows.frame.assign(id=MARKUP + rows.frame["id"], **{TEXT: rows.text + MARKUP})
    frame["side:<u>"] = np.where(np.arange(90) % 2, MARKUP, "<u>")
    task = replace(rows.task, labels=tuple(f"<u>{label}" for label in rows.task.labels))
    y = (
        np.insert(rows.y, np.repeat(rows.starts[1:], len(MARKUP)), 0, 0)
        if kind == "spans"
        else rows.y
    )
    return reported(Dataset(task, frame, y), skill=1, notes=NOTES)


@pytest.mark.parametrize(("kind", "metric"), [("multiclass", "accuracy"), ("spans", "span-f1")])
def test_markup_is_escaped_everywhere(kind, metric):
    page = marked_up(kind, metric)
    assert MARKUP in page.text and not {"img", "script", "u"} & set(page.tags)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_chromium_shows_markup_and_does_not_run_it(tmp_path):
    # Without the page's own ban on scripts, so that escaping alone is put to the test.
    html, bans = re.subn("<meta http-equiv[^>]*>", "", marked_up("binary", "f1").html)
    (tmp_path / "page.html").write_text(html)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/p",
    ]
    shown = Page(
        subprocess.check_output(
            [*command, (tmp_path / "page.html").as_uri()], text=True, timeout=120
        )
    )
    assert bans == 1 and "<title>toy: f1" in shown.html
    assert MARKUP in shown.text and not {"img", "script", "u"} & set(shown.tags)
