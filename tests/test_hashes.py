"""What a job's hash sees and ignores. The golden values here keep stored jobs valid."""

import json
import shutil
from dataclasses import MISSING, make_dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import params
from foldwise.config.run import Run
from foldwise.core.dataset import Dataset, Features
from foldwise.core.files import digest, read_json
from foldwise.core.keys import changed, hashed_values, key, neutral_values
from foldwise.core.paths import Paths
from foldwise.core.workspace import located, opened, relative
from foldwise.data.prepared import Prepared
from foldwise.jobs import code, digests, fold_model
from foldwise.jobs.plan import plan
from foldwise.models import model_named, model_names
from foldwise.tasks import task_named
from tests.tiny import ROOT

TEXTS = ["A good day. It was long!", "bad day", "naïve night", "good night", "a day", "no day"]
MODEL = """
from dataclasses import dataclass
import numpy as np
from foldwise.core.files import write_json
from foldwise.models import Model, key
from pipeline.helper import SCALE

@dataclass(frozen=True)
class Keys:
    choose_epoch: float = key(0.0, "As the neural models have it.")

class Spy(Model[Keys]):
    stacks = True
    def fit(self, rows, scratch):
        inputs = None if rows.inputs is None else rows.inputs.tolist()
        self.seen = [rows.task.labels, rows.text.tolist(), rows.y.tolist(), inputs]
    def save(self, folder):
        write_json(folder / "seen.json", {"seen": self.seen})
    def load(self, folder):
        pass
    def predict(self, rows):
        return np.full((rows.starts[-1], rows.task.width), SCALE)
"""
METRIC = """
from foldwise.metrics import metric

@metric(tasks=["binary"], wants="label", higher_is_better=True)
def hits(truth, answers):
    return (truth == answers).mean()
"""


def write(name, text):
    located(name).parent.mkdir(parents=True, exist_ok=True)
    located(name).write_text(text)


def dataset(kind="binary", metric="f1"):
    labels = {"binary": ("0", "1"), "multiclass": ("a", "b", "c"), "spans": ()}[kind]
    task = task_named(kind)(metric, labels, ("question",))
    frame = pd.DataFrame({"id": list("uvwxyz"), task.text_columns[0]: TEXTS})
    frame = frame.assign(group=range(6), fold=[0, 1] * 3, excluded_fold=-1)
    y = {
        "binary": [[1], [0], [0], [1], [0], [0]],
        "multiclass": np.eye(3)[[0, 1, 2, 0, 0, 1]],
        "spans": [[mark == "#"] for mark in "".join(TEXTS).replace("good", "####")],
    }[kind]
    return Dataset(task, frame, np.float32(y))


def prepare(metric="f1"):
    paths, rows = Paths("c"), dataset(metric=metric)
    paths.prepared.mkdir(parents=True, exist_ok=True)
    test = Dataset(rows.task, rows.frame[["id", *rows.text_columns]][:2])
    Prepared(paths.prepared).save({"train": rows, "test": test}, [0, 1], [0, 1])
    for part, size in (("train", 6), ("test", 2)):
        values = np.arange(size, dtype=np.float32)[:, None]
        Features(("size",), values, np.ones(size, np.int64)).save(paths.features, part)


@pytest.fixture(autouse=True)
def workspace(tmp_path):
    """It is not the working folder."""
    with opened(tmp_path):
        write("pipeline/models/spy.py", MODEL)
        write("pipeline/helper.py", "SCALE = 0.25\nWORDS = 'words.txt'\n")
        write("pipeline/words.txt", "one")
        write("encoder/config.json", "{}")
        prepare()
    with opened(tmp_path):
        yield


def settings(**keys):
    competition = {"source": "d", "submission": "s", "metric": "f1", "data": {"task": "binary"}}
    return params.parse(
        {"competitions": {"c": competition}, "runs": {"r": {"competition": "c", **keys}}}
    )


def hashes(**keys):
    first = plan(settings(**keys), "r")[0]
    return first.hash, first.scoring


