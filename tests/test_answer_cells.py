"""The submission's cells suit the metric and the sample, and CV scores what they hold."""

import json
from pathlib import Path

import numpy as np
import pytest

from foldwise import params
from foldwise.cli import commands as cli
from foldwise.core.paths import Paths
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import saved_answers, saved_summary
from tests import workspaces
from tests.tables import add, enter, fnc, read, refusal, sentence, submitted, table, write

ID = {"id": str}
INPUTS = {**ID, "text": sentence}
PROBABILITIES = np.float32([[0.25], [0.75]])


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def edited(metric=None, **data):
    with workspaces.editing_params() as document:
        entry = document["competitions"]["c"]
        entry["metric"] = metric or entry["metric"]
        entry["data"].update(data)
    return params.load().competition("c")


def cells(competition, answers):
    return [row[1] for row in submitted(competition, answers)[1:]]


def own_metric(task, wants):
    lines = [
        "from foldwise.metrics import metric",
        f"@metric(tasks=[{task!r}], wants={wants!r})",
        "def mine(truth, answers): return 0.0",
    ]
    write("pipeline/scoring/custom.py", "\n".join(lines))


@pytest.mark.parametrize("first", ["f1", "auc"])
def test_the_cells_follow_an_edited_metric(first):
    table(tests=2)
    assert add("--metric", first).data.submit is None
    assert cells(edited("auc"), PROBABILITIES) == ["0.25", "0.75"]
    assert cells(edited("f1"), np.array([0, 1])) == ["0", "1"]


def test_without_a_sample_the_columns_follow_an_edited_metric():
    table(INPUTS, {"label": lambda i: "abc"[i % 3]}, sample={}, tests=1)
    assert submitted(add("--metric", "accuracy"), np.array([2]))[1] == ["40", "c"]
    found = submitted(edited("log-loss"), np.float32([[0.5, 0.25, 0.25]]))
    assert found == [["id", *"abc"], ["40", "0.5", "0.25", "0.25"]]


def test_a_stored_submit_key_never_contradicts_the_metric(capsys):
    table(tests=2)
    add("--metric", "f1")
    assert cells(edited("f1", submit="probability"), np.array([0, 1])) == ["0", "1"]
    edited("auc", submit="label")
    assert "delete `data.submit`" in refusal(capsys, "stage", "prepare", "c")
    table(targets={"target": lambda i: i % 2 * 4})
    add("--metric", "f1")
    edited(submit="probability")
    assert "delete `data.submit`" in refusal(capsys, "stage", "prepare", "c")


@pytest.mark.parametrize("classes", [["wet", "dry"], ["wet", "dry", "icy"], ["2", "1"]])
def test_log_loss_is_refused_where_the_sample_has_labels(capsys, classes):
    target = {"road": lambda i: classes[i % len(classes)]}
    table(INPUTS, target, {**ID, "road": lambda i: classes[0]})
    assert "log-loss scores" in refusal(capsys, "add", "in", "--metric", "log-loss")
    add("--metric", "accuracy")
    edited("log-loss")
    assert "choose a metric of labels" in refusal(capsys, "stage", "prepare", "c")


def test_a_metric_of_another_task_or_format_is_refused_at_prepare(capsys):
    table()
    add("--metric", "f1")
    edited("rmse")
    assert "rmse cannot score" in refusal(capsys, "stage", "prepare", "c")
    fnc("stances")
    add(source="stances")
    edited("log-loss")
    assert "holds labels" in refusal(capsys, "stage", "prepare", "c")


@pytest.mark.parametrize("cell", ["red:big blue:big red:small", "red blue green", "red,blue,green"])
@pytest.mark.parametrize(
    "flags", [["map@3"], ["accuracy"], ["mine"], ["log-loss", "--target", "colour"]]
)
def test_ranked_answers_are_refused_by_name(capsys, cell, flags):
    own_metric("multiclass", "score")
    colours, sizes = ["red", "blue", "green"], ["big", "small"]
    targets = {"colour": lambda i: colours[i % 3], "size": lambda i: sizes[i % 2]}
    table(INPUTS, targets, {**ID, "guess": lambda i: cell})
    assert "ranked answers" in refusal(capsys, "add", "in", "--metric", *flags).lower()


def test_a_class_of_several_words_is_no_ranking():
    classes = ["good", "very good", "very"]
    table(INPUTS, {"y": lambda i: classes[i % 3]}, {**ID, "y": lambda i: "very good"}, tests=1)
    competition = add("--metric", "accuracy", "--task", "multiclass")
    assert cells(competition, np.array([2])) == ["very good"]


@pytest.mark.parametrize(("shown", "written"), [("3", "4"), ("3.0", "4.0"), ("0", "4")])
def test_grades_are_written_as_the_sample_writes_them(shown, written):
    own_metric("regression", "label")
    table(INPUTS, {"grade": lambda i: i % 5 + 1.0}, {**ID, "grade": lambda i: shown}, tests=1)
    assert cells(add("--metric", "mine"), np.float32([[4]])) == [written]
    assert cells(add("--metric", "accuracy"), np.array([3])) == [written]


