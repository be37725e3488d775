"""What `add` concludes from the test file and from its quick trial, and what the report adds."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from foldwise.core.paths import Paths
from foldwise.data.detect.drift import drift
from foldwise.data.detect.dummy import is_dummy
from foldwise.data.readers.table import strings
from foldwise.ensemble.blend import saved_summary
from tests import workspaces
from tests.tables import add, enter, prepared, table

ROWS = 400
ID = {"id": str}


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)


def chance(*seed):
    return random.Random(repr(seed)).random()


def words(*seed, count=8):
    return " ".join(f"word{int(300 * chance(seed, k))}x" for k in range(count))


def label(i):
    return int(chance("label", i) < 0.5)


def cue(i):
    """A text that tells the label of most rows."""
    return f"{words(i)} {['dull', 'fine'][label(i) ^ (chance('slip', i) < 0.15)]}"


def competition(inputs, targets=None, tests=100, copied=False, rows=ROWS):
    if copied:
        inputs = {name: lambda i, make=make: make(i % rows) for name, make in inputs.items()}
    table(ID | inputs, targets or {"target": label}, rows=rows, tests=tests)


@pytest.mark.parametrize(
    ("train", "test", "copied", "dummy"),
    [
        (36_000, 36, 36, True),
        (3000, 7, 0, True),
        (5000, 300, 300, True),
        (5000, 300, 40, False),
        (120, 40, 0, False),
    ],
)
def test_a_dummy_file_is_tiny_or_copied(train, test, copied, dummy):
    assert is_dummy(train, test, copied) == dummy


def by_shop(i):
    return round(2 * chance("shop", i // 10) + chance(i), 2)


@pytest.mark.parametrize("place", ["side", "pair", "train", "numbered"])
def test_beside_a_dummy_file_a_column_that_changes_the_score_groups_the_rows(place, capsys):
    def shop(i):
        return {"pair": words("shop", i // 10), "numbered": i // 10}.get(place, f"s{i // 10}")

    inputs = {"text": lambda i: f"{words(i)} sign{i // 10}", "shelf": lambda i: f"n{i % 7}"}
    targets = {"target": by_shop}
    (targets if place == "train" else inputs)["shop"] = shop
    competition(inputs, targets, tests=5, copied=True)
    added = add("--metric", "pearson")
    assert (added.validation.group, added.validation.leave_out) == ("shop", None)
    assert ("shop" in added.data.text) == (place == "pair")
    assert prepared(added)["train"].frame["group"].nunique() == ROWS / 10
    told = capsys.readouterr().out
    assert "dummy file" in told and "on new values of 'shop'" in told
    assert add("--metric", "pearson", "--group", "none").validation.group is None


def test_small_groups_are_found_in_a_file_far_larger_than_the_sample():
    targets = {"target": lambda i: round(chance(i // 3), 2), "author": lambda i: f"a{i // 3}"}
    competition({"text": lambda i: f"{words(i, count=2)} by{i // 3}"}, targets, 5, rows=15_000)
    assert add("--metric", "rmse").validation.group == "author"


def test_a_real_test_file_that_shares_the_values_is_believed():
    competition(
        {"text": words, "shop": lambda i: f"s{i % 40}"},
        {"target": lambda i: by_shop(i % 40 * 10) + 2 * chance(i)},
    )
    added = add("--metric", "pearson")
    assert (added.validation.group, added.data.side) == (None, ("shop",))


def test_nothing_is_concluded_from_a_dummy_file():
    inputs = {
        "text": cue,
        "shop": lambda i: f"s{i // 10}",  # all new in the test file, and of no consequence
        "stars": lambda i: 0 if i >= ROWS else i % 5,
        "day": lambda i: 3 * i + chance(i),
    }
    targets = {"target": label, "verdict": lambda i: f"{'ab'[label(i)]}{'xyz'[i % 3]}"}
    competition(inputs, targets, tests=30)
    added = add("--metric", "auc")
    assert (added.validation.group, added.validation.leave_out) == (None, None)
    assert added.data.side == ("shop", "stars", "day")


def test_two_groups_are_each_left_out_in_the_report(capsys):
    def text(i):
        return f"{words(i)} {[['aaaa', 'bbbb'], ['cccc', 'eeee']][i % 2][label(i)]}"

    competition({"text": text, "rule": lambda i: "ab"[i % 2]}, tests=6, copied=True)
    workspaces.add("in", "c", "--metric", "auc", runs={"linear": {"model": "linear"}})
    workspaces.repro("c", ("blend", "report"))
    figures = json.loads(Path("reports/c/metrics.json").read_text())
    left = figures["left-out"]
    assert (left["column"], left["runs"], list(left["values"])) == ("rule", "c-linear", ["a", "b"])
    assert min(figures["cv"], left["seen"]) > 0.95 and left["score"] == pytest.approx(0.5, abs=0.1)
    told, page = capsys.readouterr().out, Path("reports/c/index.html").read_text()
    assert all(f"{left['score']:.4f}" in each and "c-linear" in each for each in (told, page))
    assert "kinder" not in told + page and "Adversarial" not in page


DRIFTING = {
    "outside the range": lambda i: 1000 * i + int(900 * chance(i)),
    "lie outside": lambda i: f"{2020 + (i >= ROWS)}-03-{1 + i % 28:02}T10:{i // 28:02}",
    "in every test row": lambda i: 0 if i >= ROWS else i % 4,
    "in 98% of the test rows": lambda i: i % 4 if i < ROWS else int(i < ROWS + 2),
    "values that train lacks": lambda i: f"v{i % 5 + 3 * (i >= ROWS)}",
    "is empty in": lambda i: "" if i >= ROWS + 20 else i % 4,
    "distributed quite unlike": lambda i: round(
        0.1 + 0.1 * chance(i) if i >= ROWS else chance(i), 3
    ),
}


@pytest.mark.parametrize("reason", DRIFTING)
def test_a_side_column_that_differs_in_test_is_left_out(reason, capsys):
    competition({"text": cue, "odd": DRIFTING[reason], "kind": lambda i: "abc"[i % 3]})
    assert add("--metric", "auc").data.side == ("kind",)
    told = capsys.readouterr().out
    assert reason in told and "--side" in told
    assert add("--metric", "auc", "--side", "odd", "kind").data.side == ("odd", "kind")


@pytest.mark.parametrize("tests", [8, 30, 2000])
def test_columns_from_one_distribution_do_not_drift(tests):
    rng = np.random.default_rng(0)
    for _ in range(5):
        size = 300 + tests
        for values in (rng.normal(size=size), rng.zipf(1.3, size), rng.random(size) < 0.02):
            for cells in (strings(values.astype(str)), "v" + strings(values.astype(str))):
                assert drift(cells[:300], cells[300:]) is None


def test_known_categories_in_other_proportions_do_not_drift():
    assert drift(strings(["web"] * 80 + ["app"] * 20), strings(["web"] * 20 + ["app"] * 80)) is None


def votes(i, k):
    return int(100 * chance("votes", i, k))


GIVEAWAYS = {
    "a noisy copy": ({"a": lambda i: label(i) ^ (chance(i) < 0.02)}, label, "auc"),
    "a finer label": ({"a": lambda i: f"{'xy'[label(i)]}{i % 6}"}, label, "f1"),
    "a score that was cut": ({"a": lambda i: votes(i, 0)}, lambda i: int(votes(i, 0) > 80), "auc"),
    "counts of votes": (
        {name: lambda i, k=k: votes(i, k) for k, name in enumerate("abc")},
        lambda i: "xyz"[np.argmax([votes(i, k) for k in range(3)])],
        "macro-f1",
    ),
    "each rater's vote": (
        {name: lambda i, k=k: votes(i, k) % 2 for k, name in enumerate("abcde")},
        lambda i: int(sum(votes(i, k) % 2 for k in range(5)) > 2),
        "auc",
    ),
    "parts of a sum": (
        {name: lambda i, k=k: votes(i, k) for k, name in enumerate("ab")},
        lambda i: (votes(i, 0) + votes(i, 1)) / 7,
        "rmse",
    ),
}


@pytest.mark.parametrize("case", GIVEAWAYS)
def test_columns_that_give_the_target_away_are_left_out_and_an_honest_one_stays(case, capsys):
    leaks, target, metric = GIVEAWAYS[case]
    values = sorted(map(target, range(ROWS)))

    def hint(i):
        return "pq"[(target(i) > values[ROWS // 2 - 40]) ^ (chance("hint", i) < 0.3)]

    competition({"text": words, "hint": hint, **leaks}, {"target": target})
    assert add("--metric", metric).data.side == ("hint",)
    assert capsys.readouterr().out.count("gives the target away") == len(leaks)


def example(name):
    return lambda i: words(name, int(80 * chance(name, i)), count=30)


def test_the_text_is_the_column_that_predicts_the_target(capsys):
    examples = {name: example(name) for name in ("sample_1", "sample_2", "notes")}
    competition({"comment": cue, **examples})
    data = add("--metric", "auc").data
    assert (data.text, data.side) == (("comment",), tuple(examples))
    assert "predicts the target best" in capsys.readouterr().out


@pytest.mark.parametrize("others", [[], ["notes"], ["notes", "source"]])
def test_texts_that_predict_only_together_are_a_pair(others):
    def second(i):
        return f"{words(i if label(i) else -i - 1, count=5)} {words('more', i, count=3)}"

    competition({"claim": words, "reply": second} | {name: example(name) for name in others})
    assert add("--metric", "auc").data.text == ("claim", "reply")


def test_a_pair_stays_whole_though_a_linear_model_reads_only_one_half():
    premise = {"premise": lambda i: words("premise", i, count=14)}
    competition(premise | {"hypothesis": cue, "title": lambda i: words("title", i, count=4)})
    assert add("--metric", "auc").data.text == ("premise", "hypothesis")


def test_near_copies_share_a_fold_so_random_labels_score_at_chance():
    def text(i):
        return ["{}", "RT @someone: {}", "{}!", f"{{}} http://t.co/{i}"][i % 4].format(
            words(i // 4)
        )

    competition({"text": text}, {"target": lambda i: label(i // 4)})
    workspaces.add("in", "c", "--metric", "auc", runs={"linear": {"model": "linear"}})
    workspaces.repro("c", ("blend",))
    assert saved_summary(Paths("c").blend)["cv"] == pytest.approx(0.5, abs=0.15)


def test_one_labelled_file_gives_a_report_that_speaks_of_no_test_rows(capsys):
    competition({"text": cue})
    for name in ("test", "sample_submission"):
        Path(f"in/{name}.csv").unlink()
    workspaces.add("in", "c", "--metric", "auc", runs={"linear": {"model": "linear"}})
    workspaces.repro("c", ("blend", "report"))
    told, page = capsys.readouterr().out, Path("reports/c/index.html").read_text()
    assert "nested CV auc 0.8" in told and "foldwise predict" in page
    assert "dummy" not in told + page and "submissions/" not in told + page


def test_a_telling_title_does_not_replace_a_review_that_predicts_too():
    def title(i):
        return f"{words('title', i, count=1)} {['poor', 'great'][label(i) ^ (chance(i) < 0.05)]}"

    competition({"title": title, "review": cue})
    data = add("--metric", "auc").data
    assert (data.text, data.side) == (("review",), ("title",))


def shop_sign(i):
    return f"{words(i)} sign{i // 10}"


def test_a_value_that_test_shares_does_not_hide_that_the_others_are_new():
    shop = {"shop": lambda i: "[closed]" if i % 17 == 0 else f"s{i // 10}"}
    competition({"text": shop_sign, **shop}, {"target": by_shop})
    assert add("--metric", "pearson").validation.group == "shop"


@pytest.mark.parametrize(("name", "group"), [("Author", "Author"), ("theme", None)])
def test_a_real_test_file_without_the_authors_is_taken_to_have_new_ones(name, group):
    competition({"text": shop_sign}, {"target": by_shop, name: lambda i: f"s{i // 10}"})
    assert add("--metric", "pearson").validation.group == group


def test_a_value_that_most_rows_have_makes_no_fold():
    def language(i):
        return "tr" if i >= ROWS else "en" if i % 10 else f"l{i % 50}"

    competition({"text": cue, "language": language})
    assert add("--metric", "auc").validation.group is None


@pytest.mark.parametrize(("name", "per_value"), [("label_id", 1), ("name", 1), ("family", 4)])
def test_the_label_or_its_family_never_groups_the_rows(name, per_value):
    inputs = {"text": lambda i: f"{words(i)} c{i % 24}", name: lambda i: f"f{i % 24 // per_value}"}
    competition(inputs, {"target": lambda i: f"c{i % 24}"}, tests=5, copied=True)
    added = add("--metric", "accuracy")
    assert (added.validation.group, added.validation.leave_out) == (None, None)


def test_a_column_that_names_one_of_very_many_classes_is_left_out():
    inputs = {"text": words, "code": lambda i: f"k{i % 200}", "shelf": lambda i: f"n{i % 7}"}
    competition(inputs, {"target": lambda i: f"c{i % 100}"}, rows=800)
    assert add("--metric", "accuracy").data.side == ("shelf",)
