"""The `quick` preset's models, on made-up rows in which one word gives the answer away."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from foldwise.core.errors import FoldwiseError
from foldwise.core.links import SIGMOID
from foldwise.features import featurizer
from foldwise.features.featurizer import Featurizer
from foldwise.models.bayes import Bayes, BayesModel
from foldwise.models.gbm import Gbm, GbmModel, Start
from foldwise.models.lbfgs import Design, minimise
from foldwise.models.linear import Linear, LinearModel
from foldwise.tasks import task_named
from tests.tiny import dataset

KINDS = ["binary", "multiclass", "multilabel", "regression", "spans", "substring"]
LATIN = ["red green blue", "one two three four five six seven eight nine ten", " "]
HAN = ["红色 绿色 蓝色", "一 二 三 四 五 六 七 八 九 十", ""]


def made_up(kind, count, seed=0, pair=False, script=LATIN):
    random, cues, filler = np.random.default_rng(seed), script[0].split(), script[1].split()
    classes, texts = np.arange(count) % 3, []
    for cue in classes:
        words = [cues[cue], *random.choice(filler, 5)]
        texts.append(script[2].join(random.permutation(words)) + ".")
    columns = {"side:size": random.choice(["S", "M"], count), "fold": np.arange(count) % 2}
    second = [random.choice(["One. Two three!", "red", ""], count)] if pair else []
    y = np.eye(3, dtype=np.float32)[classes]
    if kind == "binary":
        y = y[:, :1]
    elif kind in ("spans", "substring"):
        marks = "".join(texts).replace(cues[0], "*" * len(cues[0]))
        y = np.array([[c == "*"] for c in marks], np.float32)
    task = task_named(kind)("", ("a", "b", "c"), ("a", "b")[: 1 + pair])
    return dataset(task, [texts, *second], y, **columns, excluded_fold=-1)


def with_texts(rows, *texts):
    chosen = rows.take(np.arange(len(texts))).unlabelled()
    return replace(chosen, frame=chosen.frame.assign(**{rows.text_columns[0]: list(texts)}))


def reloaded(model, rows, folder):
    folder.mkdir()
    model.fit(rows, folder)
    model.save(folder)
    fresh = type(model)(model.task, model.settings, model.seed)
    fresh.load(folder)
    return fresh


def stack(train, folder):
    """Both models, saved and loaded, as one function from rows to both predictions."""
    folder.mkdir(exist_ok=True)
    Featurizer.fit(train).save(folder)
    features = Featurizer.load(folder, train.task)
    linear = reloaded(LinearModel(train.task, Linear(), 0), train, folder / "linear")
    train = replace(train, features=features.held_out(train), inputs=linear.predict(train))
    gbm = reloaded(GbmModel(train.task, Gbm(trees=5), 0), train, folder / "gbm")

    def predict(rows):
        rows = replace(rows.unlabelled(), features=features.transform(rows))
        inputs = linear.predict(rows)
        return np.stack([inputs, gbm.predict(replace(rows, inputs=inputs))])

    return predict


@pytest.mark.parametrize("pair", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_sixty_rows_are_learnt_and_a_row_is_predicted_alike_in_any_batch(kind, pair, tmp_path):
    predict, test = stack(made_up(kind, 60, pair=pair), tmp_path), made_up(kind, 12, 1, pair)
    predictions = predict(test)
    assert predictions.dtype == np.float32
    assert np.abs(predictions - test.y).max() < 0.5
    odd = with_texts(test, "", test.text[1], " \n", "猫 🙂 unseen " * 50, "...")
    together = predict(odd)
    assert np.isfinite(together).all()
    assert np.array_equal(
        together[:, odd.units(np.array([1]))], predictions[:, test.units(np.array([1]))]
    )
    alone = [predict(odd.take(np.array([row]))) for row in range(3)]
    assert np.array_equal(np.hstack(alone), together[:, : odd.starts[3]])


@pytest.mark.parametrize("pair", [False, True])
@pytest.mark.parametrize("kind", KINDS[:3])
def test_naive_bayes_learns_and_predicts_a_row_the_same_in_any_batch(kind, pair, tmp_path):
    train, test = made_up(kind, 300, pair=pair), made_up(kind, 12, 1, pair)
    model = reloaded(BayesModel(train.task, Bayes(words=2), 0), train, tmp_path / "bayes")
    predictions = model.predict(test.unlabelled())
    assert predictions.dtype == np.float32 and ((predictions > 0.5) == test.y).mean() > 0.9
    odd = with_texts(test, "", test.text[1], "猫 🙂 unseen " * 50)
    assert np.isfinite(model.predict(odd)).all() and np.array_equal(
        model.predict(odd)[1], predictions[1]
    )
    assert np.isfinite(model.predict(odd.take(np.array([0])))).all()


@pytest.mark.parametrize("kind", ["multiclass", "spans"])
def test_a_script_without_spaces(kind, tmp_path):
    test = made_up(kind, 12, 1, script=HAN)
    assert np.abs(stack(made_up(kind, 90, script=HAN), tmp_path)(test) - test.y).max() < 0.5


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "spans"])
def test_a_class_that_the_fold_lacks_is_unlikely_but_possible(kind, tmp_path):
    rows = made_up(kind, 60)
    predictions = stack(rows.take(np.flatnonzero(np.arange(60) % 3)), tmp_path)(rows)[..., 0]
    assert 0 < predictions.max() < 0.1


@pytest.mark.parametrize("pair", [False, True])
@pytest.mark.parametrize("texts", [["one"], ["", ""], ["a", "b", "c"]])
def test_next_to_nothing_to_train_on(texts, pair, tmp_path):
    rows = made_up("multiclass", 9, pair=pair)
    predictions = stack(replace(with_texts(rows, *texts), y=rows.y[: len(texts)]), tmp_path)(rows)
    assert np.allclose(predictions.sum(axis=2), 1)


def test_the_same_seed_saves_the_same_bytes(tmp_path):
    def saved(folder):
        stack(made_up("multiclass", 60, pair=True), folder)
        return [file.read_bytes() for file in sorted(folder.rglob("*.*"))]

    assert saved(tmp_path / "first") == saved(tmp_path / "second")


def test_regression_does_not_depend_on_the_targets_units(tmp_path):
    rows = made_up("regression", 60)
    plain = stack(rows, tmp_path / "plain")(rows)
    large = stack(replace(rows, y=rows.y * 1e9 + 5e9), tmp_path / "large")(rows)
    assert np.allclose(large / 1e9 - 5, plain, atol=0.02)


def test_what_a_token_means_can_depend_on_a_side_column(tmp_path):
    wanted = ["red", "tan"] * 20
    texts = ["red tan", "red tan", "tan red", "tan red"] * 10
    marks = "".join(t.replace(w, "***") for t, w in zip(texts, wanted, strict=True))
    y = np.array([[c == "*"] for c in marks], np.float32)
    rows = dataset(task_named("substring")("jaccard"), [texts], y, **{"side:x": wanted})
    model = reloaded(LinearModel(rows.task, Linear(), 0), rows, tmp_path / "model")
    assert np.array_equal(model.predict(rows) > 0.5, y)


def test_training_rows_get_features_as_if_their_fold_were_new():
    rows = made_up("binary", 4)
    rows = replace(with_texts(rows, "a odd", "a b", "a odd", "a b"), y=rows.y)
    features = Featurizer.fit(rows).held_out(rows)
    assert features.values[:, features.names.index("style:unseen share")].tolist() == [0.5] * 4


@pytest.mark.parametrize("kind", ["binary", "spans"])
def test_features_made_in_batches_are_the_same(kind, monkeypatch):
    rows = made_up(kind, 12, pair=True)
    fitted = Featurizer.fit(rows)
    whole = fitted.transform(rows)
    monkeypatch.setattr(featurizer, "BATCH", 200)
    assert np.array_equal(fitted.transform(rows).values, whole.values)


def test_families_choose_the_features(tmp_path):
    def importance(rows):
        rows = replace(rows, features=Featurizer.fit(rows).transform(rows))
        model = GbmModel(rows.task, Gbm(trees=2, families=("baseline",)), 0)
        model.fit(rows, tmp_path)
        return model.notes["importance"]

    gains = importance(made_up("binary", 60, pair=True))
    assert len(gains) == 44
    assert max(gains.values()) > 0
    with pytest.raises(FoldwiseError, match="no such feature; choose from: side, style"):
        importance(made_up("binary", 60))


def test_a_saved_gbm_ignores_new_features_and_names_lost_ones(tmp_path):
    rows = made_up("multiclass", 60, pair=True)
    every = Featurizer.fit(rows).transform(rows)
    earlier = [name for name in every.names if not name.startswith("wording:")]
    then = replace(rows, features=every.named(earlier))
    model = reloaded(GbmModel(rows.task, Gbm(trees=5), 0), then, tmp_path / "gbm")
    assert np.array_equal(model.predict(replace(rows, features=every)), model.predict(then))
    with pytest.raises(FoldwiseError, match=f"gone since training .{earlier[0]}"):
        model.predict(replace(rows, features=every.named(earlier[1:])))


def test_wording_counts_most_early_and_where_the_claim_is():
    claim, other = "The moon is a hoax.", "Cats sleep all day."
    bodies = [f"{claim} {other}", f"{other * 9} {claim}", "The moon is round. Cats are a hoax."]
    rows = dataset(task_named("binary")("", fields=("a", "b")), ["Moon is round", bodies])
    names = ["wording:debunking early", "wording:debunking at the claim"]
    early, at_claim = Featurizer.fit(rows).transform(rows).named(names).values.T
    assert early[0] > early[2] > early[1]
    assert at_claim.round(2).tolist() == [1, 1, 0]


def test_the_solver_on_factors_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr("foldwise.models.lbfgs.TOLERANCE", 0)
    random = np.random.default_rng(0)
    left, right = (random.normal(size=shape).astype("f4") for shape in [(200, 6), (6, 9)])
    y = (left[:, :1] + random.normal(size=(200, 1)) > 0).astype("f4")
    design, scale = Design([[csr_array(left), csr_array(right)]]), np.full((9, 1), 0.5, "f4")
    weights, _ = minimise(
        design, partial(SIGMOID.loss_and_gradient, y=y), np.zeros_like(y), scale, 100
    )
    theirs = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-8).fit(left @ right, y[:, 0])
    assert np.allclose(weights.T, theirs.coef_, atol=0.01)


def test_a_stacker_never_turns_its_input_upside_down():
    y = np.float32([[0], [1]] * 20)
    inputs = 0.6 - 0.2 * y
    logits = Start.fit(SIGMOID, inputs, y).logits(SIGMOID, inputs)
    assert logits[0] == logits[1]
