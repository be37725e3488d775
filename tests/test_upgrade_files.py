"""`init`, and how `upgrade` rewrites params, the user's code and the template's files."""

import json
from pkgutil import resolve_name

import pytest
import yaml

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import opened
from foldwise.models import model_named
from foldwise.tasks import task_named
from foldwise.workspace import record, refresh
from foldwise.workspace.create import create
from foldwise.workspace.migration import model_entries, params_text
from foldwise.workspace.migration.old_code import OldCode
from foldwise.workspace.migration.rewriting import removed_names, renames, rewrite
from foldwise.workspace.migration.workspace_files import file_changes
from foldwise.workspace.upgrade import upgrade
from tests.old_workspaces import AVERAGE
from tests.tiny import dataset


def test_a_new_workspace_is_thin_and_current(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    names = create(tmp_path)
    assert len(names) < 40
    assert {"pipeline/train.py", "features/contractions.csv", "dvc.yaml"} <= set(names)
    record.require_current(tmp_path)
    assert list(upgrade(tmp_path)) == []
    with pytest.raises(FoldwiseError, match=r"already has params\.yaml"):
        create(tmp_path)


def test_no_file_is_overwritten_by_a_new_workspace(tmp_path):
    (tmp_path / "requirements.txt").write_text("mine")
    with pytest.raises(FoldwiseError, match=r"already has requirements\.txt"):
        create(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("commit", [None, "abc123"])
def test_requirements_name_foldwise_only_by_its_git_url(tmp_path, monkeypatch, commit):
    origin = {"url": "https://example.com/f.git", "vcs_info": {"commit_id": commit}}
    info = tmp_path / "site/foldwise-9.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: foldwise\nVersion: 9\n")
    (info / "direct_url.json").write_text(json.dumps(origin if commit else {}))
    monkeypatch.syspath_prepend(info.parent)
    create(tmp_path)
    lines = (tmp_path / "requirements.txt").read_text().splitlines()
    pinned = [f"foldwise @ git+https://example.com/f.git@{commit}"] * bool(commit)
    assert [line for line in lines if line.lower().startswith("foldwise")] == pinned
    assert record.read_record(tmp_path)["library"].get("commit") == commit


def test_a_later_release_replaces_only_unedited_files(tmp_path, monkeypatch):
    create(tmp_path)
    (tmp_path / "pipeline/blend.py").write_text("mine")
    later = record.release_files() | dict.fromkeys(
        ["pipeline/blend.py", "pipeline/train.py", "pipeline/more.py"], b"later"
    )
    del later["pipeline/report.py"]
    monkeypatch.setattr(refresh, "release_files", lambda: later)
    assert "pipeline/blend.py: kept, because you edited it" in "\n".join(upgrade(tmp_path))
    found = {path.name: path.read_text() for path in (tmp_path / "pipeline").glob("*.*")}
    assert found["blend.py"] == "mine"
    assert found["blend.py.new"] == found["train.py"] == found["more.py"] == "later"
    assert "report.py" not in found
    assert list(upgrade(tmp_path)) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: {level: 1, below: 0, model: m}", "a: {model: m}"),
        ("a: {model: m, level: 1, below: 0}  # é", "a: {model: m}  # é"),
        ("a:\n    level: 1  # why\n    below: 0\n    model: m", "a:\n    # why\n    model: m"),
        ("a:\r\n    model: m\r\n    level: 1\r\n    below: 0\r\n", "a:\r\n    model: m\r\n"),
        ("a: &a {level: 1, x: 2}\n  b: {<<: *a, below: 0}", "a: &a {x: 2}\n  b: {<<: *a}"),
        ("level: {model: m}", "level: {model: m}"),
    ],
)
def test_levels_go_and_the_rest_of_params_stays(before, after):
    assert params_text.without_levels(f"runs:\n  {before}") == f"runs:\n  {after}"


@pytest.mark.parametrize("entry", ["validation: {}", "validation:\n      seed: 1", "metric: f1"])
def test_near_copies_are_turned_off_in_any_layout(entry):
    text = params_text.with_near_copies_off(f"competitions:\n  a:\n    {entry}\n", "a")
    assert yaml.safe_load(text)["competitions"]["a"]["validation"]["near_copies"] is False


def test_every_new_name_exists():
    for target in [*renames()["modules"].values(), *renames()["names"].values()]:
        assert resolve_name(target) is not None, target


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "from pipeline.rows import Rows\n\ndef f(rows: Rows): ...  # é Rows",
            "from foldwise.core.dataset import Dataset\n\ndef f(rows: Dataset): ...  # é Rows",
        ),
        (
            "from datasets import Dataset\nfrom pipeline.rows import Rows",
            "from datasets import Dataset\nfrom foldwise.core.dataset import Dataset as Rows",
        ),
        (
            "import pipeline.rows\npipeline.rows.Scores",
            "import foldwise.core.dataset\nfoldwise.core.dataset.Predictions",
        ),
        ("from .base import Model", "from foldwise.models import Model"),
        (
            "from pipeline import files, mine",
            "from foldwise.core import files\nfrom pipeline import mine",
        ),
        ("from features.cues import x", "from features.cues import x"),  # the user's own module
        ('rows.frame["text2"]', "rows.frame[rows.text_columns[1]]"),
        (
            "rows.frame.text.str, rows.frame.id",
            "rows.frame[rows.text_columns[0]].str, rows.frame.id",
        ),
        ('rows["text"], self.frame["text"]', 'rows["text"], self.frame["text"]'),
        (
            "class A(tf.Model):\n  def score(self): 1",
            "class A(tf.Model):\n  def score(self): 1",
        ),
        ("self.task.pair, other.pair", "self.task.is_pair, other.pair"),
        (
            "import pipeline\nclass A(Model):\n  def score(s): super().score(), m.score()",
            "import pipeline\nclass A(Model):\n  def predict(s): super().predict(), m.score()",
        ),
    ],
)
def test_the_users_code_is_rewritten(before, after):
    assert rewrite("pipeline/models/a.py", before.encode(), {"features.cues"}).decode() == after


