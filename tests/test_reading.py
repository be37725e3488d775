"""Files as people save them give the clean file's rows, or a message that names the cause."""

import gzip
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from foldwise.data.layouts import layout_of
from foldwise.data.readers import dispatch
from foldwise.data.readers.dispatch import read_table
from tests.tables import add, as_csv, enter, fnc, prepared, propaganda, read, sentence, table, write


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def cells(text, name="t.csv", **how):
    found = read_table(write(name, text), Data(task="binary", **how))
    return [found.columns, *found.frame.to_numpy().tolist()]


def zipped(path, rows):
    with zipfile.ZipFile(f"{path}.csv.zip", "w") as archive:
        archive.writestr("folder/rows.csv", as_csv(rows))
        archive.writestr("__MACOSX/folder/._rows.csv", "litter")


def decimal_commas(path, rows):
    rows = [[c.replace(".", ",") if c[:1].isdigit() else c for c in row] for row in rows]
    write(f"{path}.csv", rows, delimiter=";")


def json_lines(path, rows):
    objects = (json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:])
    write(f"{path}.jsonl", "\n".join(objects))


SAVED = {
    "semicolons and decimal commas": decimal_commas,
    "tabs": lambda p, rows: write(f"{p}.tsv", rows, delimiter="\t"),
    "bom and crlf": lambda p, rows: write(
        f"{p}.csv", "\ufeff" + as_csv(rows).replace("\n", "\r\n")
    ),
    "blank rows": lambda p, rows: write(
        f"{p}.csv", [[], *rows[:2], [], [" "], *rows[2:], ["", ""]]
    ),
    "title": lambda p, rows: write(f"{p}.csv", [["Export", " May"], [], *rows]),
    "padded title": lambda p, rows: write(
        f"{p}.csv", [["Export"] + [""] * len(rows[0][1:]), *rows]
    ),
    "header": lambda p, rows: write(f"{p}.CSV", [[f" {c.upper()} " for c in rows[0]], *rows[1:]]),
    "trailing delimiter": lambda p, rows: write(f"{p}.csv", [[*row, ""] for row in rows]),
    "pandas index": lambda p, rows: pd.DataFrame(rows[1:], columns=rows[0]).to_csv(f"{p}.csv"),
    "gzip": lambda p, rows: Path(f"{p}.csv.gz").write_bytes(gzip.compress(as_csv(rows).encode())),
    "zip": zipped,
    "parquet": lambda p, rows: pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(f"{p}.parquet"),
    "json lines": json_lines,
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_gives_the_clean_files_rows(form):
    odd = {0: "NA", 1: "null", 2: "", 3: 'a "b", c;\nd\te', 41: ""}
    inputs = {
        "id": lambda i: f"{i:03}",
        "text": lambda i: odd.get(i, sentence(i)),
        "price": lambda i: 1 + i % 8 / 8,
    }
    table(inputs, {"target": lambda i: i / 8})
    Path("saved").mkdir()
    for path in Path("in").iterdir():
        SAVED[form](f"saved/{path.stem}", read(path))
    clean = prepared(add("--metric", "rmse"))
    assert clean["train"].text[:4].tolist() == list(odd.values())[:4]
    for part, rows in prepared(add("--metric", "rmse", source="saved")).items():
        frame = rows.frame.rename(columns=str.lower)  # a text field keeps its spelling
        pd.testing.assert_frame_equal(frame, clean[part].frame)
        assert part == "test" or rows.y.tolist() == clean[part].y.tolist()


TEXT = st.text(st.sampled_from("ab ,;\t|\"'\n\r\\é中😀\u2028\x85"), max_size=12)


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=6), st.sampled_from(",;\t|"))
@example([(" a", " b")], ",")
def test_any_cells_come_back(texts, delimiter):
    rows = [["id", "one", "two"], *([str(i), *pair] for i, pair in enumerate(texts))]
    assert cells(as_csv(rows, delimiter=delimiter, lineterminator="\r\n"), quotes=True) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'id,text\n1,"a\nb"\n2,c,d\n3,e\n',
            r"t.csv, row 3 \(line 4\): 3 cells where the header has 2",
        ),
        ('id,text\n1,a\n2,"b\n3,c\n', "row 3: a quotation mark is unclosed"),
        ('id\ttext\n1\t"a\n2\tb"\n3\tc\n', "row 2: a quoted cell holds what look like whole rows"),
        ("a,b;c\n1,2;3\n", "both ',' and ';' could separate"),
        ("id,Text,text \n1,a,b\n", "'text' twice"),
        ("id,text\n", "no rows"),
    ],
)
def test_an_ambiguous_file_is_refused(text, message):
    with pytest.raises(FoldwiseError, match=message):
        cells(text)


