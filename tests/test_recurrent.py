from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from foldwise.core.dataset import Features
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_json, write_json
from foldwise.models import model_named
from foldwise.models.reader import Reader
from foldwise.nn import rnn
from foldwise.nn.bimpm import best_cosines, cosines
from foldwise.nn.config import Matching
from foldwise.nn.lexicon import tokenize
from foldwise.nn.word_examples import WordExamples
from foldwise.tasks import task_named
from tests.tiny import dataset

SYSTEMS = [
    ("birnn", {"encoding": "unconditional"}),
    ("birnn", {"encoding": "conditional", "cell": "lstm"}),
    ("birnn", {"encoding": "concatenated"}),
    ("reader", {"attention": "simple"}),
    ("reader", {"attention": "full", "train_vectors": True}),
    ("bimpm", {"perspectives": 4}),
    ("bimpm", {"perspectives": 4, "matchings": get_args(Matching)}),
    ("lstm-gru", {}),
]


@pytest.fixture
def vectors(tmp_path):
    path = tmp_path / "v.txt"
    path.write_text("good 2 0 0\ngreat 2 .1 0\nbad -2 0 0\nawful -2 .1 0\nthe 0 1 0\nday 0 0 1\n")
    return (str(path),)


def moods(count=64, words=("bad", "good"), kind="binary", pair=True):
    """The main text holds one word that gives the label, among a varying number of others."""
    random = np.random.default_rng(0)
    y = np.arange(count) % 2

    def text(*more):
        filler = random.choice(["the", "day", "Zork"], random.integers(4))
        return " ".join(random.permutation([*filler, *more]))

    main = [text(words[label]) for label in y]
    texts = [[text() for _ in y], main] if pair else [main]
    targets = y[:, None] if kind in ("binary", "regression") else np.eye(2)[y]
    labels = ("y",) if kind == "regression" else ("no", "yes")
    task = task_named(kind)("rmse", labels, ("a", "b")[: 1 + pair])
    return dataset(task, texts, targets.astype(np.float32), group=range(count))


def trained(name, rows, folder, **keys):
    """The model as it is loaded from its files, and the notes of its training."""
    small = {"hidden": 8, "epochs": 6, "batch_size": 16, "learning_rate": 0.03}
    settings = model_named(name).config(**small | keys)
    model, loaded = (model_named(name)(rows.task, settings, 0) for _ in range(2))
    model.fit(rows, folder)
    model.save(folder)
    loaded.load(folder)
    return loaded, model.notes


@pytest.mark.parametrize(("name", "keys"), SYSTEMS)
def test_learns_new_words_get_vectors_and_padding_changes_nothing(name, keys, vectors, tmp_path):
    model, _ = trained(name, moods(), tmp_path, vectors=vectors, **keys)
    new = moods(16, words=("awful", "GREAT"))
    predictions = model.predict(new.unlabelled())
    assert ((predictions > 0.5) == new.targets).mean() >= 0.9
    # Half-trained weights, whose predictions are not yet pinned to 0 or 1.
    model, _ = trained(name, moods(), tmp_path, vectors=vectors, **keys | {"epochs": 1})
    alone = [model.predict(new.take(np.array([row]))) for row in range(len(new))]
    np.testing.assert_allclose(np.concatenate(alone), model.predict(new), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("reader", "multiclass"), ("birnn", "regression"), ("lstm-gru", "multilabel")],
)
def test_single_texts_of_any_task_without_vectors(name, kind, tmp_path):
    rows = moods(kind=kind, pair=False)
    model, _ = trained(name, rows, tmp_path, choose_epoch=0.2)
    assert np.abs(model.predict(rows) - rows.targets).mean() < 0.15
    empty = dataset(rows.task, [[""]])
    assert np.isfinite(model.predict(empty)).all()


def test_features_and_side_columns_reach_the_classifier(tmp_path):
    rows = moods(words=("day", "day"))
    values = np.hstack([1000 * rows.targets, np.full_like(rows.targets, np.nan)])
    featured = replace(rows, features=Features(("a", "b"), values, np.ones(len(rows), np.int64)))
    sided = replace(rows, frame=rows.frame.assign(**{"side:mood": ["low", "high"] * 32}))
    for given, keys in ((featured, {"features": True}), (sided, {})):
        model, _ = trained("reader", given, tmp_path, **keys)
        assert ((model.predict(given) > 0.5) == rows.targets).all()


@pytest.mark.parametrize("release", ["this", "0.1.0"])
def test_a_saved_model_ignores_features_that_came_later(release, tmp_path):
    rows = moods()
    values = np.hstack([rows.targets, 1 - rows.targets, rows.targets])
    every = Features(("a", "wording:b", "c"), values, np.ones(len(rows), np.int64))
    then = replace(rows, features=every.named(["a", "c"]))
    model, _ = trained("reader", then, tmp_path, features=True, epochs=1)
    expected = model.predict(then)
    (file,) = tmp_path.rglob("words.json")
    if release == "0.1.0":
        write_json(file, {k: v for k, v in read_json(file).items() if k != "names"})
    model.load(file.parent)
    assert np.array_equal(model.predict(replace(rows, features=every)), expected)


