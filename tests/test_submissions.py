"""Submissions are written, checked and scored in the organisers' formats."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from foldwise import params
from foldwise.cli import commands as cli
from foldwise.config.competition import Competition, Data
from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.data.layouts import layout_of
from foldwise.metrics.builtin import METRICS
from foldwise.stages import run_stage, submit
from tests.tables import add, enter, fnc, propaganda, read, refusal, table, write


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
TEXTS = st.lists(st.text(st.sampled_from('ab ,;\t"\n\r=é😀'), max_size=12), min_size=1, max_size=5)


def round_trip(texts, answers, **keys):
    data = Data(**{"id": "id", "text": ("text",), "target": ("y",), **keys})
    metric = next(name for name, known in METRICS.items() if data.task in known.tasks)
    layout = layout_of(Competition(source="in", submission="s.csv", metric=metric, data=data))
    ids = [f"{i:03}" for i in range(len(texts))]
    rows = Dataset(layout.task, pd.DataFrame({"id": ids, layout.task.text_columns[0]: texts}))
    one_by_one = [(rows.take(np.array([i])), answers[i : i + 1]) for i in range(len(rows))]
    layout.write(Path("chunks.csv"), one_by_one)
    layout.write(Path("s.csv"), [(rows, answers)])
    assert Path("s.csv").read_bytes() == Path("chunks.csv").read_bytes()
    return layout.read_answers(Path("s.csv"), rows, strict=True)


def score(capsys, submission, gold):
    capsys.readouterr()
    assert cli.main(["score", "c", str(submission), "--gold", str(gold), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@seeded
@given(TEXTS)
def test_any_strings_come_back(texts):
    assert round_trip(texts, texts, task="substring") == texts
    stances = np.arange(len(texts)) % 4
    keys = {"layout": "fnc-1", "text": ("Headline", "articleBody"), "labels": tuple("abcd")}
    found = round_trip(texts, stances, task="multiclass", **keys)
    assert found.tolist() == stances.tolist()
    assert [row[0] for row in read("s.csv")[1:]] == texts


@seeded
@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1, max_size=5))
def test_any_numbers_come_back(values):
    answers = np.float32(values)[:, None]
    found = round_trip(["a"] * len(values), answers, task="regression")
    assert np.array_equal(found.astype(np.float32), answers)


@seeded
@given(
    st.lists(st.sets(st.integers(0, 20)), min_size=1, max_size=4),
    st.sampled_from(["ranges", "pairs", "characters", "rows", None]),
)
def test_any_spans_come_back(edges, offsets):
    answers = [np.array(sorted(e)[: len(e) // 2 * 2], np.int64).reshape(-1, 2) for e in edges]
    keys = {"offsets": offsets} if offsets else {"layout": "propaganda"}
    target = ("start", "end") if offsets == "rows" else ("y",)
    found = round_trip(["a" * 20] * len(edges), answers, task="spans", target=target, **keys)
    assert [pairs.tolist() for pairs in found] == [pairs.tolist() for pairs in answers]


@pytest.mark.parametrize(
    ("make", "flags", "good", "bad"),
    [
        (table, ["--metric", "auc"], np.full((7, 1), 0.5), np.full((7, 1), np.nan)),
        (propaganda, [], [np.array([[0, 5]])] * 8, [np.array([[0, 500]])] * 8),
    ],
)
def test_a_bad_draft_leaves_the_last_submission(monkeypatch, make, flags, good, bad):
    make()
    path = Path(add(*flags).submission)
    run_stage("prepare", params.load(), "c")
    monkeypatch.setattr(submit, "saved_answers", lambda *_: good)
    run_stage("submit", params.load(), "c")
    before = path.read_bytes()
    monkeypatch.setattr(submit, "saved_answers", lambda *_: bad)
    with pytest.raises(FoldwiseError, match="row"):
        run_stage("submit", params.load(), "c")
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_table_is_scored_by_id_and_must_be_whole(capsys):
    table()
    add("--metric", "f1")
    header = ["id", "target"]
    write("gold.csv", [header, ["007", 1], ["7", 0], ["c", 1]])
    write("s.csv", [header, ["c", 0], ["7", 0], ["007", 1]])
    assert score(capsys, "s.csv", "gold.csv")["score"] == pytest.approx(2 / 3)
    for rows, message in [
        ([["007", 1], ["7", 0]], "has 2 rows and should have 3"),
        ([["007", 1], ["7", 0], ["7", 0]], "row 4: id is '7', a duplicate"),
        ([["007", 1], ["7", 0], ["d", 0]], "row 4: id is 'd', which is not in"),
        ([["007", 1], ["7", 0], ["c", 0.7]], "row 4: target is '0.7', an unknown label"),
    ]:
        write("s.csv", [header, *rows])
        assert message in refusal(capsys, "score", "c", "s.csv", "--gold", "gold.csv")


def test_class_probabilities_are_scored_against_one_hot_gold(capsys):
    sample = {"id": lambda i: f"r{i}", **dict.fromkeys("cab", lambda i: 0.3)}
    table(targets={"author": lambda i: "abc"[i % 3]}, sample=sample)
    add("--metric", "log-loss")
    write("gold.csv", [["id", *"abc"], [1, 1, 0, 0]])
    write("s.csv", [["id", *"cab"], [1, 0.25, 0.5, 0.25]])
    assert score(capsys, "s.csv", "gold.csv") == {"metric": "log-loss", "score": np.log(2)}


def test_stances_must_be_whole_and_in_order(capsys):
    fnc()
    add()
    gold = "in/competition_test_stances.csv"
    assert score(capsys, gold, gold) == {"metric": "fnc", "score": 1, "macro-f1": 1}
    header, *rows = read(gold)
    for changed, message in ((rows[:-1], "should have 60"), (rows[::-1], "test file's order")):
        write("s.csv", [header, *changed])
        assert message in refusal(capsys, "score", "c", "s.csv", "--gold", gold)


def test_a_span_in_an_article_without_gold_spans_is_a_miss_and_no_error(capsys):
    propaganda()
    add()
    write("s.tsv", "200\t4\t9\n207\t4\t9\n")
    found = score(capsys, "s.tsv", "in/dev-task-si.labels")
    assert (found["precision"], found["recall"]) == (1 / 2, 1 / 7)
    write("s.tsv", "200\t4\t9\n207\t4")
    assert "row 2" in refusal(capsys, "score", "c", "s.tsv", "--gold", "in/dev-task-si.labels")


def test_the_2017_winners_get_their_official_scores(capsys, real_data):
    add(source=str(real_data / "fnc-1.zip"))
    gold = "data/c/competition_test_stances.csv"
    header, *rows = read(gold)
    winners = pd.read_csv(real_data / "known-answers" / "fnc-1-winners.csv.gz")
    official = {"talos": (9556.5, 0.578), "athene": (9550.75, 0.6), "ucl": (9521.5, 0.579)}
    for team, (points, macro) in official.items():
        write("s.csv", [header, *([*r[:2], s] for r, s in zip(rows, winners[team], strict=True))])
        found = score(capsys, "s.csv", gold)
        assert found["score"] == pytest.approx(points / 11651.25)
        assert round(found["macro-f1"], 3) == macro


def test_span_scores_are_the_official_scorers(capsys, real_data):
    add(source=str(real_data / "propaganda.tgz"))
    with zipfile.ZipFile(real_data / "known-answers" / "propaganda-dev.zip") as archive:
        archive.extractall()
    for name, expected in json.loads(Path("expected.json").read_text()).items():
        if expected == "error":
            assert f"{name}, row" in refusal(capsys, "score", "c", name, "--gold", "gold.tsv")
        else:
            found = score(capsys, name, "gold.tsv")
            found["f1"] = found["score"]
            assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)