@pytest.mark.parametrize(
    "expression",
    [
        'rows.frame.copy()["text2"]',
        "[row.text2 for row in rows.frame.itertuples()]",
        'rows.frame.apply(lambda row: row["text2"], axis=1)',
        '(lambda frame: frame["text2"])(rows.frame)',
        '[rows.frame[column] for column in ("text", "text2")][1]',
        'rows.frame.loc[rows.frame["text"] != "", "text2"]',
        "rows.frame.copy()[rows.text_columns[1]]",
    ],
)
def test_old_text_columns_are_found_however_the_frame_is_read(expression):
    task = task_named("binary")("f1", ("0", "1"), ("title", "text"))
    rows = dataset(task, [["a", "b"], ["c", "d"]])
    rewritten = rewrite("helpers.py", expression.encode(), set())
    assert list(eval(rewritten, {"rows": rows})) == ["c", "d"]


def test_another_librarys_frame_is_left_alone():
    source = b'news = fetch_openml("news")\nnews.frame["text"], news.frame.head()'
    assert rewrite("analysis.py", source, set()) == source


def changes_to(folder, files):
    added = {f"pipeline/models/{name}.py": text.encode() for name, text in files.items()}
    return file_changes(folder, OldCode({}, {}, added, is_clone=True))


@pytest.mark.parametrize("edit", ["f = f.assign(text=t)", 'f["text"] = t', 'f.loc[:, "text2"] = t'])
def test_a_text_column_that_no_model_would_read_is_refused(tmp_path, edit):
    source = f"f = rows.frame.copy()\n{edit}\n"
    assert changes_to(tmp_path, {"mine": source}).writes
    with pytest.raises(FoldwiseError, match=r"mine.py, line 2: .*rows.text_columns"):
        changes_to(tmp_path, {"mine": source + "replace(rows, frame=f)"})


def test_score_is_renamed_in_every_class_that_a_model_inherits_it_through(tmp_path):
    method = "\n    def score(self, rows): ...\n"
    files = {
        "first": f"from .linear import LinearModel as L\nclass First(L):{method}",
        "mixin": f"class Sharp:{method}class Lexicon:{method}",
        "second": f"from . import first, mixin\nclass B(mixin.Sharp, first.First):{method}",
        "third": "def both(inner, rows):\n    return inner.score(rows)\n",
    }
    changes = changes_to(tmp_path, files)
    for name in ("first", "mixin", "second"):
        assert changes.writes[f"pipeline/models/{name}.py"].count(b"def predict") == 1
    assert b"class Lexicon:\n    def score" in changes.writes["pipeline/models/mixin.py"]
    assert [note for note in changes.notes if "rename it" in note] == [
        "pipeline/models/third.py, line 2: if this is a Foldwise model's `score`, "
        "rename it to `predict`"
    ]


def test_code_that_reads_results_at_their_old_paths_is_named(tmp_path):
    notes = changes_to(tmp_path, {"mine": 'RUN = "work/a/levels/L1/a-gbm"', "other": ""}).notes
    assert len(notes) == 1 and "mine.py: names work/N/levels" in notes[0]


def test_names_without_a_successor_are_reported():
    assert removed_names(b"from pipeline.models import MODELS") == ["pipeline.models.MODELS"]


def test_a_notebook_keeps_its_magics_and_outputs():
    sources = ["%time x = 1\nfrom pipeline.rows import Rows", "!ls\nRows", "%%bash\nls -l | wc -l"]
    cells = [{"cell_type": "code", "source": source, "outputs": [1]} for source in sources]
    cells = json.loads(rewrite("a.ipynb", json.dumps({"cells": cells}).encode(), set()))["cells"]
    assert ["".join(cell["source"]) for cell in cells] == [
        "%time x = 1\nfrom foldwise.core.dataset import Dataset",
        "!ls\nDataset",
        sources[2],
    ]
    assert all(cell["outputs"] == [1] for cell in cells)


@pytest.mark.parametrize("name", ["average", "my-mean"])
def test_an_entrys_options_move_onto_its_class(tmp_path, name):
    entry = (
        'Entry("average:AverageModel", "models.average:Settings", None, ROW_TASKS, threads=True)'
    )
    files = {"pipeline/models/average.py": AVERAGE.encode()}
    for path, content in model_entries.with_entries_on_classes(files, {name: entry}).items():
        record.write_file(tmp_path / path, rewrite(path, content, set()))
    with opened(tmp_path):
        model = model_named(name)
    assert model.threads and not model.stacks
    assert model.config().shrink == 0
    assert model.supports(task_named("binary")("f1"))
    assert not model.supports(task_named("spans")("span-f1"))


def test_settings_in_a_file_of_their_own_become_the_config(tmp_path):
    start, model = AVERAGE.split("class AverageModel(Model[Settings])")
    files = {
        "pipeline/settings/mine.py": start.encode(),
        "pipeline/models/average.py": f"from .base import Model\nclass A(Model){model}".encode(),
    }
    entries = {"average": 'Entry("average:A", "settings.mine:Settings")'}
    for path, content in model_entries.with_entries_on_classes(files, entries).items():
        record.write_file(tmp_path / path, rewrite(path, content, {"pipeline.settings.mine"}))
    with opened(tmp_path):
        assert model_named("average").config(shrink=0.5).shrink == 0.5
