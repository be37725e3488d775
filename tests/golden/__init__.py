"""Tiny fixed problems, and the predictions that each version of a built-in model makes on them.

Jobs are hashed by their model's `version`, so a model whose predictions change under the same
version would leave stale jobs in use. `python -m tests.golden` records a new version or case.
"""

import json
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

import numpy as np

from foldwise.core.dataset import Features
from foldwise.models import model_named
from foldwise.tasks import task_named
from tests.tiny import dataset, tiny_encoder

FOLDER = Path(__file__).parent
CUES, FILLER = ["good", "bad", "not"], ["the", "and", "was", "day", "very", "x9", "Zork."]
TRAIN, TEST = 48, 3


def noise(name, *shape):
    """Uniform on [0, 1), from a generator whose stream NumPy has frozen."""
    return np.random.RandomState(zlib.crc32(name.encode())).random_sample(shape).astype(np.float32)


@dataclass(frozen=True)
class Case:
    kind: str
    keys: dict = field(default_factory=dict)
    pair: bool = False
    classes: int = 3
    stacked: bool = False

    def rows(self):
        count = TRAIN + TEST
        label = np.arange(count) % self.classes
        draws = (noise("words", 2, count, 20) * len(FILLER)).astype(int)
        first, second = (
            [
                " ".join(FILLER[word] for word in words[: 1 + words[0] ** 2 // 2])
                + f" {CUES[cue % 3]} {FILLER[words[-1]]}"
                for words, cue in zip(draw, cues, strict=True)
            ]
            for draw, cues in zip(draws, (label, label * (np.arange(count) % 4 > 0)), strict=True)
        )
        y = np.eye(self.classes)[label]
        marks = "".join(first).replace("good", "####")
        y = {
            "binary": y[:, :1],
            "multiclass": y,
            "multilabel": y,
            "regression": 2 + y[:, :2] + noise("targets", count, 2),
            "spans": np.array([[mark == "#"] for mark in marks]),
        }[self.kind].astype(np.float32)
        labels = tuple(map(str, range(max(2, y.shape[1]))))
        task = task_named(self.kind)("accuracy", labels, ("a", "b")[: 1 + self.pair])
        columns = {"side:size": np.where(draws[0, :, 1] % 2, "S", "M"), "group": np.arange(count)}
        rows = dataset(task, [first, second][: 1 + self.pair], y, **columns, fold=0)
        # For spans, features have a row for each token, and the full stop is one.
        tokens = [text.count(" ") + text.count(".") + 1 for text in first]
        counts = np.array(tokens if task.per_character else [1] * count)
        values = np.repeat(label, counts)[:, None] + 2 * noise("features", counts.sum(), 4)
        features = Features(tuple(f"style:{n}" for n in range(4)), values.astype("f4"), counts)
        inputs = 0.1 + 0.2 * y.clip(0, 1) + 0.6 * noise("inputs", *y.shape)
        return replace(rows, features=features, inputs=inputs if self.stacked else None)


KINDS = ["binary", "multiclass", "multilabel", "regression", "spans"]
# Dropout is off, as PyTorch draws its masks differently on different processors.
NETWORK = {"epochs": 2, "batch_size": 16, "learning_rate": 0.01, "dropout": 0.0}
WORDS = NETWORK | {"hidden": 4, "classifier_hidden": 8}
ENCODER = NETWORK | {"learning_rate": 1e-3, "precision": "fp32", "max_length": 24}
CASES = {
    "bayes": {kind: Case(kind) for kind in KINDS[:3]}
    | {f"many {kind}": Case(kind, classes=33) for kind in KINDS[1:3]}
    | {"pair": Case("binary", pair=True)},
    "linear": {kind: Case(kind) for kind in KINDS}
    | {"many classes": Case("multiclass", classes=33)}
    | {f"pair {kind}": Case(kind, pair=True) for kind in ("binary", "spans")},
    "gbm": {kind: Case(kind, {"trees": 8}) for kind in KINDS}
    | {f"stacked {kind}": Case(kind, {"trees": 8}, stacked=True) for kind in KINDS},
    "transformer": {kind: Case(kind, ENCODER) for kind in KINDS}
    | {
        "crf": Case("spans", ENCODER | {"crf": True}),
        "pair": Case("binary", ENCODER | {"undersample": 0.5, "head": "cnn"}, pair=True),
        "packed": Case("binary", ENCODER | {"packing": "always", "encoder_dropout": False}),
    },
    "cosine": {kind: Case(kind, pair=True) for kind in ("binary", "regression")},
    "birnn": {
        "concatenated": Case("multiclass", WORDS | {"undersample": 0.5}, pair=True),
        "conditional": Case("binary", WORDS | {"encoding": "conditional"}, pair=True),
    },
    "reader": {
        "conditional loss": Case("multiclass", WORDS | {"conditional_label": "0"}, pair=True),
        "features": Case("regression", WORDS | {"features": True, "average": 0.5}),
    },
    "bimpm": {"multiclass": Case("multiclass", WORDS | {"perspectives": 3}, pair=True)},
    "lstm-gru": {"multilabel": Case("multilabel", WORDS)},
}


def fixed_encoder(folder):
    """A tiny BERT whose weights do not depend on how transformers initialises one."""
    from safetensors.numpy import load_file, save_file

    file = Path(tiny_encoder(folder)) / "model.safetensors"
    weights = {
        name: (noise(name, *weight.shape) - 0.5) / 4 if weight.ndim > 1 else weight
        for name, weight in load_file(file).items()
    }
    save_file(weights, file, {"format": "pt"})
    return str(folder)


def fitted(name, case, folder):
    """The model as it is loaded from its files, and rows that it has not seen."""
    kind, rows, keys = model_named(name), case.rows(), case.keys
    if "encoder" in kind.config.__dataclass_fields__:
        keys = keys | {"encoder": fixed_encoder(folder / "encoder")}
    model, loaded = (kind(rows.task, kind.config(**keys), 0) for _ in range(2))
    with mock.patch("foldwise.nn.device.Device.choose", _fp32_cpu):
        model.fit(rows.take(np.arange(TRAIN)), folder)
        model.save(folder)
        loaded.load(folder)
    return loaded, rows.take(np.arange(TRAIN, TRAIN + TEST)).unlabelled()


def _fp32_cpu(*_):
    from foldwise.nn.device import Device

    return Device("cpu", "fp32")


def recorded(name):
    """Version, then case, to the flattened predictions."""
    file = FOLDER / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else {}