def test_known_hashes():
    """If this fails, every user's jobs would train again. Only a raised version may cause that."""
    found = {
        "linear": hashes(model="linear"),
        "gbm": hashes(model="gbm", trees=7, teaches=True),
        "transformer": hashes(model="transformer", encoder="encoder", oversample=True),
    }
    assert found == {
        "linear": ("c629a3fe4fd0f4d4d000", "02bab3d09c29151bc785"),
        "gbm": ("7f08c84eedba27418507", "12bdd4c337c20ad8b8cc"),
        "transformer": ("2731f848ec837495924a", "02bab3d09c29151bc785"),
    }


def test_neutral_values_never_change():
    """Otherwise a job trained under the old default would be reused for the new one.

    To change a default, keep the old one as `key(NEW, ..., neutral=OLD)`. A new key's neutral
    value must behave as the code did without the key. Then add it to the file.
    """
    configs = {"run": Run} | {n: model_named(n).config for n in model_names() if n != "spy"}
    found = {
        name: {key: value for key, value in neutral_values(config).items() if value is not MISSING}
        for name, config in configs.items()
    }
    assert json.loads(json.dumps(found)) == json.loads((ROOT / "tests/neutral.json").read_text())


def test_a_new_key_changes_no_hash_and_a_new_default_does():
    old = make_dataclass("Old", [("rate", float, key(0.1, "."))])
    added = make_dataclass("Added", [("more", int, key(0, "."))], bases=(old,))
    moved = make_dataclass("Moved", [("rate", float, changed(old, "rate", 0.2, neutral=0.1))])
    assert hashed_values(old()) == hashed_values(added()) == hashed_values(moved(rate=0.1))
    assert hashed_values(moved()) == hashed_values(old(rate=0.2)) != hashed_values(old())
    assert hashes(model="linear") == hashes(model="linear", strength=1, view="whole")


def test_the_library_counts_by_its_versions(monkeypatch):
    seen = [hashes(model="linear")]
    monkeypatch.setattr(model_named("gbm"), "version", 99)
    assert hashes(model="linear") == seen[0]
    monkeypatch.setattr(model_named("linear"), "version", 99)
    seen.append(hashes(model="linear"))
    monkeypatch.setattr(fold_model, "VERSION", 99)
    assert len({*seen, hashes(model="linear")}) == 3


def test_a_users_model_counts_with_its_helpers_and_their_files_but_not_its_comments():
    seen = [hashes(model="spy")]
    write("pipeline/models/spy.py", f'"""A docstring."""\n{MODEL}# a comment\n')
    write("pipeline/__init__.py", '"""A package."""')
    write("pipeline/unused.py", "EDITED = True")
    assert hashes(model="spy") == seen[0]
    for name in ("pipeline/models/spy.py", "pipeline/helper.py", "pipeline/words.txt"):
        write(name, located(name).read_text() + "\nEDITED = True\n")
        seen.append(hashes(model="spy"))
    assert len(set(seen)) == 4
    assert list(map(relative, code.user_sources(settings(model="spy").run("r")))) == [
        "pipeline/__init__.py",
        "pipeline/helper.py",
        "pipeline/models/spy.py",
        "pipeline/words.txt",
    ]


@pytest.mark.parametrize(
    ("metric", "choose_epoch", "counts"),
    [("hits", 0.2, True), ("hits", 0, False), ("f1", 0.2, False)],
)
def test_a_users_metric_counts_where_it_chooses_the_epoch(metric, choose_epoch, counts):
    prepare(metric)
    found = []
    for source in (METRIC, METRIC.replace("==", "!=")):
        write("pipeline/scoring/custom.py", source)
        found.append(hashes(model="spy", choose_epoch=choose_epoch))
    assert (found[0] != found[1]) == counts


