"""Competitions shaped like well-known ones, from `add` to a score, with no flag but the metric."""

import csv
import random
from pathlib import Path

import numpy as np
import pytest

from foldwise.core.paths import Paths
from foldwise.ensemble.blend import saved_summary
from tests import workspaces
from tests.tables import add, enter, prepared, read, refusal, sentence, submitted, table, write

ID = {"id": str}
PAIR = {**ID, "question1": sentence, "question2": lambda i: sentence(i + 999)}
# The letters of made-up words, a fact, and a question about it
LATIN = ("abcdefghiklmnoprstuw", "The {} is {}. ", "What is the {}?")
HAN = ("".join(map(chr, range(0x4E00, 0x5200))), "{}是{}。", "{}是什么？")


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


@pytest.mark.parametrize(("letters", "fact", "question"), [LATIN, HAN], ids=["latin", "han"])
def test_a_question_picks_its_answer_out_of_a_context(letters, fact, question):
    draw, rows = random.Random(0), []
    for i in range(160):
        facts = [["".join(draw.choices(letters, k=3)) for _ in "kv"] for _ in range(3)]
        context, (key, answer) = "".join(fact.format(*f) for f in facts), facts[i % 3]
        start = context.index(answer)
        rows.append([i, context, question.format(key), answer, start, start + len(answer)])
    header = ["id", "context", "question", "answer_text", "answer_start", "answer_end"]
    write("in/train.csv", [header, *rows[1:]])
    write("in/test.csv", [header[:3], rows[0][:3]])
    write("in/sample_submission.csv", [["id", "PredictionString"], [0, ""]])
    workspaces.add("in", "c", "--metric", "jaccard")
    workspaces.repro("c")
    assert saved_summary(Paths("c").blend)["cv"] > 0.8  # without the question, a third


def test_stock_phrases_do_not_chain_authors_into_one_group():
    def text(i):
        return {0: "Thanks!", 1: sentence(i if i != 5 else 1, 12)}.get(i % 4, sentence(i))

    table({**ID, "text": text, "author": lambda i: f"a{i // 4}"}, tests=20)
    competition = add("--metric", "f1")
    frame = prepared(competition)["train"].frame
    assert competition.validation.group == "author"
    assert frame["group"].nunique() == 9  # the first two authors share a long text


@pytest.mark.parametrize("lacking", ["train", "test"])
def test_half_a_pair_is_refused(capsys, lacking):
    table(PAIR)
    table({**ID, "question1": sentence}, folder="half")
    Path(f"half/{lacking}.csv").replace(f"in/{lacking}.csv")
    error = refusal(capsys, "add", "in", "--metric", "log-loss")
    assert f"{lacking}.csv: column 'question2'" in error
    assert add("--metric", "log-loss", "--text", "question1").data.text == ("question1",)


@pytest.mark.parametrize(
    ("metric", "classes", "slip"),
    [("log-loss", 2, "2"), ("auc", 2, "11"), ("accuracy", 3, "x"), ("macro-f1", 5, "2.5")],
)
def test_a_slip_in_the_labels_is_no_new_class(capsys, metric, classes, slip):
    table(PAIR, {"target": lambda i: slip if i == 4 else i % classes}, rows=120)
    error = refusal(capsys, "add", "in", "--metric", metric)
    assert f"train.csv, row 6: target is '{slip}'" in error
    assert "unknown label" in error


def test_tables_of_prompts_beside_the_essays_are_passed_over(capsys):
    table()
    for part in ("train", "test"):
        Path(f"in/{part}.csv").rename(f"in/summaries_{part}.csv")
        write(f"in/prompts_{part}.csv", [["prompt_id", "prompt_text"], [1, sentence(1)]])
    data = add("--metric", "f1").data
    assert (data.train, data.test) == ("summaries_train.csv", "summaries_test.csv")
    assert "not read: 'prompts_t" in capsys.readouterr().out


