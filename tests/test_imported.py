"""A teammate's predictions reach the rows that they were made for, and no others."""

from dataclasses import replace

import pytest

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import Paths
from foldwise.data.prepared import Prepared
from foldwise.models.imported import Imported, ImportedModel
from foldwise.stages import run_stage
from tests.tables import add, enter, sentence, table, write


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def fitted(oof, **keys):
    """Train and test both have ids from 0."""
    table({"id": lambda i: i % 60, "text": sentence}, rows=60, tests=2)
    add("--metric", "f1")
    run_stage("prepare", params.load(), "c")
    write("oof.csv", oof)
    write("test.csv", [["id", "p"], [1, 0.75], [0, 0.5]])
    parts = dict(Prepared(Paths("c").prepared))
    model = ImportedModel(parts["train"].task, Imported(oof="oof.csv", test="test.csv", **keys), 0)
    model.fit(parts["train"], Paths("c").jobs / "hash" / "scratch")
    return model, parts


def test_predictions_are_matched_by_id_within_their_part():
    model, parts = fitted([["id", "fold", "p"], *([i, 0, i / 64] for i in range(59, -1, -1))])
    assert model.predict(parts["train"])[:, 0].tolist() == [i / 64 for i in range(60)]
    assert model.predict(parts["test"])[:, 0].tolist() == [0.5, 0.75]
    new = replace(
        parts["test"],
        frame=parts["test"].frame.assign(**{model.task.text_columns[0]: "another text"}),
    )
    with pytest.raises(FoldwiseError, match="test rows only"):
        model.predict(new)


@pytest.mark.parametrize(
    ("oof", "message"),
    [
        ([["id", "p"], *([i, 0.5] for i in range(59))], "no row for id '59'"),
        ([["id", "p"], *([i, -2.5] for i in range(60))], "row 2: p is '-2.5'.*from 0 to 1"),
        ([["id", "target"], *([i, i % 2] for i in range(60))], "holds the true labels"),
        ([["id", "target", "p"], *([i, 1, 0.5] for i in range(60))], "List 1 under `columns`"),
    ],
)
def test_wrong_files_are_refused(oof, message):
    model, parts = fitted(oof)
    with pytest.raises(FoldwiseError, match=message):
        model.predict(parts["train"])


def test_the_id_need_not_be_the_first_column():
    model, parts = fitted([["p", "ID"], *([i / 64, i] for i in range(60))])
    assert model.predict(parts["train"])[:, 0].tolist() == [i / 64 for i in range(60)]


def test_the_layout_of_foldwise_oof_needs_no_keys():
    header = ["id", "fold", "target", "prediction"]
    model, parts = fitted([header, *([i, 0, i % 2, i / 64] for i in range(60))])
    assert model.predict(parts["train"])[:, 0].tolist() == [i / 64 for i in range(60)]
