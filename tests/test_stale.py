"""`predict` and `kaggle submit` refuse what no longer belongs together, and nothing else."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import params
from foldwise.cli import commands as cli
from foldwise.core import imports
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, read_json, write_json
from foldwise.ensemble import freshness
from foldwise.features import featurizer
from foldwise.jobs import workers
from foldwise.jobs.damage import discard_damaged
from foldwise.jobs.plan import plan
from foldwise.models.linear import LinearModel
from foldwise.stages import train
from tests.workspaces import add, editing_params, foldwise, repro, result

RUNS = {"linear": {"model": "linear"}, "gbm": {"model": "gbm", "inputs": ["linear"], "trees": 10}}
MARKS = "def marks(rows):\n    return rows['text'].str.count('!')\n"


def write_feature(source):
    Path("features").mkdir(exist_ok=True)
    Path("features/custom.py").write_text(source)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    top = tmp_path_factory.mktemp("stale")
    random = np.random.default_rng(0)
    rude, long = random.integers(2, size=(2, 200))
    words = [" ".join(f"w{n}" for n in random.integers(300, size=5 + 6 * more)) for more in long]
    texts = [text + " idiot!" * flag for text, flag in zip(words, rude, strict=True)]
    texts[7] += " ??"  # in one training row, and in no test row
    table = pd.DataFrame({"id": range(200), "text": texts, "rude": rude, "long": long})
    (top / "source").mkdir()
    table[:160].to_csv(top / "source/train.csv", index=False)
    table[160:][["id", "text"]].to_csv(top / "source/test.csv", index=False)
    sample = table[160:][["id"]].assign(rude=0.5, long=0.5)
    sample.to_csv(top / "source/sample_submission.csv", index=False)
    (top / "workspace").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(top / "workspace")
        write_feature(MARKS)
        add(top / "source", "c", "--metric", "auc", runs=RUNS)
        with editing_params() as document:
            document["competitions"]["c"]["blend"] = {"weights": {"c-gbm": 1}}
        repro("c")
    return top / "workspace"


@pytest.fixture(autouse=True)
def workspace(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "copy"))


def predicts_the_submission():
    foldwise("predict", "c", "data/c/test.csv", "--output", "out.csv")
    return Path("out.csv").read_bytes() == Path("submissions/c.csv").read_bytes()


def refusal(capsys, output="out.csv"):
    capsys.readouterr()
    assert cli.main(["predict", "c", "data/c/test.csv", "--output", str(output)]) == 1
    assert not Path("out.csv").exists()
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize("edit", ["-rows['text'].str.count('!')", "rows['text'].str.count('[!?]')"])
@pytest.mark.parametrize("features_made_again", [False, True])
def test_an_edited_feature_is_refused(edit, features_made_again, capsys):
    write_feature(f"def marks(rows):\n    return {edit}\n")
    if features_made_again:
        foldwise("stage", "features", "c")
    assert "other values now than the models were trained on (custom:marks)" in refusal(capsys)


def test_a_new_feature_and_an_edit_that_changes_no_value_keep_the_models():
    source = "def marks(rows):\n    return [text.count('!') for text in rows['text']]\n"
    write_feature(source + "def size(rows):\n    return rows['text'].str.len()\n")
    assert predicts_the_submission()
    foldwise("stage", "features", "c")
    assert predicts_the_submission()


def test_a_changed_built_in_feature_is_refused(monkeypatch, capsys):
    style = featurizer.style_features
    changed = lambda *given: {name: v + 1 for name, v in style(*given).items()}  # noqa: E731
    monkeypatch.setattr(featurizer, "style_features", changed)
    assert "(style:" in refusal(capsys)


@pytest.mark.parametrize("test_rows", [40, 3])
def test_changed_model_code_is_refused(test_rows, monkeypatch, capsys):
    for name in ("data/c/test.csv", "data/c/sample_submission.csv"):
        pd.read_csv(name)[:test_rows].to_csv(name, index=False)
    repro("c")
    freshness.require_models(params.load(), "c")
    predict = LinearModel.predict
    monkeypatch.setattr(LinearModel, "predict", lambda model, rows: predict(model, rows) * 0.99)
    assert "c-linear's saved models no longer give their stored predictions" in refusal(capsys)


def as_the_first_release_left_it():
    for file in [*Path("work").rglob("checksums.json"), Path("work/c/features/made-from.json")]:
        file.unlink()
    data = params.load().competition("c").data
    for file in Path("work").rglob("made-from.json"):
        meaning = digest(data.task, data.text, data.side, data.labels)
        write_json(file, {"sources": read_json(file)["sources"], "meaning": meaning})


def test_models_without_checksums_predict_and_are_still_checked(capsys):
    as_the_first_release_left_it()
    assert predicts_the_submission()
    Path("out.csv").unlink()
    write_feature(MARKS.replace("'!'", "'[!?]'"))
    assert "custom:marks" in refusal(capsys)


@pytest.mark.parametrize("old", [False, True])
def test_reordered_targets_are_refused(old, capsys):
    if old:
        as_the_first_release_left_it()
    with editing_params() as document:
        document["competitions"]["c"]["data"]["target"] = ["long", "rude"]
    assert "format or labels changed since training" in refusal(capsys)


def test_another_metric_is_refused(capsys):
    with editing_params() as document:
        document["competitions"]["c"]["metric"] = "log-loss"
    assert "tuned for auc, and the metric is log-loss now" in refusal(capsys)


def test_only_the_saved_blends_submission_may_be_sent():
    freshness.require_submission(params.load(), "c")
    older = shutil.copytree("work", "older")
    with editing_params() as document:
        document["competitions"]["c"]["blend"] = {"weights": {"c-linear": 1}}
    foldwise("stage", "blend", "c")
    foldwise("stage", "submit", "c")
    shutil.copytree(older, "work", dirs_exist_ok=True)
    with pytest.raises(FoldwiseError, match="does not hold the saved blend's answers"):
        freshness.require_submission(params.load(), "c")


def cut_off(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def flip_a_bit(file):
    content = file.read_bytes()
    file.write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])


def largest(folder):
    return max(folder.iterdir(), key=lambda file: file.stat().st_size)


@pytest.mark.parametrize(
    ("run", "harm"), [("c-gbm", cut_off), ("c-linear", flip_a_bit), ("c-gbm", Path.unlink)]
)
def test_a_damaged_model_is_refused_and_only_its_job_is_done_again(run, harm, capsys):
    first, second = plan(params.load(), run)
    file, untouched = largest(first.model_folder), second.about_file.read_bytes()
    harm(file)
    harm(result(run).job_model({"hash": first.hash}) / file.name)
    assert f"{file.name}, which is damaged" in refusal(capsys)
    foldwise("stage", "train", run)
    assert "1 of 2 jobs are finished already" in capsys.readouterr().out
    assert predicts_the_submission() and second.about_file.read_bytes() == untouched


def test_damaged_predictions_are_made_again_by_the_saved_model():
    job = plan(params.load(), "c-linear")[0]
    fitted, predictions = (
        job.about_file.read_bytes(),
        result("c-linear").predictions_file.read_bytes(),
    )
    cut_off(job.predictions_file)
    cut_off(result("c-linear").job_predictions(vars(job)))
    foldwise("stage", "train", "c-linear")
    assert job.about_file.read_bytes() == fitted
    assert result("c-linear").predictions_file.read_bytes() == predictions


def test_a_damaged_checkpoint_is_dropped():
    job = plan(params.load(), "c-linear")[0]
    job.scratch.mkdir()
    for name in ("whole", "cut"):
        shutil.copyfile(job.predictions_file, job.scratch / f"{name}.safetensors")
    cut_off(job.scratch / "cut.safetensors")
    discard_damaged(job)
    assert [file.stem for file in job.scratch.iterdir()] == ["whole"]


@pytest.mark.parametrize(
    "name", ["blend/test.safetensors", "prepared/about.json", "prepared/test.parquet"]
)
def test_a_file_that_cannot_be_read_is_named(name, capsys):
    cut_off(Path("work/c", name))
    assert cli.main(["stage", "submit", "c"]) == 1
    assert f"cannot read work/c/{name}, which is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name",
    [
        "data/c/train.csv",
        "linked/train.csv",
        "params.yaml",
        "work/c/blend/blend.json",
        "submissions/c.csv",
    ],
)
def test_predict_overwrites_neither_data_nor_results(name, capsys):
    Path("linked").symlink_to("data/c")
    before = Path(name).read_bytes()
    assert "would replace data, code or a stored result" in refusal(capsys, name)
    assert Path(name).read_bytes() == before


def test_gc_frees_a_removed_competition_and_keeps_its_data():
    Path("params.yaml").write_text("competitions: {}\nruns: {}\n")
    Path("work/notes").mkdir()
    foldwise("gc", "--dry-run")
    assert Path("work/c").exists()
    foldwise("gc")
    assert not Path("work/c").exists()
    assert Path("data/c/train.csv").exists() and Path("work/notes").exists()


def test_the_sources_of_a_file_are_its_helpers_and_the_files_that_they_name():
    files = {
        "own/custom.py": "import json, top\nfrom . import near\ndef f():\n    import deep.er.most",
        "own/near.py": "from .far import *\nWORDS = Path(__file__).parent / 'words.txt'",
        "own/far.py": "import own.near\nopen(Path('lists') / 'rude.csv')",
        "own/words.txt": "",
        "top.py": "this is not Python",
        "deep/__init__.py": "",
        "deep/er/most.py": "",
        "lists/rude.csv": "",
    }
    root = Path("code").resolve()
    for name, source in (files | {"unused.py": "", "lists/unused.csv": ""}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(source)
    assert set(imports.sources(root / "own/custom.py", root)) == {root / name for name in files}


def test_watch_sees_named_files_by_content_and_a_new_stacker():
    def watched():
        foldwise("stage", "watch")
        return {file.stem: json.loads(file.read_text()) for file in Path("work/.watched").iterdir()}

    def changed_since(before):
        return {stage for stage, content in watched().items() if content != before.get(stage)}

    Path("encoder").mkdir()
    for name in ("encoder/config.json", "../vectors.txt"):
        Path(name).write_text("one")
    with editing_params() as document:
        common = {"competition": "c"}
        document["runs"]["net"] = {**common, "model": "transformer", "encoder": "encoder"}
        document["runs"]["rnn"] = {**common, "model": "birnn", "vectors": ["../vectors.txt"]}
    for name, stage in [("encoder/config.json", "train@net"), ("../vectors.txt", "train@rnn")]:
        before = watched()
        Path(name).write_text("one")
        assert not changed_since(before)
        Path(name).write_text("two")
        assert changed_since(before) == {stage}
    before = watched()
    with editing_params() as document:
        document["runs"]["c-gbm"]["inputs"] = ["c-linear", "net"]
    assert changed_since(before) == {"train@net", "train@c-gbm", "blend@c", "report@c"}


def test_a_job_that_arrives_damaged_from_another_machine_is_not_gathered():
    with editing_params() as document:
        document["runs"]["c-linear"] |= {"runner": "dask", "seeds": [1]}

    def elsewhere(jobs):
        workers.train(jobs)
        cut_off(largest(jobs[0].model_folder))

    with pytest.raises(FoldwiseError, match="files arrived damaged"):
        train.run(params.load(), "c-linear", elsewhere)
    assert [job.done for job in plan(params.load(), "c-linear")] == [False, True]


def test_a_submission_outside_the_workspace_is_refused_before_training(capsys):
    with editing_params() as document:
        document["competitions"]["c"]["submission"] = "../sent.csv"
    assert cli.main(["stage", "watch"]) == 1
    assert "outside the workspace; write submissions/sent.csv" in capsys.readouterr().err
