"""Targets that are more than one plain class: lists of labels, shares, and placed answers."""

import json
import random

import numpy as np
import pytest

from foldwise.cli import commands as cli
from foldwise.core.paths import Paths
from foldwise.ensemble.blend import saved_summary
from foldwise.metrics.definition import truth_of
from tests import workspaces
from tests.tables import add, enter, prepared, read, refusal, sentence, submitted, table, write

ID = {"id": str}
INPUTS = {**ID, "text": sentence}
TAGS = ["c#", "python", "sql"]


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def tags(i, names=TAGS):
    return [name for k, name in enumerate(names) if i >> k & 1]


def score(capsys, gold):
    write("gold.csv", gold)
    capsys.readouterr()
    assert cli.main(["score", "c", "out.csv", "--gold", "gold.csv", "--json"]) == 0
    return json.loads(capsys.readouterr().out)["score"]


@pytest.mark.parametrize(
    ("spell", "names"),
    [
        (" ".join, TAGS),
        (",".join, ["1", "12", "7"]),
        (", ".join, ["big data", "deep learning", "sql"]),
        ("|".join, ["a, b", "c d", "e"]),
        (str, ["a, b", "c", "d"]),
        (str, ["a", "children's", "d"]),
        (json.dumps, TAGS),
    ],
)
def test_labels_in_one_cell_are_written_back_in_its_form(capsys, spell, names):
    column = {"tags": lambda i: spell(tags(i, names))}
    table(INPUTS, column, {**ID, "tags": lambda i: spell(names[:1])}, tests=3)
    competition = add("--metric", "f1")
    train = prepared(competition)["train"]
    assert (train.task.kind, train.task.labels) == ("multilabel", tuple(names))
    assert train.y[[0, 2, 5]].tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 1]]
    cells = submitted(competition, train.y[[0, 2, 5]])
    assert [row[1] for row in cells[1:]] == [spell(tags(i, names)) for i in (0, 2, 5)]
    gold = [cells[0], *([i, spell(names[1:2])] for i in (40, 41, 42))]
    assert score(capsys, gold) == pytest.approx(1 / 3)
    write("gold.csv", [*gold[:3], [42, spell([names[0], "java"])]])
    error = refusal(capsys, "score", "c", "out.csv", "--gold", "gold.csv")
    assert "row 4" in error
    assert "unknown label 'java'" in error


def test_labels_in_one_cell_are_learnt():
    inputs = {**ID, "text": lambda i: " ".join([sentence(i), *tags(i)])}
    table(inputs, {"tags": lambda i: " ".join(tags(i))}, {**ID, "tags": lambda i: "sql"}, rows=96)
    workspaces.add("in", "c", "--metric", "f1")
    workspaces.repro("c")
    assert saved_summary(Paths("c").blend)["cv"] > 0.9
    assert read("submissions/c.csv")[-1] == ["102", "python sql"]


def test_the_sample_says_how_lists_are_submitted(capsys):
    answers = np.float32([[0.75, 0.25, 0.5]])
    table(INPUTS, {"tags": tags}, {**ID, "tags": lambda i: "python sql"}, tests=1)
    assert submitted(add("--metric", "f1"), answers)[1] == ["40", "c# sql"]
    table(INPUTS, {"tags": tags}, {**ID, "tags": lambda i: "sql"}, tests=1)
    assert "--label-list" in refusal(capsys, "add", "in", "--metric", "f1")
    assert submitted(add("--metric", "f1", "--label-list", "a;b"), answers)[1] == ["40", "c#;sql"]
    table(INPUTS, {"tags": tags}, {**ID, **dict.fromkeys(TAGS[::-1], lambda i: 0.5)}, tests=1)
    competition = add("--metric", "auc")
    assert prepared(competition)["train"].y[1].tolist() == [0, 0, 1]
    assert submitted(competition, answers) == [["id", *TAGS[::-1]], ["40", "0.75", "0.25", "0.5"]]


@pytest.mark.parametrize(
    "names",
    [
        ["very negative", "negative", "neutral", "positive", "very positive"],
        ["true", "mostly true", "half true", "barely true", "false", "pants on fire"],
        ["Arts, Culture", "Science", "Science Fiction", "Health; Fitness"],
        ["card lost", "card arrival", "pin lost", "top up failed", "top up by card"],
        ["1", "1,5", "2", "2,5", "3"],
    ],
)
def test_class_names_are_not_split(names):
    table(INPUTS, {"target": lambda i: names[i % len(names)]})
    data = add("--metric", "accuracy").data
    assert (data.task, sorted(data.labels)) == ("multiclass", sorted(names))


