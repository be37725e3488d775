"""params.yaml is read as DVC reads it, and `add` changes only its own lines."""

import pytest
from ruamel.yaml import YAML

from foldwise.core.errors import FoldwiseError
from foldwise.params import document
from foldwise.params.editor import Editor

ENTRY = {"source": "s", "submission": "o.csv", "metric": "f1", "data": {"task": "binary"}}
RUNS = {"c-new": {"competition": "c", "model": "linear"}}
TEXT = """\
# The top
runs:
    # Mine
    d-gbm: &shared {competition: d, model: gbm}   # stays
    c-old:
        competition: c
        model: gbm

    # Also mine
    d-other:
        <<: *shared
        seeds: [0,
          1]

# Between
competitions:
    c: {source: s, submission: o.csv, metric: auc, data: {task: binary}}
    d: {source: s, submission: p.csv, metric: 'auc', data: {task: binary}}
# The end"""


@pytest.mark.parametrize(
    "value", ["1e-5", "no", "on", "010", "0o17", "1_000", ".5", "1:30", "~", ""]
)
def test_scalars_are_read_as_dvc_reads_them(value):
    assert repr(document.parse(f"a: {value}")) == repr(YAML(typ="safe").load(f"a: {value}"))


def test_a_repeated_key_is_refused_with_its_line():
    with pytest.raises(FoldwiseError, match=r"duplicate key 'a' at line 3"):
        document.parse("a: 1\nb: 2\na: 3\n")


def test_only_the_replaced_entries_lines_change():
    text = Editor(TEXT).with_competition("c", ENTRY, RUNS)
    gone = [line.split(":")[0].strip() for line in TEXT.split("\n") if line not in text.split("\n")]
    assert gone == ["c-old", "competition", "model", "c"]
    values = document.parse(text)
    assert list(values["runs"]) == ["d-gbm", "d-other", "c-new"]
    assert values["competitions"]["c"] == ENTRY


@pytest.mark.parametrize(
    "text",
    ["competitions: {}\nruns: {}", "competitions:\nruns:\n", "runs: ~  # c\n", '{"runs": {}}'],
)
def test_any_spelling_of_an_empty_file_takes_a_competition(text):
    values = document.parse(Editor(text).with_competition("c", ENTRY, RUNS))
    assert values == {"competitions": {"c": ENTRY}, "runs": RUNS}


def test_an_entry_that_others_alias_is_not_deleted():
    text = TEXT.replace("d-gbm: &shared {competition: d", "c-gbm: &shared {competition: c")
    with pytest.raises(FoldwiseError, match="alias"):
        Editor(text.replace("seeds:", "competition: d\n        seeds:")).with_competition(
            "c", ENTRY, RUNS
        )
