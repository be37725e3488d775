"""Models in a workspace's `pipeline/models/`, and what every model says about its keys."""

import subprocess
import sys

import numpy as np
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import opened
from foldwise.models import model_named, model_names
from tests.tiny import moods

AVERAGE = """\
from dataclasses import dataclass

import numpy as np

from foldwise.core.files import read_arrays, write_arrays
from foldwise.models import Model, key


@dataclass(frozen=True, kw_only=True)
class Settings:
    shrink: float = key(0.0, "How far predictions move towards one half.", ge=0, le=1)


class AverageModel(Model[Settings]):
    def fit(self, rows, scratch):
        self.mean = rows.targets.mean(axis=0)

    def save(self, folder):
        write_arrays(folder / "mean.safetensors", {"mean": self.mean})

    def load(self, folder):
        self.mean = read_arrays(folder / "mean.safetensors")["mean"]

    def predict(self, rows):
        score = self.mean + self.settings.shrink * (0.5 - self.mean)
        return np.tile(score, (rows.starts[-1], 1))
"""
RETURN = "np.tile(score, (rows.starts[-1], 1))"
NETWORK = """\
import numpy as np
from torch import nn

from foldwise.models.neural import Examples, NeuralModel, Training


class Counts(Examples):
    def __init__(self, rows):
        self.rows, self.row, self.lengths = rows, np.arange(len(rows)), np.ones(len(rows), int)

    def batch(self, index):
        batch = {"x": self.rows.text.iloc[index].str.count("good").to_numpy("f4")[:, None] - 0.5}
        return batch if self.rows.y is None else batch | {"y": self.rows.y[index]}


class Network(nn.Linear):
    def forward(self, batch):
        return super().forward(batch["x"])


class CountingModel(NeuralModel[Training]):
    def new_network(self, _):
        return Network(1, self.task.width)

    saved_network = new_network

    def save_setup(self, folder):
        pass

    def encode(self, rows):
        return Counts(rows)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pipeline/models").mkdir(parents=True)
    (tmp_path / "pipeline/__init__.py").touch()
    (tmp_path / "pipeline/models/__init__.py").touch()
    with opened(tmp_path):
        yield tmp_path / "pipeline/models"


def loaded(name, rows, scratch, **keys):
    kind = model_named(name)
    model, fresh = (kind(rows.task, kind.config(**keys), 0) for _ in range(2))
    model.fit(rows, scratch)
    model.save(scratch)
    fresh.load(scratch)
    return fresh


@pytest.mark.parametrize(
    ("file", "name"), [("average", "average"), ("my_mean", "my-mean"), ("linear", "linear")]
)
def test_a_file_is_found_by_its_name_even_that_of_a_built_in(file, name, folder, tmp_path):
    (folder / f"{file}.py").write_text(AVERAGE)
    rows = moods(20)
    model = loaded(name, rows, tmp_path, shrink=0.5)
    assert model.user_file == folder / f"{file}.py" and file in model_names()
    np.testing.assert_allclose(model.checked_predictions(rows), rows.y.mean() / 2 + 0.25)


def test_a_subclass_of_a_built_in_keeps_its_keys_and_leaves_it_alone(folder):
    source = "from foldwise.models.linear import LinearModel\nclass Mine(LinearModel): ..."
    (folder / "mine.py").write_text(source)
    assert model_named("mine").config is model_named("linear").config
    assert (model_named("linear").name, model_named("linear").user_file) == ("linear", None)


def test_a_network_of_the_users_gets_the_training_loop(folder, tmp_path):
    (folder / "counting.py").write_text(NETWORK)
    rows = moods(64)
    model = loaded("counting", rows, tmp_path, epochs=10, learning_rate=0.5)
    assert model.neural and ((model.predict(rows.unlabelled()) > 0.5) == rows.y).all()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("from foldwise.models.linear import LinearModel", " defines no model: add a subclass"),
        ("x = 1\ndef f(:", ", line 2: SyntaxError"),
        ("\n\nimport not_installed", ", line 3: ModuleNotFoundError.*not_installed"),
        (AVERAGE.replace("def predict", "def score"), ".*rename `score` to `predict`"),
        (AVERAGE.replace("def load", "def read"), " defines AverageModel without `load`"),
        (AVERAGE + "class B(Model): ...", r" defines several models \(AverageModel, B\)"),
        (AVERAGE.replace("@dataclass", "#"), ".*no dataclass"),
        (AVERAGE.replace("shrink", "seeds"), " declares the key `seeds`"),
    ],
    ids=["none", "syntax", "import", "score", "method", "several", "dataclass", "key"],
)
def test_a_faulty_file_is_named_and_spoils_no_other_model(source, message, folder):
    (folder / "mine.py").write_text(source)
    with pytest.raises(FoldwiseError, match=r"pipeline/models/mine\.py" + message):
        model_named("mine")
    assert model_named("bayes").name == "bayes" and "mine" in model_names()


@pytest.mark.parametrize("name", ["averag", "base", "neural", "lbfgs", "../average", ""])
def test_other_names_are_unknown(name, folder):
    (folder / "average.py").write_text(AVERAGE)
    with pytest.raises(FoldwiseError, match=r"unknown model .*(did you mean|average)"):
        model_named(name)


@pytest.mark.parametrize(
    ("returned", "found"),
    [("np.zeros(len(rows))", r"shape \(5,\)"), ("None", "None"), ("['yes'] * 5", "a list")],
)
def test_predictions_of_the_wrong_shape_are_refused(returned, found, folder, tmp_path):
    (folder / "mine.py").write_text(AVERAGE.replace(RETURN, returned))
    with pytest.raises(FoldwiseError, match=rf"'mine' returned {found}, .* shape \(5, 1\)"):
        loaded("mine", moods(5), tmp_path).checked_predictions(moods(5))


@pytest.mark.parametrize(
    ("name", "kind", "keys", "problem"),
    [
        ("bayes", "regression", {}, "bayes cannot do a regression task"),
        ("lstm-gru", "spans", {}, "lstm-gru cannot do a spans task"),
        ("bimpm", "binary", {}, "bimpm needs a pair of texts"),
        ("birnn", "multilabel", {"undersample": 0.5}, "delete `undersample`"),
        ("birnn", "binary", {"choose_epoch": 0.1, "average": 0.1}, "delete one"),
        ("transformer", "binary", {"encoder": "e", "crf": True}, "`crf` is for tagging"),
        ("transformer", "spans", {"encoder": "e", "layers": 2, "frozen_layers": 2}, "lower it"),
    ],
)
def test_a_model_checks_its_own_keys(name, kind, keys, problem):
    model = model_named(name)
    assert problem in model.problem(model.config(**keys), moods(2, kind).task)


def test_reading_configs_imports_no_slow_library():
    code = (
        "import sys; from foldwise.models import model_named, model_names\n"
        "[model_named(name).config for name in model_names()]\n"
        "print({'torch', 'transformers', 'lightgbm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
