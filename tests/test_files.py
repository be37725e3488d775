"""Headers, encodings, JSON, workbooks, shards and folders of texts, as people really have them."""

import json
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import Workbook

from foldwise.cli import commands as cli
from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.layouts import layout_of
from foldwise.data.readers import dispatch
from foldwise.data.readers.dispatch import read_table
from tests import workspaces
from tests.tables import add, as_csv, enter, prepared, read, refusal, sentence, table, write


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def opened(path, **keys):
    return read_table(Path(path), Data(task="binary", **keys))


def cells(text, name="t.csv", **keys):
    found = opened(write(name, text), **keys)
    return [found.columns, *found.frame.to_numpy().tolist()]


def labelled(numbers):
    return [[f"r{i}", f"{sentence(i)} {['dull', 'fine'][i % 2]}", i % 2] for i in numbers]


HEADER = ["id", "text", "label"]


def test_one_file_may_have_its_own_encoding(capsys):
    table({"id": str, "text": lambda i: f"café {sentence(i)}"})
    Path("in/train.csv").write_bytes(Path("in/train.csv").read_text("utf-8").encode("cp1252"))
    command = ("add", "in", "--metric", "f1")
    assert "--encoding train.csv=cp1252" in refusal(capsys, *command)
    assert "test.csv is UTF-8" in refusal(capsys, *command, "--encoding", "cp1252")
    assert "has no trian.csv" in refusal(capsys, *command, "--encoding", "trian.csv=cp1252")
    for flags in (["train.csv=cp1252"], ["cp1252", "--encoding", "test.csv=utf-8"]):
        competition = add("--metric", "f1", "--encoding", *flags)
        assert {rows.text[0][:4] for rows in prepared(competition).values()} == {"café"}
    with pytest.raises(FoldwiseError, match=r"new\.csv is UTF-8"):
        list(layout_of(competition).read_new(write("new.csv", "id,text\n1,café\n")))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_lone_carriage_return_is_part_of_its_text(end):
    assert cells(f"text{end}a\rb{end}c\r\rd")[1:] == [["a\rb"], ["c\r\rd"]]
    assert cells(f"text,y{end}a\r,1{end}b\rc,0{end}")[1:] == [["a\r", "1"], ["b\rc", "0"]]
    with pytest.raises(FoldwiseError, match=r"row 2: 3 cells .* carriage return"):
        cells(f"text,y{end}a,1\rb,0{end}c,1{end}")


@pytest.mark.parametrize("end", ["\r", "\r\r\n"])
def test_carriage_returns_may_end_all_rows(end):
    rows = [["say", "kind"], ["a\nb", "text"], ["c", "call"], ["d", "call"]]
    assert cells(end.join(["say,kind", '"a\nb",text', "c,call", "d,call", ""])) == rows


def test_a_repeated_header_is_skipped_with_a_note(capsys, monkeypatch):
    monkeypatch.setattr(dispatch, "CHUNK", 7)
    halves = [as_csv([HEADER, *labelled(range(i, i + 20))]) for i in (0, 20)]
    write("in/train.csv", "\ufeff".join(halves))
    write("in/test.csv", [HEADER[:2], ["t", sentence(99)]])
    competition = add("--metric", "macro-f1")
    assert (competition.data.labels, len(prepared(competition)["train"])) == (("0", "1"), 40)
    assert "train.csv: skipped row 22 as a repeat of the header" in capsys.readouterr().out
    assert cells("text\na\ntext\n")[1:] == [["a"], ["text"]]


@pytest.mark.parametrize(
    "rows",
    [
        [["said", "intent"], ["ring mum", "call"], ["write to dad", "text"], ["name it", "label"]],
        [["said"], ["hello"], ["text"], ["id"]],
        [["id", "0", "1"], ["a", "0", "1"], ["b", "1", "0"]],
        [["How was your stay with us?", "2024"], ["It was fine", "good"], ["Too loud", "bad"]],
    ],
)
def test_the_first_row_is_the_header(rows):
    assert cells(rows) == rows