def test_reviews_with_backslashes_in_files_named_in_camel_case():
    for name, label in (("labeledTrain", "\t{}"), ("unlabeledTrain", ""), ("test", "")):
        typed = r"a \"good\" \o/ C:\\temp"
        rows = [f'"{i}_1"\t"{typed} {sentence(i)}"{label.format(i % 2)}\n' for i in range(20)]
        write(f"in/{name}Data.tsv", "".join([f"id\treview{label.format('sentiment')}\n", *rows]))
    write("in/sampleSubmission.csv", '"id","sentiment"\n"0_1",0\n')
    competition = add("--metric", "auc")
    assert prepared(competition)["train"].text[0] == rf'a "good" \o/ C:\temp {sentence(0)}'
    assert submitted(competition, np.zeros((20, 1)))[:2] == [["id", "sentiment"], ["0_1", "0.0"]]


def test_a_sample_may_quote_where_train_does_not():
    table({**ID, "text": lambda i: f'"{sentence(i)}'})
    for part in ("train", "test"):
        write(f"in/{part}.csv", "".join("\t".join(row) + "\n" for row in read(f"in/{part}.csv")))
    write("in/sample_submission.csv", read("in/sample_submission.csv"), quoting=csv.QUOTE_ALL)
    cells = submitted(add("--metric", "f1", "--no-quotes"), np.zeros(7, int))
    assert cells[:2] == [["id", "target"], ["40", "0"]]


def test_a_few_anchors_are_still_half_of_a_pair():
    inputs = {**ID, "anchor": lambda i: sentence(i // 5, 1), "target": lambda i: sentence(i, 1)}
    table(inputs, {"score": lambda i: i % 5 / 4}, {**ID, "score": lambda i: 0})
    assert add("--metric", "pearson").data.text == ("anchor", "target")


def test_two_responses_are_the_pair_and_their_prompt_is_on_the_side(capsys):
    texts = {name: lambda i: sentence(i, 40) for name in ("response_a", "response_b")}
    winners = {f"winner_{name}": lambda i, k=k: int(i % 3 == k) for k, name in enumerate("abc")}
    table({**ID, "prompt": sentence, **texts}, {"model_a": str, **winners}, {**ID, **winners})
    data = add("--metric", "log-loss").data
    assert (data.task, data.text, data.side) == ("multiclass", tuple(texts), ("prompt",))
    assert "'prompt' is a third text" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("classes", "placeholder", "written"),
    [
        (["bad", "fine", "good"], "Fine", ["Bad", "Fine", "Good"]),
        (["BAD", "FINE", "GOOD"], "fine", ["bad", "fine", "good"]),
        (["Bad", "FINE", "good"], "good", ["Bad", "FINE", "good"]),
        (["False", "True"], 0, ["0", "1"]),
    ],
)
def test_one_placeholder_shows_how_every_class_is_spelt(classes, placeholder, written):
    count, sample = len(classes), {"id": lambda i: f"r{i}", "target": lambda i: placeholder}
    table(targets={"target": lambda i: classes[i % count]}, sample=sample, tests=count)
    rows = submitted(add("--metric", "accuracy"), np.arange(count))
    assert [row[1] for row in rows[1:]] == written


@pytest.mark.parametrize("slip", ["good.", '"good"', "**Good**", "ｇｏｏｄ"])
def test_a_label_with_a_stray_mark_is_no_new_class(capsys, slip):
    table(targets={"target": lambda i: slip if i == 4 else ["C", "C++", "good"][i % 3]})
    error = refusal(capsys, "add", "in", "--metric", "accuracy")
    assert "row 6" in error and "where other rows have 'good'" in error


def test_an_empty_column_of_a_single_file_is_no_target():
    rows = [[sentence(i), "", i % 2] for i in range(40)]
    write("in/reviews.csv", [["review", "remarks", "label"], *rows])
    assert add("--metric", "f1").data.target == ("label",)