def test_one_list_among_classes_may_be_a_slip(capsys):
    table(INPUTS, {"target": lambda i: "a,b" if i == 4 else "abc"[i % 3]}, rows=120)
    assert "target ('a,b') holds perhaps" in refusal(capsys, "add", "in", "--metric", "accuracy")


def test_what_may_be_classes_or_lists_is_asked(capsys):
    table(INPUTS, {"target": lambda i: ["science", "fiction", "science fiction"][i % 3]})
    assert '--label-list "a b"' in refusal(capsys, "add", "in", "--metric", "macro-f1")
    assert len(add("--metric", "macro-f1", "--task", "multiclass").data.labels) == 3
    for flags in (["--task", "multilabel"], ["--label-list", "a b"]):
        assert add("--metric", "macro-f1", *flags).data.labels == ("fiction", "science")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda i: " ".join(random.Random(i).choices(["O", "B-X"], k=9)), "tag for each token"),
        (lambda i: random.Random(i).choices(["NOUN", "VERB"], k=9), "tag for each token"),
        (lambda i: ["O", "B-PER", "I-PER"][i % 3], "tag for each token"),
        (lambda i: "ABC"[i % 3], "choice among columns"),
        (lambda i: f"summary{i} of{i}", "nearly every row"),
    ],
)
def test_what_is_not_modelled_is_refused(capsys, target, message):
    table({**INPUTS, **dict.fromkeys("ABC", sentence)}, {"target": target})
    assert message in refusal(capsys, "add", "in", "--metric", "accuracy")
    assert add("--metric", "accuracy", "--task", "multiclass").data.task == "multiclass"


@pytest.mark.parametrize("metric", ["auc", "f1"])
def test_a_share_of_raters_is_positive_from_a_half(capsys, metric):
    targets = {"target": lambda i: i % 5 / 4, "rating": lambda i: "approved"}
    table(INPUTS, targets, {**ID, "prediction": lambda i: 0.0}, tests=2)
    competition = add("--metric", metric)
    train = prepared(competition)["train"]
    assert train.y[:5, 0].tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert truth_of(train)[:5].tolist() == train.classes[:5].tolist() == [0, 0, 1, 1, 1]
    header = submitted(competition, np.float32([[0.25], [0.75]]))[0]
    assert score(capsys, [header, [40, 0.4], [41, 0.5]]) == 1
    assert add("--metric", "accuracy").data.task == "multiclass"
    assert add("--metric", "rmse").data.task == "regression"


@pytest.mark.parametrize(
    ("last", "task", "y"),
    [
        (lambda i: 0.75 - i % 5 / 10, "multiclass", [1, 0, 0]),
        (lambda i: 0.5, "multilabel", [0, 0, 1]),
    ],
)
def test_columns_of_shares(capsys, last, task, y):
    targets = {"a": lambda i: i % 5 / 10, "b": lambda i: 0.25, "c": last}
    table(INPUTS, targets, {**ID, **dict.fromkeys("abc", lambda i: 0.3)})
    error = refusal(capsys, "add", "in", "--metric", "log-loss")
    assert "--soft" in error
    assert "--metric rmse" in error
    for flags in (["auc"], ["log-loss", "--soft"]):
        train = prepared(add("--metric", *flags))["train"]
        assert (train.task.kind, train.hard_targets[4].tolist()) == (task, y)
        assert train.y[4].tolist() == pytest.approx([0.4, 0.25, last(4)])


def test_one_share_among_labels_is_a_slip(capsys):
    table(INPUTS, {"target": lambda i: 0.5 if i == 4 else i % 2})
    assert "row 6: target is '0.5'" in refusal(capsys, "add", "in", "--metric", "auc")


def test_an_offset_places_an_answer_that_occurs_twice():
    inputs = {**ID, "context": lambda i: f"w{i:02} and w{i:02} {sentence(i)} w{i:02}"}
    starts = {0: "", 1: 9, 2: 0}  # unknown, and out by one
    targets = {"answer_text": lambda i: f"w{i:02}", "answer_start": lambda i: starts.get(i, 8)}
    table(inputs, targets, {**ID, "PredictionString": lambda i: ""})
    train = prepared(add("--metric", "jaccard"))["train"]
    assert [train.take(np.array([i])).y.argmax() for i in range(4)] == [0, 8, 0, 8]
    assert not train.side_columns


def test_a_label_that_the_samples_form_cannot_hold_is_refused_at_once(capsys):
    column = {"tags": lambda i: str(tags(i, ["big data", "c", "sql"]))}
    table(INPUTS, column, {**ID, "tags": lambda i: "c sql"}, tests=3)
    assert "cannot hold the label 'big data'" in refusal(capsys, "add", "in", "--metric", "f1")