def test_columns_without_a_name_do_not_move_the_header():
    spilt = cells("kind,sms,,\nham,hi,,\nspam,win,now,today\nham,bye,,\n")
    assert spilt[:2] == [["kind", "sms", "Unnamed: 2", "Unnamed: 3"], ["ham", "hi", "", ""]]
    unnamed = cells(f"no,said,\n1,{sentence(1)},0\n2,{sentence(2)},1\n")
    assert unnamed[0] == ["no", "said", "Unnamed: 2"]


@pytest.mark.parametrize("title", ["Export\n", "Export,,\n,,\n", "Made,today,\nBy,us,\n\n"])
def test_a_title_is_skipped_with_a_note(title):
    found = opened(write("t.csv", title + "no,said,kind\n1,a,x\n2,b,y\n3,c,x\n"))
    assert (found.columns, len(found)) == (["no", "said", "kind"], 3)
    assert "above the header" in found.notes[0]


def test_a_single_column_under_a_title_or_with_unquoted_commas():
    texts = [f"{sentence(i)}, said {i}" for i in range(3)]
    assert cells("\n".join(["said", *texts])) == [["said"], *([text] for text in texts)]
    assert cells('sep=,\nsaid\n"a, b"\n') == [["said"], ["a, b"]]
    found = read_table(write("t.csv", "# Export\nsaid\na\n"), Data(task="binary"), ["said"])
    assert found["said"].tolist() == ["a"]


def test_files_without_a_header_take_their_names_from_a_flag(capsys):
    write("in/train.csv", labelled(range(40)))
    write("in/test.csv", [row[:2] for row in labelled(range(40, 45))])
    write("in/sample_submission.csv", [["id", "guess"], *([f"r{i}", 0] for i in range(40, 45))])
    error = refusal(capsys, "add", "in", "--metric", "f1")
    assert "no header row" in error and "--columns NAME..." in error
    assert "has 3 columns" in refusal(capsys, "add", "in", "--metric", "f1", "--columns", "a", "b")
    competition = add("--metric", "f1", "--columns", *HEADER)
    assert [len(rows) for rows in prepared(competition).values()] == [40, 5]
    assert competition.data.header == ("id", "guess")
    for text in ("a,Hello\n", "id,text\na,Hello\n"):
        (new,) = layout_of(competition).read_new(write("new.csv", text))
        assert new.text.tolist() == ["Hello"]


FRAME = pd.DataFrame({"id": [7, 8], "text": ["é a", "b"], "label": ["x", "y"]})
ROWS = [HEADER, ["7", "é a", "x"], ["8", "b", "y"]]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table", "values"])
def test_every_orient_of_pandas(orient, indent):
    options = {"index": False} if orient == "table" else {}
    text = FRAME.to_json(orient=orient, indent=indent, **options)
    assert cells(text, "t.json", columns=tuple(HEADER) * (orient == "values")) == ROWS


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_an_index_of_ids_is_kept(orient):
    text = FRAME.set_index("id").to_json(orient=orient)
    assert opened(write("t.json", text))["id"].tolist() == ["7", "8"]


@pytest.mark.parametrize(
    "document",
    [
        {"version": 2, "reviews": FRAME.to_dict("records")},
        {"classes": [{"name": "x"}], "data": FRAME.to_dict("records")},
        {"data": {"rows": FRAME.to_dict("records")}},
        FRAME.to_dict("list"),
    ],
)
def test_rows_inside_a_json_object(document):
    assert cells(json.dumps(document), "t.json") == ROWS


def test_nested_values_become_columns_and_json_text():
    records = [
        {"post": {"body": "Hi", "tags": ['a "b"', "é"]}, "spans": [{"at": 1, "kind": None}]},
        {"post": None, "spans": []},
    ]
    pd.DataFrame(records).to_parquet("t.parquet")
    for path in ("t.parquet", write("t.jsonl", "\n".join(map(json.dumps, records)))):
        found = opened(path)
        assert found.columns == ["post.body", "post.tags", "spans"]
        assert found["post.body"].tolist() == ["Hi", ""]
        assert json.loads(found["post.tags"][0]) == records[0]["post"]["tags"]
        assert json.loads(found["spans"][0]) == records[0]["spans"]
        assert opened(path, text=("post.tags",))["post.tags"][0] == '[a "b", é]'