def test_a_sample_that_numbers_the_classes(capsys):
    numbered = {**ID, "y": lambda i: i % 2}
    table(INPUTS, {"y": lambda i: ["ham", "spam"][i % 2]}, numbered, tests=2)
    assert cells(add("--metric", "f1"), np.array([1, 0])) == ["1", "0"]
    table(INPUTS, {"y": lambda i: "abc"[i % 3]}, numbered, tests=2)
    assert "spell train's as the sample" in refusal(capsys, "add", "in", "--metric", "accuracy")
    assert cells(add("--metric", "accuracy", "--submit", "label"), np.array([1, 0])) == ["b", "a"]


def test_as_submitted_is_what_a_scorer_reads_back():
    def both(competition, answers):
        submitted(competition, answers)
        layout = layout_of(competition)
        in_file = layout.read_answers(Path("out.csv"), layout.read()["test"])
        return [[row.tolist() for row in a] for a in (layout.as_submitted(answers), in_file)]

    table(INPUTS, {"y": lambda i: i % 5}, {**ID, "y": lambda i: 3}, tests=2)
    values = np.float32([[2.25], [-0.25]])
    assert both(add("--metric", "rmse"), values) == [values.tolist()] * 2
    assert both(add("--metric", "rmse", "--submit", "label"), values) == [[[2], [0]]] * 2
    assert read("out.csv")[1:] == [["40", "2"], ["41", "0"]]
    offsets = {"start": lambda i: 2, "end": lambda i: 5}
    table(INPUTS, offsets, {**ID, **offsets}, tests=2)
    spans = [np.array([[0, 2], [5, 8]]), np.empty((0, 2), int)]
    assert both(add("--metric", "span-f1"), spans) == [[[[5, 8]], []]] * 2


def test_each_target_keeps_its_column_when_the_targets_are_reordered():
    targets = {"height": lambda i: i / 3, "width": lambda i: i / 7}
    table(INPUTS, targets, {**ID, **targets}, tests=1)
    add("--metric", "rmse")
    found = submitted(edited(target=["width", "height"]), np.float32([[1, 2]]))
    assert dict(zip(*found, strict=True)) == {"id": "40", "width": "1.0", "height": "2.0"}


@pytest.mark.parametrize("ids", [True, False])
def test_a_sample_without_a_header_gives_a_submission_without_one(capsys, ids):
    def rows(answers):
        return [[40 + i, answer][not ids :] for i, answer in enumerate(answers)]

    table(INPUTS if ids else {"text": sentence}, sample={}, tests=3)
    write("in/sample_submission.csv", rows("000"))
    expected = [list(map(str, row)) for row in rows("101")]
    assert submitted(add("--metric", "accuracy"), np.array([1, 0, 1])) == expected
    for header in ([], [["id", "target"][not ids :]]):
        write("gold.csv", header + rows("001"))
        capsys.readouterr()
        assert cli.main(["score", "c", "out.csv", "--gold", "gold.csv", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["score"] == pytest.approx(2 / 3)


def test_class_columns_without_a_header_are_asked_for(capsys):
    table(INPUTS, {"y": lambda i: "abc"[i % 3]}, sample={}, tests=2)
    write("in/sample_submission.csv", [[40, 0.3, 0.3, 0.4], [41, 0.3, 0.3, 0.4]])
    assert "--answers" in refusal(capsys, "add", "in", "--metric", "log-loss")
    competition = add("--metric", "log-loss", "--answers", "c", "a", "b")
    by_class = {"a": 0.5, "b": 0.125, "c": 0.375}
    answers = np.float32([[by_class[label] for label in competition.data.labels]] * 2)
    assert submitted(competition, answers)[0] == ["40", "0.375", "0.5", "0.125"]


def learnable(i):
    return f"{['rain', 'sun', 'snow'][i % 3]} {sentence(i)}"


@pytest.mark.parametrize(
    ("targets", "flags"),
    [
        ({"y": lambda i: i % 3 / 4 + i % 2 / 3}, ["auc"]),
        ({"y": lambda i: i % 3 + i % 2}, ["rmse", "--submit", "label"]),
        ({"y": lambda i: str([int(i % 3 == 0), i % 2, int(i % 3 > 0)])}, ["macro-f1"]),
    ],
)
def test_the_cv_score_is_that_of_the_out_of_fold_answers_in_a_file(capsys, targets, flags):
    table({**ID, "text": learnable}, targets, sample={}, rows=60)
    workspaces.add("in", "c", "--metric", *flags, runs={"linear": {"model": "linear"}})
    workspaces.repro("c")
    paths, layout = Paths("c"), layout_of(params.load().competition("c"))
    rows = Prepared(paths.prepared).rows("train")
    layout.write(Path("oof.csv"), [(rows, saved_answers(paths.blend, "train"))])
    capsys.readouterr()
    workspaces.foldwise("score", "c", "oof.csv", "--gold", "in/train.csv", "--json")
    found = json.loads(capsys.readouterr().out)["score"]
    assert found == pytest.approx(saved_summary(paths.blend)["cv"])
