"""What `foldwise add` makes of competitions that it has never seen."""

import json
from pathlib import Path

import numpy as np
import pytest

from foldwise.cli import commands as cli
from foldwise.data.detect.language import is_english
from tests.tables import add, enter, prepared, read, refusal, sentence, submitted, table, write

ID = {"id": lambda i: f"r{i}"}
INPUTS = {**ID, "text": sentence}


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def test_ids_and_labels_come_through_as_typed_in_the_samples_order():
    ids = {40: "007", 41: "1e5", 42: "NA"}
    inputs = {"id": lambda i: ids.get(i, i), "text": sentence}
    sample = {"id": lambda i: ids[82 - i], "kind": lambda i: "null"}
    table(inputs, {"label": lambda i: ["NA", "null", "007"][i % 3]}, sample, tests=3)
    competition = add("--metric", "accuracy")
    assert competition.data.labels == ("007", "NA", "null")
    expected = [["id", "kind"], ["NA", "007"], ["1e5", "NA"], ["007", "null"]]
    assert submitted(competition, np.arange(3)) == expected


def test_a_probability_is_that_of_the_positive_class():
    table(INPUTS, {"label": lambda i: ["spam", "ham"][i % 2]}, {**ID, "p": lambda i: 0.5}, tests=1)
    competition = add("--metric", "auc")
    assert competition.data.labels == ("ham", "spam")
    assert submitted(competition, np.float32([[0.25]])) == [["id", "p"], ["r40", "0.25"]]


def test_an_unclear_positive_class_is_asked_for(capsys):
    table(INPUTS, {"label": lambda i: ["cat", "dog"][i % 2]}, {**ID, "p": lambda i: 0.5})
    assert "--labels" in refusal(capsys, "add", "in", "--metric", "auc")
    competition = add("--metric", "auc", "--labels", "dog", "cat")
    assert prepared(competition)["train"].y[:2, 0].tolist() == [1, 0]


def test_class_columns_keep_their_own_order_and_names():
    sample = {**ID, **{f"class_{c}": lambda i: 0.25 for c in (10, 2, 1, 3)}}
    table(INPUTS, {"y": lambda i: [1, 2, 10][i % 3], "fold": lambda i: i % 4}, sample, tests=1)
    competition = add("--metric", "log-loss")
    assert competition.data.labels == ("10", "2", "1", "class_3")  # 3 has no training row
    assert prepared(competition)["train"].y[0].tolist() == [0, 0, 1, 0]


def test_two_class_columns_are_a_binary_task():
    sample = {**ID, "yes": lambda i: 0.5, "no": lambda i: 0.5}
    table(INPUTS, {"label": lambda i: ["no", "yes"][i % 2]}, sample, tests=1)
    cells = submitted(add("--metric", "log-loss"), np.float32([[0.75]]))
    assert cells == [["id", "yes", "no"], ["r40", "0.75", "0.25"]]


@pytest.mark.parametrize(("metric", "task"), [("log-loss", "multiclass"), ("auc", "multilabel")])
def test_one_hot_columns(metric, task):
    targets = {name: lambda i, k=k: int(i % 3 == k) for k, name in enumerate("abc")}
    table(INPUTS, targets, {**ID, **dict.fromkeys("cab", lambda i: 0.3)}, tests=1)
    competition = add("--metric", metric, "--target", "a", "b", "c")
    assert competition.data.task == task
    cells = submitted(competition, np.float32([[0.5, 0.125, 0.375]]))
    assert dict(zip(*cells, strict=True)) == {"id": "r40", "a": "0.5", "b": "0.125", "c": "0.375"}


