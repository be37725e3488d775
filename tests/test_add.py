"""`foldwise add` keeps a whole, checked competition, or changes nothing."""

import io
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from foldwise import params
from foldwise.adding import commit as add_commit
from foldwise.cli import commands as cli
from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from tests.tables import add, enter, fnc, propaganda, read, refusal, sentence, table, write


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def edit(path, row, column, value):
    how = {"delimiter": "\t"} if path.endswith(".labels") else {}
    rows = read(path, **how)
    rows[row - 1][column] = value
    write(path, rows, **how)


@pytest.mark.parametrize(
    ("make", "change", "message"),
    [
        (table, ("in/train.csv", 5, 2, "maybe"), "in/train.csv, row 5: target is 'maybe'"),
        (
            table,
            ("in/train.csv", 5, 2, ""),
            "in/train.csv, row 5: target is empty, a missing label",
        ),
        (table, ("in/test.csv", 3, 0, "r40"), "in/test.csv, row 3: id is 'r40', a duplicate"),
        (table, ("in/test.csv", 1, 1, "words"), "in/test.csv: column 'text'"),
        (table, ("in/sample_submission.csv", 2, 0, "r9"), "row 2: id is 'r9', which is not in"),
        (
            fnc,
            ("in/train_stances.csv", 2, 1, "77"),
            "row 2: Body ID is '77', absent from train_bod",
        ),
        (
            fnc,
            ("in/train_stances.csv", 3, 2, "agre"),
            "row 3 (line 4): Stance is 'agre', an unknown",
        ),
        (
            fnc,
            ("in/train_bodies.csv", 3, 0, "0"),
            "train_bodies.csv, row 3: Body ID is '0', a dupl",
        ),
        (
            propaganda,
            ("in/train-task-si.labels", 2, 2, "999"),
            "row 2: the span from 4 to 999 lies",
        ),
        (propaganda, ("in/train-task-si.labels", 2, 0, "9"), "row 2: article id is '9', which is"),
    ],
)
def test_bad_input_names_its_file_and_row_and_changes_nothing(capsys, make, change, message):
    make()
    flags = ["--metric", "f1"] if make is table else []
    add(*flags)
    edit(*change)
    assert message in refusal(capsys, "add", "in", "--name", "c", "--replace", *flags)


@pytest.mark.parametrize(
    ("make", "name"),
    [(table, "test.csv"), (fnc, "train_bodies.csv"), (propaganda, "train-task-si.labels")],
)
def test_a_missing_file_is_named(capsys, make, name):
    make()
    Path("in", name).unlink()
    assert name in refusal(capsys, "add", "in")


def test_a_name_is_replaced_only_on_request(capsys):
    table()
    add("--metric", "f1", "--preset", "small")
    assert "--replace" in refusal(capsys, "add", "in", "--name", "c", "--metric", "auc")
    assert add("--metric", "auc").metric == "auc"
    assert "transformer" not in {run.model for run in params.load().runs.values()}


def test_a_late_failure_puts_the_old_data_back(capsys, monkeypatch):
    def fail(home):
        raise FoldwiseError("the disk is full")

    table()
    add("--metric", "f1")
    table(rows=30)
    monkeypatch.setattr(add_commit, "_track", fail)
    assert "full" in refusal(capsys, "add", "in", "--name", "c", "--metric", "f1", "--replace")


def test_comments_stay_and_strings_stay_strings_for_any_yaml_reader():
    labels = ["007", "1e5", "a: b #c", "no", "null", "~"]
    table(targets={"target": lambda i: labels[i % 6]})
    add("--metric", "accuracy")
    text = Path("params.yaml").read_text().replace("metric: accuracy", "metric: accuracy  # why")
    Path("params.yaml").write_text(text)
    assert cli.main(["add", "in", "--name", "2027", "--metric", "accuracy"]) == 0
    text = Path("params.yaml").read_text()
    assert text.startswith("# my notes\n")
    assert "metric: accuracy  # why" in text
    for version in ("1.1", "1.2"):
        document = YAML(typ="safe").load(f"%YAML {version}\n---\n{text}")
        assert document["competitions"]["2027"]["data"]["labels"] == labels


def test_a_label_that_dvc_would_interpolate_is_refused(capsys):
    table(targets={"target": lambda i: ["a", "${b}"][i % 2]})
    assert "'${b}' for a variable" in refusal(capsys, "add", "in", "--metric", "f1")


def test_wrapping_folders_litter_and_the_giveaway_stay_out():
    propaganda("in/datasets")
    write("in/datasets/test-task-tc-template.out", "300\t?\t4\t9\n")
    write("in/__MACOSX/datasets/._train-task-si.labels", "litter")
    with tarfile.open("in.tgz", "w:gz") as archive:
        archive.add("in", ".")
    for source in ("in", "in.tgz"):
        assert add(source=source).data.dev == "dev-articles"
        names = {path.name for path in Path("data/c").iterdir()}
        assert names == {path.name for path in Path("in/datasets").glob("*s")}


@pytest.mark.parametrize("name", ["../out.csv", "a/../../out.csv", "..\\out.csv", "{here}/out.csv"])
def test_archive_members_cannot_land_outside(capsys, name):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr(name.format(here=Path.cwd()), "id,text\n")
    assert "would land outside" in refusal(capsys, "add", "in.zip")


def test_links_oversized_and_broken_archives_are_refused(capsys, monkeypatch):
    with tarfile.open("link.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("train.csv")
        member.type, member.linkname = tarfile.SYMTYPE, str(Path("params.yaml").absolute())
        archive.addfile(member, io.BytesIO())
    assert "is a link" in refusal(capsys, "add", "link.tgz")
    with zipfile.ZipFile("big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.csv", "a" * 5000)
    Path("cut.zip").write_bytes(Path("big.zip").read_bytes()[:40])
    assert "cannot be unpacked" in refusal(capsys, "add", "cut.zip")
    monkeypatch.setattr(limits, "UNPACKED", 4000)
    assert "over the limit" in refusal(capsys, "add", "big.zip")


def test_data_already_in_place_is_used_as_it_is(capsys):
    table(folder="data/c/inner")
    assert add("--metric", "f1", source="data/c").data.train == "inner/train.csv"
    assert "holds this workspace" in refusal(capsys, "add", ".", "--name", "d")


def test_extra_rows_are_copied_in():
    table()
    write("elsewhere/train.csv", [["text", "target"], [sentence(99), 1]])
    data = add("--metric", "f1", "--extra", "elsewhere/train.csv").data
    assert (data.train, data.extra) == ("train.csv", ("added/train.csv",))


def test_a_slug_is_fetched_with_its_metric(monkeypatch):
    def fetch(source, folder):
        table(folder=folder)
        return "auc"

    monkeypatch.setattr("foldwise.kaggle.fetch.fetch", fetch)
    assert add(source="some-slug").metric == "auc"


def test_dvc_tracks_the_data_and_leaves_it_editable_without_git():
    subprocess.run([sys.executable, "-m", "dvc", "init", "--no-scm", "-q"], check=True)
    write(".dvc/config", '[core]\nanalytics = false\n[cache]\ntype = "hardlink,copy"\n')
    table()
    add("--metric", "f1")
    assert "path: c" in Path("data/c.dvc").read_text()
    stat = Path("data/c/train.csv").stat()
    assert (stat.st_nlink, bool(stat.st_mode & 0o200)) == (1, True)
