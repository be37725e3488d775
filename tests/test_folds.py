"""Folds leak nothing, are level, and follow the day-one params."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from foldwise.config.competition import Validation
from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.data import folds
from foldwise.data.groups import UNSET
from foldwise.data.layouts import layout_of
from foldwise.tasks import task_named
from tests.tables import add, enter, fnc, prepared, sentence, table, write


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def split(groups, classes, **keys):
    frame = pd.DataFrame({"group": groups, "fold": UNSET})
    rows = Dataset(
        task_named("multiclass")("accuracy", tuple("abc")), frame, np.eye(3, dtype="f")[classes]
    )
    return folds.split(rows, Validation(**keys))


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 2))), st.integers(2, 6), st.integers(0, 9)
)
def test_any_groups_stay_whole_and_no_fold_is_empty(rows, count, seed):
    groups, classes = np.array([*rows, *((40 + k, 0) for k in range(count))]).T
    frame = split(groups, classes, folds=count, seed=seed).rows.frame
    assert sorted(set(frame["fold"])) == list(range(count))
    assert frame.groupby(groups)["fold"].nunique().max() == 1
    assert frame.equals(split(groups, classes, folds=count, seed=seed).rows.frame)


def test_classes_are_level_and_one_rarer_than_the_folds_is_spread():
    classes = np.repeat([0, 1, 2], [9000, 997, 3])
    fold = split(np.arange(10_000), classes).rows.frame["fold"]
    counts = pd.crosstab(fold, classes).to_numpy()
    assert np.abs(counts[:, :2] / [1800, 199.4] - 1).max() < 0.02
    assert sorted(counts[:, 2]) == [0, 0, 1, 1, 1]
    assert (fold != split(np.arange(10_000), classes, seed=1).rows.frame["fold"]).mean() > 0.7


def test_small_groups_make_room_for_a_large_one():
    fold = split(np.maximum(np.arange(5000), 900), np.zeros(5000, int)).rows.frame["fold"]
    assert np.ptp(np.bincount(fold)) < 20


def test_a_holdout_is_fold_0_and_a_subsample_keeps_folds_and_shares():
    groups, classes = np.arange(1000) // 2, np.arange(1000) // 400
    held = split(groups, classes, holdout=0.1)
    assert (held.scored, held.folds) == ([0], [0, 1, 2, 3, 4])
    assert held.rows.y[held.rows.validated_in(0)].sum(0).tolist() == [40, 40, 20]
    small = split(groups, classes, subsample=100, only_fold=3)
    assert (small.scored, len(small.rows)) == ([3], 100)
    assert np.abs(small.rows.y.sum(0) - [40, 40, 20]).max() <= 3
    with pytest.raises(FoldwiseError, match="only_fold"):
        split(groups, classes, only_fold=5)
    with pytest.raises(FoldwiseError, match="too few for 5 folds"):
        split(groups // 200, classes)


def test_duplicates_stay_together_whatever_their_case_spacing_or_order():
    def text(i):
        return sentence(i % 20) if i < 20 else f" {sentence(i % 20).upper().replace(' ', '  ')}"

    first, second = (lambda i, k=k: text(i + 1 if (i < 20) == k else i) for k in (True, False))
    for texts in ({"text": text}, {"a": first, "b": second}):
        table({"id": str, **texts})
        frame = prepared(add("--metric", "f1", "--group", "none"))["train"].frame
        assert frame["fold"][:19].tolist() == frame["fold"][20:39].tolist()
        assert frame["group"].nunique() == 20


def test_extra_rows_move_no_fold_and_never_train_on_a_validated_text():
    table()
    before = prepared(add("--metric", "f1"))["train"].frame["fold"]
    write("more.csv", [["text", "target"], [sentence(3).upper(), 1], [sentence(99), 0]])
    train = prepared(add("--metric", "f1", "--extra", "more.csv"))["train"]
    assert train.frame["fold"].tolist() == [*before, -1, -1]
    for fold in range(5):
        assert 41 in train.trained_in(fold)
        assert (40 in train.trained_in(fold)) == (fold != before[3])


def test_the_users_own_folds():
    table(targets={"target": lambda i: i % 2, "part": lambda i: [1, 2, 10, -1][i % 4]})
    train = prepared(add("--metric", "f1", "--fold-column", "part"))["train"]
    assert train.frame["fold"].tolist() == [0, 1, 2, -1] * 10


def assert_no_story_leaks(train):
    related = train.y[:, 3] == 0
    for fold in range(5):
        seen, held = train.take(train.trained_in(fold)), train.frame["fold"] == fold
        assert not set(seen.texts[1]) & set(train.texts[1][held])
        assert not set(seen.text) & set(train.text[held & related])


def test_no_headline_or_body_of_a_held_out_story_trains():
    fnc()
    train = prepared(add())["train"]
    assert train.frame["group"].nunique() == 10
    assert_no_story_leaks(train)


def test_real_stories_and_the_papers_holdout(real_data):
    source = str(real_data / "fnc-1.zip")
    train = prepared(add(source=source))["train"]
    assert train.frame["group"].nunique() == 191
    assert np.ptp(np.bincount(train.frame["fold"], train.y[:, 1])) <= 10  # of 840 that disagree
    assert_no_story_leaks(train)
    competition = add("--group", "Body ID", "--holdout", "0.1", source=source)
    frame = folds.split(layout_of(competition).read()["train"], competition.validation).rows.frame
    assert (frame["id"][frame["fold"] == 0].nunique(), frame["excluded_fold"].max()) == (169, -1)
