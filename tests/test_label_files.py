"""Labels as data sets and annotation tools store them: marks, flags, lists and typed spans."""

import json

import numpy as np
import pytest

from foldwise.metrics.definition import truth_of
from tests.tables import add, enter, prepared, refusal, sentence, submitted, table, write

ID = {"id": str}
INPUTS = {**ID, "text": sentence}


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def json_lines(name, rows):
    write(f"in/{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize(
    ("classes", "mark"), [("012", "-1"), ("01", "-1"), ("xyz", "-"), ("xy", "NA"), ("xy", "?")]
)
def test_a_mark_for_no_label_is_asked_about_and_its_rows_left_out(capsys, classes, mark):
    label = {"label": lambda i: mark if i in (4, 61) else classes[i % len(classes)]}
    table(INPUTS | label, label, sample={}, rows=60)
    assert "--unlabelled" in refusal(capsys, "add", "in", "--metric", "accuracy")
    competition = add("--metric", "accuracy", f"--unlabelled={mark}")
    parts = prepared(competition)
    assert competition.data.labels == tuple(classes)
    assert parts["train"].frame["id"].tolist() == [str(i) for i in range(60) if i != 4]
    test = parts["test"]
    assert test.labelled.tolist() == [0, 2, 3, 4, 5, 6]
    assert truth_of(test)[2:].tolist() == [i % len(classes) for i in range(62, 67)]
    assert len(submitted(competition, np.zeros(7, int))) == 8
    assert mark in add("--metric", "accuracy", "--labels", *classes, mark).data.labels


@pytest.mark.parametrize("classes", [("-1", "0", "1"), ("-1", "1"), ("AS", "EU", "NA"), "+-0"])
def test_a_class_that_is_spelt_like_a_mark_stays_one(classes):
    table(INPUTS, {"label": lambda i: classes[i % len(classes)]}, sample={})
    assert add("--metric", "accuracy").data.labels == tuple(classes)


def test_marks_are_left_out_of_a_regression_and_of_a_file_of_labels(capsys):
    table(INPUTS, {"text": sentence})
    values = ([i, "NA" if i < 3 else i / 8] for i in range(39, -1, -1))
    write("in/train_labels.csv", [["id", "target"], *values])
    write("in/sample_submission.csv", [["id", "target"], [40, 0]])
    assert "--unlabelled=NA" in refusal(capsys, "add", "in", "--metric", "rmse")
    train = prepared(add("--metric", "rmse", "--unlabelled", "NA"))["train"]
    assert train.y[:, 0].tolist() == [i / 8 for i in range(3, 40)]


def test_a_few_dev_rows_of_an_unseen_class_are_left_out_with_a_note(capsys):
    def dev(unseen):
        rows = ([i, sentence(i + 99), "w" if i < unseen else "xyz"[i % 3]] for i in range(10))
        write("in/dev.csv", [["id", "text", "label"], *rows])

    table(INPUTS, {"label": lambda i: "xyz"[i % 3]}, sample={})
    dev(5)
    assert "dev.csv, row 2: label is 'w'" in refusal(capsys, "add", "in", "--metric", "accuracy")
    dev(1)
    competition = add("--metric", "accuracy")
    assert "1 row(s) of dev.csv have a class that train lacks" in capsys.readouterr().out
    assert prepared(competition)["dev"].classes.tolist() == [i % 3 for i in range(1, 10)]


def test_training_ids_may_repeat(capsys):
    table({"id": lambda i: i if i >= 40 else i // 2, "text": sentence})
    competition = add("--metric", "f1")
    assert "20 row(s) of train.csv repeat an earlier id" in capsys.readouterr().out
    assert prepared(competition)["train"].classes.tolist() == [0, 1] * 20


@pytest.mark.parametrize(
    ("spell", "cell"),
    [
        (str, "[1, 0, 1]"),
        (lambda flags: str(np.array(flags, float)), "[1 0 1]"),
        (lambda flags: " ".join(map(str, flags)), "1 0 1"),
    ],
)
def test_multi_hot_cells_have_a_label_for_each_place(capsys, spell, cell):
    def flags(i):
        return [i >> k & 1 for k in range(3)]

    table(INPUTS, {"labels": lambda i: spell(flags(i))}, sample={}, tests=1)
    competition = add("--metric", "macro-f1")
    assert prepared(competition)["train"].y.tolist() == [flags(i) for i in range(40)]
    assert submitted(competition, np.array([[1, 0, 1]]))[1] == ["40", cell]
    table(INPUTS, {"labels": lambda i: spell(flags(i)[: 3 - (i == 5)])}, sample={})
    assert "row 7" in refusal(capsys, "add", "in", "--metric", "macro-f1")


@pytest.mark.parametrize("labelled_test", [False, True])
@pytest.mark.parametrize(
    "nest",
    [
        lambda found: {"text": [t for t, _ in found], "answer_start": [at for _, at in found]},
        lambda found: [{"text": text, "answer_start": at} for text, at in found],
    ],
)
def test_the_first_of_a_list_of_answers_is_placed_by_its_offset(nest, labelled_test):
    def row(i, labelled):
        found = [] if i == 1 else [(f"w{i % 7}", 6), ("or", 3)]
        context = f"w{i % 7} or w{i % 7} {sentence(i, 20)}"
        answers = {"answers": nest(found)} if labelled else {}
        return {"id": i, "question": sentence(i + 99, 5), "context": context, **answers}

    json_lines("train", (row(i, True) for i in range(40)))
    json_lines("test", (row(i, labelled_test) for i in range(40, 45)))
    competition = add("--metric", "jaccard")
    assert (competition.data.text, competition.data.side) == (("context",), ("question",))
    train = prepared(competition)["train"]
    assert train.frame["answer"][:3].tolist() == ["w0", "", "w2"]
    assert np.flatnonzero(train.take(np.array([0])).y).tolist() == [6, 7]
    assert submitted(competition, ["or"] * 5)[1] == ["40", "or"]


@pytest.mark.parametrize(
    "typed", [lambda *span: span, lambda a, b, kind: {"start": a, "end": b, "label": kind}]
)
def test_typed_spans_are_read_without_their_types(capsys, typed):
    def spans(i):
        return [typed(0, 3, "A1"), typed(5, 9, "big, red")][: i % 3]

    rows = [{"id": i, "text": sentence(i)} for i in range(45)]
    json_lines("train", (row | {"entities": spans(row["id"]), "notes": []} for row in rows[:40]))
    json_lines("test", rows[40:])
    competition = add("--metric", "span-f1")
    assert "the spans have types" in capsys.readouterr().out
    answers = prepared(competition)["train"].frame["answer"][:3]
    assert [list(found) for found in answers] == [[], [0, 3], [0, 3, 5, 9]]


def test_spans_are_the_target_when_the_test_file_has_them_too():
    spans = {"toxic": lambda i: str(list(range(2, 2 + i % 3)))}
    table({**spans, "text": sentence}, spans, sample={})
    competition = add("--metric", "span-f1")
    assert (competition.data.target, competition.data.side) == (("toxic",), ())
    assert list(prepared(competition)["test"].frame["answer"][1]) == [2, 4]


def test_the_one_column_beside_the_text_of_a_single_file_is_the_target():
    write(
        "in/chat.csv", [["intent", "utterance"], *(["xyz"[i % 3], sentence(i)] for i in range(30))]
    )
    data = add("--metric", "accuracy").data
    assert (data.text, data.target, data.test) == (("utterance",), ("intent",), None)