def test_squad_has_a_row_for_each_question():
    qas = [{"id": i, "question": "?", "answers": [{"text": "b", "answer_start": 2}]} for i in "pq"]
    text = json.dumps({"data": [{"title": "t", "paragraphs": [{"context": "a b", "qas": qas}]}]})
    assert cells(text, "t.json")[::2] == [
        ["id", "context", "question", "answers.text", "answers.answer_start"],
        ["q", "a b", "?", '["b"]', "[2]"],
    ]


def test_a_list_of_objects_is_not_taken_for_a_text(capsys):
    rows = [{"id": i, "turns": [{"said": sentence(i)}], "label": i % 2} for i in range(40)]
    write("in/train.json", json.dumps(rows))
    write("in/test.json", json.dumps([{"id": 99, "turns": [{"said": sentence(99)}]}]))
    assert "'turns' holds lists of JSON objects" in refusal(capsys, "add", "in", "--metric", "f1")


def test_a_workbook_gives_the_cells_that_it_shows():
    book = Workbook()
    rows = [["Survey"], [], ["no", "said", "on"], ["007", "a_x000D_\nb", datetime(2020, 1, 2)]]
    for row in [*rows, [8, "NA"], [9.5, None, True]]:
        book.active.append(row)
    book.create_sheet("Cover", 0).append(["Made in May"])
    book.save("t.xlsx")
    found = opened("t.xlsx")
    assert found.frame.to_dict("list") == {
        "no": ["007", "8", "9.5"],
        "said": ["a\r\nb", "NA", ""],
        "on": ["2020-01-02", "", "True"],
    }
    assert "only its longest sheet" in found.notes[0]
    with pytest.raises(FoldwiseError, match="damaged"):
        opened(write("u.xlsx", "id,text\n"))


def test_workbooks_with_long_names_are_found():
    table()
    names = {"train": "Data_Train", "test": "Data_Test", "sample_submission": "Sample_Submission"}
    Path("books").mkdir()
    for old, new in names.items():
        pd.read_csv(f"in/{old}.csv").to_excel(f"books/{new}.xlsx", index=False)
    clean = prepared(add("--metric", "f1"))
    for part, rows in prepared(add("--metric", "f1", source="books")).items():
        pd.testing.assert_frame_equal(rows.frame, clean[part].frame)


@pytest.mark.parametrize(
    "name",
    ["data/train-0000{}-of-00002-f{}.csv", "train_part{}.csv", "train/000{}.csv"],
)
def test_all_shards_are_read(name, capsys):
    for shard, numbers in enumerate((range(25), range(25, 40))):
        last = write(f"in/{name.format(shard, shard)}", [HEADER, *labelled(numbers)])
    write("in/test.csv", [HEADER[:2], ["t", sentence(99)]])
    ids = prepared(add("--metric", "f1"))["train"].frame["id"]
    assert ids.tolist() == [f"r{i}" for i in range(40)]
    write(last, [HEADER, ["r99", sentence(99), ""]])
    assert f"{last.name}, row 2" in refusal(capsys, "add", "in", "--metric", "f1")
    write(last, [HEADER[:2], ["r99", sentence(99)]])
    assert "differ in the column 'label'" in refusal(capsys, "add", "in", "--metric", "f1")


def test_numbered_files_may_be_versions_so_a_pattern_has_to_join_them(capsys):
    for number, numbers in enumerate((range(25), range(25, 40)), 1):
        write(f"in/train_{number}.csv", [HEADER, *labelled(numbers)])
    write("in/test.csv", [HEADER[:2], ["t", sentence(99)]])
    assert "joins shards" in refusal(capsys, "add", "in", "--metric", "f1")
    assert len(prepared(add("--metric", "f1", "--train", "train_*.csv"))["train"]) == 40


