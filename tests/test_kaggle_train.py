"""`--train`: one kernel that trains and predicts from the competition's files alone."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest

from foldwise import params
from foldwise.cli.commands import main
from foldwise.core.template import own_or_template
from foldwise.ensemble.blend import saved_summary
from foldwise.kaggle import kernel as kernels
from tests.kaggle_stand_in import site_fixture  # noqa: F401
from tests.remote import CUSTOM_FEATURE, NAME, SUBMISSION, edit, weigh_all, write
from tests.tiny import SAMPLES, tiny_encoder
from tests.workspaces import add, editing_params, repro

EXPORT, SUBMIT = (["kaggle", action, NAME, "--train"] for action in ("export", "submit"))
KERNEL, DATA = Path("submissions/toy-kernel/kernel.py"), Path("data", NAME)
WORDS = {"model": "lstm-gru", "hidden": 4, "epochs": 1}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")


def host(site):
    """Kaggle gets the files that are in the workspace now."""
    files = [file for file in DATA.rglob("*") if file.is_file()]
    site.competitions[NAME] = {
        "code": True,
        "files": {file.relative_to(DATA).as_posix(): file.read_bytes() for file in files},
    }


def enlarge_the_test_set():
    test = pd.read_csv(DATA / "test.csv", dtype=str, keep_default_na=False)
    key, text = test.columns[:2]
    new = test.assign(**{key: "new" + test[key], text: test[text].str[::-1] + " Isn't it?"})
    more = test.assign(**{key: "more" + test[key], text: test[text] + " " + new[text]})
    hidden = pd.concat([new, test, more])
    hidden.to_csv(DATA / "test.csv", index=False)
    hidden[[key]].iloc[::-1].assign(prediction=0).to_csv(
        DATA / "sample_submission.csv", index=False
    )


def test_the_kernel_gives_the_local_bytes_on_a_larger_hidden_test_set(site):
    add(SAMPLES / "toy-questions", NAME, "--metric", "auc")
    with zipfile.ZipFile(DATA / "embeddings.zip", "w") as archive:
        archive.writestr("small/small.txt", "why 1 0\nhow 0 1\nwhat 1 1\n")
    vectors = [f"{DATA}/embeddings.zip::small/small.txt"]
    edit("words", **WORDS, vectors=vectors, clean=["lower"], runner="kaggle")
    edit("bert", model="transformer", encoder=tiny_encoder(DATA / "bert"), epochs=1, max_length=32)
    edit("stack", model="gbm", inputs=["words"])
    weigh_all()
    assert main(EXPORT) == 0
    assert not site.calls
    assert [path.name for path in KERNEL.parent.iterdir()] == [KERNEL.name]
    assert KERNEL.stat().st_size < 1_000_000
    assert str(Path.cwd()) not in KERNEL.read_text()

    enlarge_the_test_set()
    host(site)
    assert main(SUBMIT) == 0
    [kernel], [sent] = site.kernels.values(), site.submissions
    assert kernel.request["text"] == KERNEL.read_text()
    assert not site.datasets
    assert [key for key, value in kernel.request.items() if key.endswith("Sources") and value] == [
        "competitionDataSources"
    ]
    assert not kernel.request["enableInternet"]
    assert kernel.request["machineShape"] == "NvidiaTeslaT4"

    edit("words", runner="local")
    repro(NAME)
    assert (kernel.working / "submission.csv").read_bytes() == SUBMISSION.read_bytes()
    assert pd.read_csv(SUBMISSION)["prediction"].nunique() > 100
    cv = saved_summary(Path("work/toy/blend"))["cv"]
    assert sent["description"].startswith(f"CV auc {cv:.4f}")
    assert sent["request"]["fileName"] == "submission.csv"


@pytest.mark.parametrize("sample", ["toy-spans", "toy-stance"])
def test_layouts_of_several_files_train_there_too(site, sample):
    add(SAMPLES / sample, NAME, runs={"linear": {"model": "linear"}})
    host(site)
    assert main(SUBMIT) == 0
    repro(NAME)
    [kernel] = site.kernels.values()
    here = Path(params.load().competition(NAME).submission)
    assert (kernel.working / f"submission{here.suffix}").read_bytes() == here.read_bytes()
    assert not kernel.request["enableGpu"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "transformer", "encoder": "some/bert"}, "needs the encoder 'some/bert' from"),
        ({**WORDS, "vectors": ["glove.6B.50d"]}, "needs the word vectors 'glove.6B.50d' from"),
        ({**WORDS, "vectors": ["data/toy/../../mine.txt"]}, "needs the word vectors"),
        ({"model": "linear", "augment": 1, "synonyms": "mine.txt"}, "vectors 'mine.txt' from"),
        ({"model": "imported", "oof": "a.csv", "test": "b.csv"}, "no model for hidden rows"),
    ],
)
def test_a_run_that_needs_other_files_is_refused_unless_it_is_left_out(site, capsys, keys, message):
    add(SAMPLES / "toy-questions", NAME, runs={"linear": {"model": "linear"}})
    Path("mine.txt").write_text("why 1 0\n")
    edit("outsider", **keys)
    assert main(SUBMIT) == 1
    assert message in capsys.readouterr().err
    assert not site.calls
    with editing_params() as document:
        document["competitions"][NAME]["blend"] = {"exclude": ["outsider"]}
    assert main(EXPORT) == 0
    assert "outsider" not in KERNEL.read_text()


def test_the_kernel_runs_the_workspaces_scripts_maps_and_word_lists(site):
    add(SAMPLES / "toy-questions", NAME, "--metric", "auc", runs={"gbm": {"model": "gbm"}})
    edit("linear", model="linear", clean=["misspellings"])
    weigh_all()
    host(site)
    script = own_or_template("pipeline/preprocess.py").read_text()
    write(
        CUSTOM_FEATURE
        | {
            "pipeline/preprocess.py": f"{script}\nprint('my own script')\n",
            "features/misspellings.csv": "before,after\nwhy,how\nwhat,how\n",
        }
    )
    assert main(SUBMIT) == 0
    [kernel] = site.kernels.values()
    assert "my own script" in kernel.log
    repro(NAME)
    assert (kernel.working / "submission.csv").read_bytes() == SUBMISSION.read_bytes()


def test_a_kernel_over_the_size_limit_is_refused(capsys, monkeypatch):
    add(SAMPLES / "toy-questions", NAME, runs={"linear": {"model": "linear"}})
    monkeypatch.setattr(kernels, "MAX_BYTES", 50_000)
    assert main(EXPORT) == 1
    assert "Kaggle takes under 50,000" in capsys.readouterr().err
    assert not KERNEL.exists()


def test_the_kernel_stops_at_once_on_an_image_that_is_too_old(site, capsys):
    add(SAMPLES / "toy-questions", NAME, runs={"words": WORDS})
    host(site)
    site.versions = {"torch": "2.6.0"}
    assert main(SUBMIT) == 1
    assert "torch 2.6.0, where 2.10 or later is needed" in capsys.readouterr().err
    assert not site.submissions
