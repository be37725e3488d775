"""Small made-up competitions, and the commands that read them."""

import csv
import io
import random
from pathlib import Path

import numpy as np

from foldwise import params
from foldwise.adding.commit import LOCK
from foldwise.cli import commands as cli
from foldwise.data import folds
from foldwise.data.layouts import layout_of

WORDS = "the river was cold and we walked home under a grey sky while they sang of old things"


def sentence(i, words=8):
    return " ".join(random.Random(i).choices(WORDS.split(), k=words)) + f" {i}"


def as_csv(rows, **how):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **how}).writerows(rows)
    return text.getvalue()


def write(path, rows, **how):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((rows if isinstance(rows, str) else as_csv(rows, **how)).encode())
    return path


def read(path, **how):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **how))


def table(inputs=None, targets=None, sample=None, rows=40, tests=7, folder="in"):
    """Columns are functions of the row's number; the test rows come after the training rows."""
    inputs = inputs or {"id": lambda i: f"r{i}", "text": sentence}
    targets = targets or {"target": lambda i: i % 2}
    sample = {"id": inputs.get("id"), "target": lambda i: 0} if sample is None else sample
    test = range(rows, rows + tests)
    files = {"train": (inputs | targets, range(rows)), "test": (inputs, test)}
    for name, (columns, numbers) in {**files, "sample_submission": (sample, test)}.items():
        if columns:
            cells = [[make(i) for make in columns.values()] for i in numbers]
            write(f"{folder}/{name}.csv", [list(columns), *cells])


def fnc(folder="in", stories=10):
    """Each story has two bodies and two headlines; unrelated pairs join neighbouring stories."""
    for part, shift in (("train", 0), ("competition_test", 100)):
        numbers = range(2 * stories)
        bodies = [[shift + i, sentence(shift + i, 30)] for i in numbers]
        write(f"{folder}/{part}_bodies.csv", [["Body ID", "articleBody"], *bodies])
        pairs = [["Headline", "Body ID", "Stance"]]
        for i in numbers:
            headline = f'"{sentence(shift + i)}",\nshe said'
            pairs += [
                [headline, shift + i, ["agree", "disagree"][i % 2]],
                [headline, shift + (i ^ 1), "discuss"],
                [headline, shift + (i + 2) % len(numbers), "unrelated"],
            ]
        write(f"{folder}/{part}_stances.csv", pairs)


def propaganda(folder="in"):
    for part, first in (("train", 100), ("dev", 200), ("test", 300)):
        for i in range(first, first + 8):
            write(f"{folder}/{part}-articles/article{i}.txt", f"\ufeff😀\r\nawful {sentence(i)}\n")
        if part != "test":  # the last article has no span
            spans = [[i, 4, 9] for i in range(first, first + 7)]
            write(f"{folder}/{part}-task-si.labels", spans, delimiter="\t")


def add(*flags, source="in"):
    assert cli.main(["add", source, "--name", "c", "--preset", "quick", "--replace", *flags]) == 0
    return params.load().competition("c")


def prepared(competition):
    parts = layout_of(competition).read()
    return parts | {"train": folds.split(parts["train"], competition.validation).rows}


def submitted(competition, answers):
    """The cells of the checked submission."""
    layout = layout_of(competition)
    rows = layout.read()["test"]
    answers = answers if isinstance(answers, list) else np.asarray(answers)
    layout.write(Path("out.csv"), [(rows, answers)])
    layout.check(Path("out.csv"), rows)
    return read("out.csv")


def snapshot():
    """All but the empty lock file, which even a refused `add` leaves."""
    paths = set(Path().rglob("*")) - {LOCK, *LOCK.parents}
    return {path: path.is_file() and path.read_bytes() for path in paths}


def refusal(capsys, *words):
    """The one line of a command that must fail and change nothing."""
    before = snapshot()
    capsys.readouterr()
    assert cli.main(list(map(str, words))) == 1
    error = capsys.readouterr().err
    assert error.count("\n") == 1
    assert snapshot() == before
    return error


def enter(folder, monkeypatch):
    """All that `add`, `score` and the readers need of a workspace."""
    monkeypatch.chdir(folder)
    Path("params.yaml").write_text("# my notes\ncompetitions: {}\nruns: {}\n")
