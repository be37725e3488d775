"""A user's own answer formats, and that answers land under their own columns."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import params
from foldwise.cli import commands as cli
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import Paths
from foldwise.data.formats import user_file
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import saved_answers, saved_summary
from foldwise.ensemble.freshness import require_models
from tests import tables, workspaces
from tests.tables import add, prepared, read, refusal, sentence, submitted, table, write

STARS = '''
from foldwise.data.formats import Format


class Stars(Format):
    """A rating from one to five stars, such as `***`."""

    task = "regression"

    def detect(self, cells):
        return all(set(cell) == {"*"} for cell in cells)

    def parse(self, cell):
        if set(cell) != {"*"}:
            raise ValueError("a rating is a row of stars")
        return len(cell)

    def write(self, answer):
        return "*" * min(max(round(answer), 1), 5)
'''


def define(name, task, parse, write_):
    lines = [
        "from foldwise.data.formats import Format",
        "class Own(Format):",
        f"    task = {task!r}",
        f"    def parse(self, cell): return {parse}",
        f"    def write(self, answer): return {write_}",
    ]
    write(f"pipeline/formats/{name}.py", "\n".join(lines))


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    tables.enter(tmp_path, monkeypatch)


def stars(rating=lambda i: "*" * (1 + i % 5)):
    write("pipeline/formats/stars.py", STARS)
    table(targets={"rating": rating}, sample={"id": lambda i: f"r{i}", "rating": lambda i: 0})


def score(capsys, gold):
    capsys.readouterr()
    assert (
        cli.main(["score", "c", "out.csv", "--gold", str(write("gold.csv", gold)), "--json"]) == 0
    )
    return json.loads(capsys.readouterr().out)["score"]


def test_a_format_is_detected_parsed_written_and_scored(capsys):
    stars()
    competition = add("--metric", "rmse")
    assert (competition.data.format, competition.data.task) == ("stars", "regression")
    assert user_file(competition.data).samefile("pipeline/formats/stars.py")
    assert prepared(competition)["train"].y[:6, 0].tolist() == [1, 2, 3, 4, 5, 1]
    answers = np.array([[0.2], [1.6], [3.1], [9], [4], [4], [4]], np.float32)
    cells = submitted(competition, answers)
    assert [row[1] for row in cells] == ["rating", "*", "**", "***", "*****", *["****"] * 3]
    # CV scores what the file keeps of the answers.
    assert layout_of(competition).as_submitted(answers)[:, 0].tolist() == [1, 2, 3, 5, 4, 4, 4]
    cells[1][1] = "***"
    assert score(capsys, cells) == pytest.approx((4 / 7) ** 0.5)


def test_a_format_leaves_other_competitions_alone():
    write("pipeline/formats/stars.py", STARS)
    write("pipeline/formats/helpers.py", "LIMIT = 5")
    table(targets={"target": lambda i: i / 7})
    assert add("--metric", "rmse").data.format is None


CASES = {
    "binary": ("f1", "cell[1:]", "'#' + answer", ["#no", "#yes"], [0, 1]),
    "multiclass": ("accuracy", "cell[1:]", "'#' + answer", ["#a", "#b", "#c"], [0, 1, 2]),
    "multilabel": (
        "macro-f1",
        "cell.split('+')",
        "'+'.join(answer)",
        ["a b+c", "c", ""],
        [[1, 1], [0, 1], [0, 0]],
    ),
    "spans": (
        "span-f1",
        "[(int(a), int(a) + int(n)) for a, n in (s.split('+') for s in cell.split())]",
        "' '.join(f'{a}+{b - a}' for a, b in answer)",
        ["0+2 4+3", "1+1", ""],
        [[[0, 2], [4, 7]], [[1, 2]], []],
    ),
    "substring": ("jaccard", "cell[1:-1]", "f'<{answer}>'", ["<red>", "<fox>"], ["red", "fox"]),
}


@pytest.mark.parametrize("task", CASES)
def test_a_named_format_serves_every_kind_of_task(task, capsys):
    metric, parse, write_, spelt, answers = CASES[task]
    define("own", task, parse, write_)
    inputs = {"id": lambda i: f"r{i}", "text": lambda i: f"red fox {sentence(i)}"}
    table(inputs, {"target": lambda i: spelt[i % len(spelt)]}, tests=len(spelt))
    competition = add("--metric", metric, "--format", "own")
    assert (competition.data.label_list, competition.data.offsets) == (None, None)
    answers = answers if task in ("spans", "substring") else np.array(answers)
    cells = submitted(competition, answers)
    assert [row[1] for row in cells[1:]] == spelt
    assert score(capsys, cells) == 1
    kept = layout_of(competition).as_submitted(answers)
    assert [np.ravel(one).tolist() for one in kept] == [np.ravel(one).tolist() for one in answers]


LINEAR = {"linear": {"model": "linear"}}


@pytest.mark.parametrize("task", ["regression", "multilabel", "spans"])
def test_a_format_serves_the_stages_and_predict(task, capsys):
    if task == "regression":
        metric, spelt = "rmse", ["*", "***", "*****"]
        write("pipeline/formats/own.py", STARS)
    else:
        metric, parse, write_, spelt, _ = CASES[task]
        define("own", task, parse, write_)
    cues = ["ox fox", "a", "nothing"]
    inputs = {"id": str, "text": lambda i: f"{cues[i % 3]} {sentence(i)}"}
    table(inputs, {"target": lambda i: spelt[i % 3]}, rows=60, tests=3)
    workspaces.add("in", "c", "--metric", metric, "--format", "own", runs=LINEAR)
    workspaces.repro("c")
    cells = read("submissions/c.csv")
    assert len({row[1] for row in cells[1:]}) > 1
    workspaces.foldwise("predict", "c", "in/test.csv", "--output", "new.csv")
    assert read("new.csv") == cells

    paths, layout = Paths("c"), layout_of(params.load().competition("c"))
    rows = Prepared(paths.prepared).rows("train")
    layout.write(Path("out.csv"), [(rows, saved_answers(paths.blend, "train"))])
    assert score(capsys, read("in/train.csv")) == pytest.approx(saved_summary(paths.blend)["cv"])

    own = Path("pipeline/formats/own.py")
    own.write_text(own.read_text() + "\nEDITED = True\n")
    with pytest.raises(FoldwiseError, match="format or labels changed"):
        require_models(params.load(), "c")
    workspaces.repro("c")
    require_models(params.load(), "c")


def test_training_again_after_reordering_the_targets_keeps_their_columns():
    inputs = {"id": str, "text": lambda i: f"{['rain', 'sun', 'snow'][i % 3]} {sentence(i)}"}
    targets = {name: lambda i, k=k: 10 * k + (i % 3 == k) / 2 for k, name in enumerate("abc")}
    table(inputs, targets, {"id": str, **dict.fromkeys("abc", lambda i: 0.5)}, rows=60)
    workspaces.add("in", "c", "--metric", "rmse", runs=LINEAR)
    for order in ("abc", "cab"):
        with workspaces.editing_params() as document:
            document["competitions"]["c"]["data"]["target"] = list(order)
        workspaces.repro("c")
        header, *cells = read("submissions/c.csv")
        assert header == ["id", "a", "b", "c"]
        assert np.abs(np.array(cells, float)[:, 1:] - [0, 10, 20]).max() < 1


def test_a_format_may_hold_probabilities_in_one_cell(capsys):
    parse = "{p[0]: float(p[2:]) for p in cell.split()} if '=' in cell else cell"
    define("odds", "multiclass", parse, "' '.join(f'{n}={p:.1f}' for n, p in answer.items())")
    table(targets={"target": lambda i: "abc"[i % 3]}, tests=2)
    competition = add("--metric", "log-loss", "--format", "odds")
    answers = np.array([[0.52, 0.28, 0.2], [0.1, 0.1, 0.8]], np.float32)
    assert submitted(competition, answers)[1] == ["r40", "a=0.5 b=0.3 c=0.2"]
    assert layout_of(competition).as_submitted(answers)[0].tolist() == [0.5, 0.3, 0.2]
    gold = [["id", "target"], ["r40", "a"], ["r41", "c"]]
    assert score(capsys, gold) == pytest.approx(-np.log([0.5, 0.8]).mean())


def test_a_formats_failures_name_the_file_and_the_row(capsys):
    def refused(*flags):
        return refusal(capsys, "add", "in", "--metric", "rmse", "--format", *flags)

    stars(lambda i: "*x" if i == 3 else "*" * (1 + i % 5))
    problem = "row 5: rating is '*x', which pipeline/formats/stars.py cannot parse (ValueError: a"
    assert problem in refused("stars")
    assert "there is no pipeline/formats/star.py" in refused("star")
    assert "spells answers of a regression task" in refused("stars", "--task", "multiclass")
    write("pipeline/formats/stars.py", STARS.replace("regression", "rating"))
    assert "set the class's `task` to one of binary" in refused("stars")
    write("pipeline/formats/stars.py", STARS.replace("def write", "def wrote"))
    assert "pipeline/formats/stars.py: TypeError" in refused("stars")


def test_two_formats_that_both_fit_are_not_chosen_between(capsys):
    stars()
    write("pipeline/formats/twin.py", STARS)
    assert "choose one with --format" in refusal(capsys, "add", "in", "--metric", "rmse")


def test_an_unknown_task_is_refused(capsys):
    table()
    assert "binary" in refusal(capsys, "add", "in", "--metric", "f1", "--task", "binry")


@pytest.mark.parametrize(("metric", "scale"), [("rmse", 0.37), ("auc", 1), ("log-loss", 1)])
def test_reordered_targets_keep_their_columns(metric, scale):
    targets = {name: lambda i, k=k: (i % 3 == k) * scale for k, name in enumerate("abc")}
    table(targets=targets, sample={"id": lambda i: f"r{i}", **dict.fromkeys("abc", lambda i: 0.5)})
    competition = add("--metric", metric)
    for order in ("abc", "cab"):
        changed = replace(competition, data=replace(competition.data, target=tuple(order)))
        # A perfect model of the first seven training rows.
        header, *cells = submitted(changed, prepared(changed)["train"].y[:7])
        assert header == ["id", "a", "b", "c"]
        assert np.array([row[1:] for row in cells], float).argmax(1).tolist() == [0, 1, 2] * 2 + [0]


def test_several_answers_to_a_test_row_are_refused_for_what_they_are(capsys):
    table({"QuestionId": lambda i: i, "text": sentence}, sample={})
    answers = [[f"{i}_{option}", 0] for i in range(40, 47) for option in "AB"]
    write(Path("in/sample_submission.csv"), [["QuestionId_Option", "TopicId"], *answers])
    error = refusal(capsys, "add", "in", "--metric", "accuracy")
    assert "several answers to each row of test.csv: ids like '40_A' join its QuestionId" in error


def test_an_answer_column_named_like_an_id_is_not_the_id():
    table({"ticket": str, "text": sentence}, {"TopicId": lambda i: i % 3}, sample={})
    write("in/sample_submission.csv", [["ticket", "TopicId"], *([i, 0] for i in range(40, 47))])
    data = add("--metric", "accuracy").data
    assert (data.id, data.target) == ("ticket", ("TopicId",))


@pytest.mark.parametrize("form", ["parquet", "json"])
def test_a_sample_of_records_keeps_its_header(form):
    table(sample={}, tests=2)
    sample = pd.DataFrame({"id": ["r40", "r41"], "guess": [0, 0]})
    how = {"orient": "records"} if form == "json" else {}
    getattr(sample, f"to_{form}")(f"in/sample_submission.{form}", **how)
    assert submitted(add("--metric", "f1"), [1, 0]) == [["id", "guess"], ["r40", "1"], ["r41", "0"]]