def test_a_pair_with_unseen_anchors_is_grouped_by_them():
    inputs = {
        **ID,
        "anchor": lambda i: sentence(i // 2, 2),
        "phrase": lambda i: sentence(i + 99, 2),
        "context": lambda i: "AB"[i % 2],
    }
    table(inputs, {"score": lambda i: i % 5 / 4}, {**ID, "score": lambda i: 0})
    competition = add("--metric", "pearson")
    data, train = competition.data, prepared(competition)["train"]
    assert (data.task, data.text, data.side) == ("regression", ("anchor", "phrase"), ("context",))
    assert train.frame.groupby(train.text)["fold"].nunique().max() == 1
    assert add("--metric", "pearson", "--group", "none").validation.group is None
    assert add("--metric", "pearson", "--group", "context").validation.folds == 2


def test_groups_and_columns_of_train_alone_are_no_features():
    inputs = {**INPUTS, "author": lambda i: f"a{i // 4}", "topic": lambda i: "xyz"[i % 3]}
    table(inputs, {"target": lambda i: i % 2, "votes": lambda i: i % 2 * 3})
    competition = add("--metric", "f1")
    assert (competition.validation.group, competition.data.side) == ("author", ("topic",))


def test_one_test_row_with_a_new_value_is_no_evidence_of_groups():
    table({**INPUTS, "place": lambda i: f"p{i % 8}" if i < 24 else f"q{i}"}, tests=1)
    assert add("--metric", "f1").validation.group is None


@pytest.mark.parametrize("name", ["Id", ""])
def test_a_test_file_without_ids_is_numbered_like_the_sample(name):
    table({"text": sentence}, sample={name: lambda i: i - 39, "target": lambda i: 0}, tests=2)
    cells = submitted(add("--metric", "f1"), np.array([1, 0]))
    assert cells == [[name, "target"], ["1", "1"], ["2", "0"]]


def test_a_labelled_test_file_and_no_sample():
    labels = {"label": lambda i: i % 2, "label_text": lambda i: ["bad", "good"][i % 2]}
    table({**INPUTS, **labels}, labels, sample={})
    competition = add("--metric", "accuracy")
    assert (competition.data.target, competition.data.side) == (("label",), ())
    assert prepared(competition)["test"].y[:2, 0].tolist() == [0, 1]
    assert submitted(competition, np.zeros(7, int))[0] == ["id", "label"]


def test_labels_in_a_file_of_their_own_and_a_dev_set():
    table(INPUTS, {"text": sentence})
    write("in/train_labels.csv", [["id", "target"], *([f"r{i}", i % 2] for i in range(39, -1, -1))])
    write("in/dev.csv", [["id", "text", "target"], ["d", sentence(99), 1]])
    parts = prepared(add("--metric", "f1"))
    assert parts["train"].y[:, 0].tolist() == [0, 1] * 20
    assert parts["dev"].y.tolist() == [[1]]


def test_a_substring_lies_in_the_longer_text_and_at_whole_words():
    inputs = {**ID, "question": sentence, "context": lambda i: f" xw{i} {sentence(i, 30)} w{i}"}
    table(inputs, {"answer": lambda i: f"w{i}"}, {**ID, "answer": lambda i: ""}, tests=1)
    competition = add()
    assert (competition.metric, competition.data.side) == ("jaccard", ("question",))
    first = prepared(competition)["train"].take(np.array([0]))
    assert np.flatnonzero(first.y).tolist() == [first.sizes[0] - 2, first.sizes[0] - 1]
    assert submitted(competition, [" xw40"])[1] == ["r40", " xw40"]


@pytest.mark.parametrize(
    ("targets", "cells"),
    [
        ({"spans": "[2, 3, 4]"}, [["r40", "[0, 1, 5, 6, 7]"], ["r41", "[]"]]),
        ({"spans": "[[2, 5]]"}, [["r40", "[[0, 2], [5, 8]]"], ["r41", "[]"]]),
        ({"spans": "['2 5']"}, [["r40", "0 2;5 8"], ["r41", ""]]),
        ({"start": 2, "end": 5}, [["r40", "5", "8"], ["r41", "", ""]]),
    ],
)
def test_offsets_are_submitted_as_train_spells_them(targets, cells):
    columns = {name: lambda i, cell=cell: cell for name, cell in targets.items()}
    table(INPUTS, columns, {**ID, **columns}, tests=2)
    competition = add("--metric", "span-f1")
    assert np.flatnonzero(prepared(competition)["train"].y)[:3].tolist() == [2, 3, 4]
    answers = [np.array([[0, 2], [5, 8]]), np.empty((0, 2), int)]
    assert submitted(competition, answers)[1:] == cells


def test_a_row_for_each_span(capsys):
    inputs = {"id": lambda i: i // 2 if i < 40 else i, "text": lambda i: sentence(i // 2)}
    spans = {"start": lambda i: i % 2 * 4, "end": lambda i: i % 2 * 4 + 2}
    table(inputs, spans, {"id": lambda i: i, **spans}, tests=2)
    competition = add()
    assert prepared(competition)["train"].frame["answer"][0].tolist() == [0, 2, 4, 6]
    cells = submitted(competition, [np.array([[0, 2], [5, 8]]), np.empty((0, 2), int)])
    assert cells[1:] == [["40", "0", "2"], ["40", "5", "8"], ["41", "", ""]]
    write("gold.csv", cells[:2])
    capsys.readouterr()
    assert cli.main(["score", "c", "out.csv", "--gold", "gold.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["score"] == pytest.approx(2 / 3)


def test_jaccard_with_offsets_is_a_substring():
    spans = {"start": lambda i: 0, "end": lambda i: 3}
    table(INPUTS, spans, {**ID, **spans}, tests=1)
    competition = add("--metric", "jaccard")
    end = len(sentence(40))
    assert submitted(competition, ["40"])[1] == ["r40", str(end - 2), str(end)]


def test_texts_without_spaces_are_found_and_are_not_english():
    inputs = {
        **ID,
        "城市": lambda i: "New York",
        "评论": lambda i: f"这家店的菜很好吃服务也不错{i}",
    }
    table(inputs)
    data = add("--metric", "f1").data
    assert (data.text, data.english) == (("评论",), False)


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("We met at the café and it was lovely 😀", True),
        ("Wireless mouse, black", True),
        ("El servicio fue muy lento y la comida mala", False),
        ("Das Essen ist nicht gut", False),
        ("Это был хороший день", False),
        ("Watoto wanacheza mpira uwanjani kila siku baada ya masomo yao shuleni", False),
    ],
)
def test_language(text, english):
    assert is_english([text] * 20) == english


def test_a_tab_separated_sample_asks_for_tabs():
    table()
    write("in/sample_submission.tsv", read("in/sample_submission.csv"), delimiter="\t")
    Path("in/sample_submission.csv").unlink()
    competition = add("--metric", "f1")
    assert competition.submission == "submissions/c.tsv"
    assert submitted(competition, np.zeros(7, int))[0] == ["id\ttarget"]


def test_what_cannot_be_told_is_asked_for_by_flag(capsys):
    table(INPUTS, {"a": lambda i: i % 2, "b": lambda i: i % 3}, {**ID, "guess": lambda i: 0})
    assert "--target" in refusal(capsys, "add", "in", "--metric", "f1")
    assert "--metric with one of f1" in refusal(capsys, "add", "in", "--target", "a")
    assert "--task" in refusal(capsys, "add", "in", "--target", "a", "--metric", "jaccard")
    Path("in/train.csv").rename("in/known.csv")
    assert "--train" in refusal(capsys, "add", "in", "--metric", "f1")
    assert add("--metric", "f1", "--target", "a", "--train", "known.csv").data.target == ("a",)


@pytest.mark.parametrize(
    ("archive", "metric", "task", "text", "side"),
    [
        ("quora.zip", None, "binary", ["question_text"], []),
        ("disaster-tweets.zip", "f1", "binary", ["text"], ["keyword", "location"]),
        ("spooky.zip", "log-loss", "multiclass", ["text"], []),
        ("commonlit.zip", "rmse", "regression", ["excerpt"], ["license"]),
        ("jigsaw.zip", "auc", "multilabel", ["comment_text"], []),
        ("tweet-sentiment.zip", "jaccard", "substring", ["text"], ["sentiment"]),
    ],
)
def test_real_competitions(real_data, archive, metric, task, text, side):
    competition = add(*(["--metric", metric] if metric else []), source=str(real_data / archive))
    data = competition.data
    assert (data.task, list(data.text), list(data.side), data.english) == (task, text, side, True)
    assert competition.validation.group is None