def test_keys_settle_what_is_ambiguous():
    assert cells('id\ttext\n1\t"a\n2\tb"\n', quotes=False)[1:] == [["1", '"a'], ["2", 'b"']]
    assert cells("a,b;c\n1,2;3\n", delimiter=";")[1] == ["1,2", "3"]


def test_one_column_keeps_its_commas_and_empty_texts():
    assert cells('text\n"a, b"\n""\n\nc; d\n') == [["text"], ["a, b"], [""], ["c; d"]]


def test_json_numbers_stay_as_typed():
    assert cells('{"id": 1e5, "a": null}\n\n{"id": 1.50}', "t.jsonl")[1:] == [
        ["1e5", ""],
        ["1.50", ""],
    ]


def test_another_encoding_is_a_key():
    Path("t.csv").write_bytes("id,text\n1,tea\n2,café\n".encode("cp1252"))
    with pytest.raises(FoldwiseError, match=r"t.csv, line 3: .*data.encoding"):
        read_table(Path("t.csv"), Data(task="binary"))
    assert read_table(Path("t.csv"), Data(task="binary", encoding="cp1252"))["text"][1] == "café"


@pytest.mark.parametrize(
    ("column", "decimal", "expected"),
    [
        (["0,5", "1,234", "-1.234,5"], None, [0.5, 1.234, -1234.5]),
        (["1,234.5", "1,234"], None, [1234.5, 1234]),
        (["1,234"], ",", [1.234]),
        (["1,234"], ".", [1234]),
        (["1,234"], None, "row 2: x is '1,234', which is ambiguous"),
        (["0,5", "1.234"], None, "row 3: x is '1.234', which is ambiguous"),
        (["1", "nan"], None, "row 3: x is 'nan', which is not a finite number"),
    ],
)
def test_numbers(column, decimal, expected):
    path = write("t.csv", [["id", "x"], *enumerate(column)])
    found = read_table(path, Data(task="binary", decimal=decimal))
    if isinstance(expected, str):
        with pytest.raises(FoldwiseError, match=expected):
            found.numbers("x")
    else:
        assert found.numbers("x").tolist() == expected


def test_limits(monkeypatch):
    monkeypatch.setattr(limits, "TEXT", 50)
    monkeypatch.setattr(limits, "ROWS", 3)
    with pytest.raises(FoldwiseError, match="row 2: a cell is over the limit of 50 characters"):
        cells([["id", "text"], [1, "a" * 51]])
    with pytest.raises(FoldwiseError, match="over the limit of 3 rows"):
        cells([["id", "text"], *enumerate("abcd")])


def test_a_cut_archive_is_refused():
    Path("t.csv.gz").write_bytes(gzip.compress(b"id,text\n" + b"1,abc\n" * 99)[:-12])
    with pytest.raises(FoldwiseError, match="cut short"):
        read_table(Path("t.csv.gz"), Data(task="binary"))


def test_new_rows_come_in_chunks_and_need_no_source(monkeypatch):
    table()
    layout = layout_of(add("--metric", "f1"))
    Path("data").rename("gone")
    monkeypatch.setattr(dispatch, "CHUNK", 3)
    assert [len(rows) for rows in layout.read_new(Path("in/test.csv"))] == [3, 3, 1]
    write("new.csv", [*read("in/test.csv"), ["r40", "again"]])
    with pytest.raises(FoldwiseError, match="row 9: id is 'r40', a duplicate"):
        list(layout.read_new(Path("new.csv")))


def test_new_stances_take_bodies_from_beside_them_or_else_from_the_source():
    fnc()
    layout = layout_of(add())
    path = write("new/pairs.csv", [["Headline", "Body ID"], ["News", 101]])
    assert next(layout.read_new(path)).texts[1][0] == sentence(101, 30)
    write("new/bodies.csv", [["Body ID", "articleBody"], [101, "Another body"]])
    assert next(layout.read_new(path)).texts[1][0] == "Another body"
    assert len(next(layout.read_new(Path("in")))) == 60


def test_articles_keep_every_code_point():
    propaganda()
    competition = add()
    train, layout = prepared(competition)["train"], layout_of(competition)
    assert train.text[0][:9] == "\ufeff😀\r\nawful"
    assert train.y[:10, 0].tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 1, 0]
    for path, count in (("in", 8), ("in/dev-articles", 8), ("in/dev-articles/article200.txt", 1)):
        assert len(next(layout.read_new(Path(path)))) == count