def test_a_table_that_could_be_the_test_set_is_asked_about(capsys):
    table(sample={})
    Path("in/test.csv").rename("in/unseen.csv")
    assert "--test" in refusal(capsys, "add", "in", "--metric", "f1")
    assert add("--metric", "f1", "--train", "train.csv").data.test is None


def test_a_missing_shard_is_refused(capsys):
    write("in/train-00000-of-00002.csv", [HEADER, *labelled(range(40))])
    assert "one of 2 shards" in refusal(capsys, "add", "in", "--metric", "f1")


@pytest.mark.parametrize("test_folders", [False, True])
def test_a_folder_of_texts_for_each_class(test_folders, capsys):
    for i in range(46):
        kind = ["neg", "pos"][i % 2]
        folder = f"train/{kind}" if i < 40 else f"test/{kind * test_folders}"
        write(f"in/{folder}/{i}.txt", f"{sentence(i)},\nand more\n")
    write("in/train/unsup/1.txt", sentence(99))
    write("in/train/urls_pos.txt", "none")
    competition = add("--metric", "f1")
    parts = prepared(competition)
    assert (competition.data.labels, competition.data.side) == (("neg", "pos"), ())
    assert parts["train"].y[:, 0].tolist() == [0] * 20 + [1] * 20
    assert parts["train"].text[1] == f"{sentence(2)},\nand more"
    assert (len(parts["test"]), parts["test"].y is not None) == (6, test_folders)
    assert "'unsup, urls_pos.txt'" in capsys.readouterr().out
    for path in ("in", "in/test"):
        assert len(next(layout_of(competition).read_new(Path(path)))) == 6


def test_the_test_file_is_the_one_with_the_samples_ids():
    table()
    for part in ("train", "test"):
        Path(f"in/{part}.csv").rename(f"in/essays_{part}.csv")
        write(f"in/prompts_{part}.csv", [["prompt", "question"], ["p", sentence(1)]])
    data = add("--metric", "f1").data
    assert (data.train, data.test) == ("essays_train.csv", "essays_test.csv")


@pytest.mark.parametrize("name", ["in/train.csv", "in/train.parquet", "in/train.csv.gz", "in.zip"])
def test_a_git_lfs_pointer_is_named(name, capsys):
    path = write(name, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    assert "git lfs pull" in refusal(capsys, "add", path.parts[0], "--metric", "f1")


@pytest.mark.parametrize("between", ["\t", " ", " NNP "])
def test_tagged_tokens_are_named(between, capsys):
    lines = [f"Oslo{between}B-LOC", f",{between}O", f'"{between}O', ""]
    write("in/train.txt", "\n".join(lines * 9))
    assert "CoNLL" in refusal(capsys, "add", "in", "--metric", "entity-f1")


def test_one_labelled_file_gives_a_score_a_report_and_predictions():
    write("My Reviews.csv", [HEADER, *labelled(range(60))])
    workspaces.add("My Reviews.csv", "c", "--metric", "f1", runs={"words": {"model": "linear"}})
    workspaces.repro("c", ("blend", "submit", "report"))
    assert Path("reports/c/index.html").is_file()
    write("new.csv", [row[:2] for row in [HEADER, *labelled(range(70, 74))]])
    assert cli.main(["predict", "c", "new.csv", "--output", "out.csv"]) == 0
    assert read("out.csv") == [["id", "label"], *([f"r{i}", str(i % 2)] for i in range(70, 74))]


def test_class_folders_alone_are_a_training_set():
    for i in range(40):
        write(f"in/{['ham', 'spam'][i % 2]}/{i}.txt", sentence(i))
    write("in/README.txt", "Mail")
    competition = add("--metric", "f1")
    assert (competition.data.labels, list(prepared(competition))) == (("ham", "spam"), ["train"])