def test_every_template_notebook_is_listed():
    names = {model_named(name).notebook for name in model_names()} - {None}
    found = {digest(code.code_cells(ROOT / f"notebooks/{name}.ipynb")) for name in names}
    assert not found - code.TEMPLATE_NOTEBOOKS, "add these to TEMPLATE_NOTEBOOKS"


def test_a_notebook_counts_once_its_code_is_edited():
    run = {"model": "transformer", "encoder": "encoder"}
    seen = [hashes(**run)]
    notebook = json.loads((ROOT / "notebooks/transformer.ipynb").read_text())
    notebook["cells"][0]["source"] = ["Other words."]
    notebook["cells"][-1] |= {"execution_count": 3, "outputs": [{"output_type": "stream"}]}
    write("notebooks/transformer.ipynb", json.dumps(notebook))
    assert hashes(**run) == seen[0]
    notebook["cells"][-1]["source"] = ["%time 1\n", "import pipeline.helper"]
    write("notebooks/transformer.ipynb", json.dumps(notebook))
    seen.append(hashes(**run))
    write("pipeline/helper.py", "SCALE = 1")
    assert len({*seen, hashes(**run)}) == 3
    sources = code.user_sources(settings(**run).run("r"))
    assert list(map(relative, sources)) == ["notebooks/transformer.ipynb", "pipeline/helper.py"]


def test_hashes_do_not_depend_on_where_files_lie(tmp_path_factory):
    def found():
        encoder = str(located("encoder"))
        return hashes(model="spy"), hashes(model="transformer", encoder=encoder)

    here = found()
    with opened(shutil.copytree(located("."), tmp_path_factory.mktemp("other") / "copy")):
        assert found() == here
    assert here[1] == hashes(model="transformer", encoder="encoder")


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", "category"])
def test_rows_count_by_their_values(dtype):
    rows = dataset()
    task = replace(rows.task, fields=("renamed",))
    frame = rows.frame.rename(columns={rows.text_columns[0]: task.text_columns[0]})
    frame = frame.astype({"id": dtype, task.text_columns[0]: dtype, "fold": "int8"})
    same = Dataset(task, frame[frame.columns[::-1]], rows.y)
    assert digests.of_rows(same) == digests.of_rows(rows)
    shifted = frame.assign(**{task.text_columns[0]: [*TEXTS[:4], "a dayn", "o day"]})
    others = [shifted, frame.assign(fold=0), frame.assign(**{"side:topic": "x"})]
    assert len({digests.of_rows(replace(same, frame=f)) for f in [frame, *others]}) == 4


@pytest.mark.parametrize(
    ("kind", "keys", "golden"),
    [
        ("binary", {"inputs": ("p",), "oversample": True}, "173940a86bfecc92f527"),
        ("binary", {"augment": 2, "synonyms": "vectors.txt"}, "bab978fd88de1c3c9521"),
        ("multiclass", {"gate": ("p",), "gate_label": "b"}, "e5733b17aafa569aca0c"),
        ("spans", {"view": "sentence-labels"}, "cc5f9f1ad468c1eeeab3"),
        (
            "spans",
            {"view": "sentences", "gate": ("p",), "gate_rule": "product"},
            "ff544000090a1528a507",
        ),
    ],
)
def test_what_a_run_puts_around_its_model_is_that_of_its_version(kind, keys, golden, tmp_path):
    """If this fails, raise `fold_model.VERSION`, and then renew the golden values."""
    write("vectors.txt", "day 1 0\nnight 1 0.1\ngood 0 1\nfine 0.1 1\n")
    run = Run(competition="c", model="spy", settings=model_named("spy").config(), **keys)
    rows, model = dataset(kind), fold_model.FoldModel(run, 0, tmp_path)
    parents = {"p": np.float32(np.arange(rows.y.size).reshape(rows.y.shape) % 7 / 8)}
    model.fit(rows, parents, Path())
    predictions = model.predict(rows, parents).tolist()
    found = digest(read_json(tmp_path / "seen.json"), predictions)
    assert (fold_model.VERSION, found) == (1, golden)