def test_notes_and_repeatability(vectors, tmp_path):
    rows = moods()
    keys = {"vectors": vectors, "max_length": 3, "epochs": 1}
    (first, notes), (second, _) = (trained("reader", rows, tmp_path, **keys) for _ in range(2))
    assert first.predict(rows).tobytes() == second.predict(rows).tobytes()
    assert notes["truncated"] == (rows.texts[1].str.count(" ") >= 3).mean()
    assert 0.5 < notes["coverage"] < 1
    assert len(notes["attention"]) == 2
    for shown in notes["attention"]:
        assert len(shown["tokens"]) == len(shown["weights"])
        assert sum(shown["weights"]) == pytest.approx(1, abs=1e-3)


def test_changed_vectors_are_refused(vectors, tmp_path):
    model, _ = trained("birnn", moods(), tmp_path, vectors=vectors, epochs=1)
    (tmp_path / "v.txt").write_text("good 0 2 0\n")
    with pytest.raises(FoldwiseError, match="not the word vectors that the model was trained with"):
        model.load(tmp_path)


def test_bundles_use_every_row_once_and_encode_each_body_once():
    bodies = [f"body {n % 400}" for n in range(3200)]
    rows = dataset(task_named("binary")("f1", fields=("a", "b")), ["a", bodies])
    examples = WordExamples(rows, Reader(), "shared")
    batches = examples.training_batches(np.arange(3200), 32, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(3200))
    bodies = [len(examples.batch(batch)["main"]) for batch in batches]
    assert 7.5 < np.mean(bodies) <= 8


def test_tokens_are_cut_as_glove_has_them():
    expected = ["Do", "n't", "Ann", "'s", "$", "###", ",", "हिन्दी", "中", "文"]
    assert tokenize("Don’t Ann's $###, हिन्दी 中文") == expected


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_our_rnn_equals_pytorchs_on_packed_sequences(cell, monkeypatch):
    monkeypatch.setattr(rnn, "BLOCK", 9)
    torch.manual_seed(0)
    ours = rnn.BiRNN(cell, 4, 5)
    theirs = getattr(torch.nn, cell.upper())(4, 5, bidirectional=True)
    torch.nn.utils.vector_to_parameters(
        torch.nn.utils.parameters_to_vector(ours.parameters()), theirs.parameters()
    )
    inputs, start = torch.randn(3, 7, 4, requires_grad=True), torch.randn(3, 10, requires_grad=True)
    lengths, first = torch.tensor([4, 7, 1]), torch.stack(start.chunk(2, 1))
    packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
    states, last = theirs(packed, first if cell == "gru" else (first, torch.zeros_like(first)))
    expected = pad_packed_sequence(states, batch_first=True)[0]
    encoded = ours(inputs, lengths, start)
    found = encoded.states * encoded.mask[..., None]
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(encoded.final, torch.cat([*(last if cell == "gru" else last[0])], 1))
    weights = torch.randn_like(found)
    torch.testing.assert_close(
        torch.autograd.grad(found, [inputs, start, *ours.parameters()], weights),
        torch.autograd.grad(expected, [inputs, start, *theirs.parameters()], weights),
    )


def test_matching_equals_the_papers_cosine():
    torch.manual_seed(0)
    lead, main, weights = torch.randn(1, 3, 6), torch.randn(1, 5, 6), torch.randn(4, 6)
    every = cosine_similarity(lead[0, :, None, None] * weights, main[0, :, None] * weights, dim=3)
    texts = rnn.Encoded(lead, torch.tensor([2])), rnn.Encoded(main, torch.tensor([4]))
    for_lead, for_main = best_cosines(*texts, weights.square())
    torch.testing.assert_close(for_lead[0, :2], every[:2, :4].amax(1))
    torch.testing.assert_close(for_main[0, :4], every[:2, :4].amax(0))
    torch.testing.assert_close(cosines(main, lead[:, :1], weights.square())[0], every[0])


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_a_new_network_can_be_made_to_remember_its_first_word(cell):
    torch.manual_seed(0)
    network, words = rnn.BiRNN(cell, 3, 50), torch.randn(1, 60, 3, requires_grad=True)

    def first_words_effect():
        final = network(words, torch.tensor([60])).final[:, :50]
        return torch.autograd.grad(final.square().sum(), words)[0][0, 0].abs().sum()

    assert first_words_effect() < 1e-8
    network.remember(60)
    assert first_words_effect() > 1e-5
