"""Training a run's jobs, and what a run puts around its model."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import params
from foldwise.cli import commands as cli
from foldwise.config.run import Run
from foldwise.core import threads
from foldwise.core.dataset import Dataset
from foldwise.core.workspace import opened
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import saved_answers
from foldwise.ensemble.predictor import Predictor
from foldwise.jobs import gates, resampling, workers
from foldwise.jobs.job import load_plan, save_plan
from foldwise.jobs.plan import plan
from foldwise.jobs.sentences import sentence_labels, sentence_rows
from foldwise.models import model_named
from foldwise.stages import train
from foldwise.tasks import task_named
from tests.tiny import ROOT, SAMPLES, moods, tiny_encoder
from tests.workspaces import add, editing_params, foldwise, repro, result, shell, tiny_run


@pytest.fixture(autouse=True)
def in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def questions():
    runs = {"net": tiny_run(tiny_encoder(Path("encoder"))), "linear": {"model": "linear"}}
    add(SAMPLES / "toy-questions", "q", runs=runs)
    foldwise("stage", "prepare", "q")


def hashes(run="q-net"):
    first = plan(params.load(), run)[0]
    return first.hash, first.scoring


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


def test_settings_data_and_encoder_change_the_hash_but_the_runner_does_not(questions):
    seen = [hashes()]
    with editing_params() as document:
        document["runs"]["q-net"] |= {"runner": "kaggle", "seeds": [0, 1], "checkpoint_seconds": 1}
        document["competitions"]["q"]["metric"] = "auc"
    foldwise("stage", "prepare", "q")
    assert hashes() == seen[0]
    with editing_params() as document:
        document["runs"]["q-net"]["epochs"] = 2
    seen.append(hashes())
    append("encoder/config.json", " ")
    seen.append(hashes())
    append("data/q/train.csv", "new,One more question?,0\n")
    foldwise("stage", "prepare", "q")
    seen.append(hashes())
    assert len({fitting for fitting, _ in seen}) == 4
    test = Path("data/q/test.csv")
    test.write_text(test.read_text().replace("?", " now?", 1))
    foldwise("stage", "prepare", "q")
    assert hashes()[0] == seen[-1][0] and hashes()[1] != seen[-1][1]


def test_a_saved_plan_runs_without_the_libraries_that_a_gpu_machine_lacks(questions):
    jobs = plan(params.load(), "q-net")[:1]
    save_plan(Path("plan.json"), jobs)
    assert load_plan(Path("plan.json")) == jobs
    script = (
        f"import runpy, sys; sys.path.insert(0, {str(ROOT)!r});"
        "absent = 'dvc lightgbm polars pydantic papermill ruamel sklearn threadpoolctl'.split();"
        "sys.modules.update(dict.fromkeys(absent));"
        "runpy.run_module('foldwise.jobs.workers', run_name='__main__')"
    )
    shell(".", "python", "-c", script, "plan.json")
    assert jobs[0].done


def test_each_gpu_gets_a_job_in_a_process_of_its_own(questions, monkeypatch, capsys):
    monkeypatch.setattr(workers, "gpus", lambda: ["0", "1"])
    jobs = plan(params.load(), "q-net")
    workers.train(jobs)
    assert all(job.done for job in jobs)
    assert {line[:7] for line in capsys.readouterr().out.splitlines()} >= {"[GPU 0]", "[GPU 1]"}


def test_a_removed_run_leaves_the_blend_and_gc_frees_its_jobs(questions):
    repro("q")
    with editing_params() as document:
        del document["runs"]["q-net"]
    repro("q", stages=("blend", "submit", "report"))
    assert list(json.loads(Path("reports/q/metrics.json").read_text())["runs"]) == ["q-linear"]
    foldwise("gc", "--dry-run")
    assert list(Path("work").rglob("tokenizer.json"))
    foldwise("gc")
    assert not list(Path("work").rglob("tokenizer.json"))
    assert all(job.done for job in plan(params.load(), "q-linear"))


def test_a_run_that_keeps_predictions_only_cannot_predict(capsys):
    add(SAMPLES / "toy-questions", "q", runs={"linear": {"model": "linear", "keep_models": False}})
    repro("q")
    assert not list(Path("work").rglob("model"))
    assert cli.main(["predict", "q", "data/q/test.csv", "--output", "out.csv"]) == 1
    assert "set `keep_models: true`" in capsys.readouterr().err


def test_a_stacker_under_one_fold_and_its_prediction():
    add(SAMPLES / "toy-questions", "q", "--only-fold", 1)
    repro("q")
    assert [job["fold"] for job in result("q-linear").jobs] == [0, 1]
    assert [job["fold"] for job in result("q-gbm").jobs] == [1]
    with editing_params() as document:  # not trained yet, so it must not reach `predict`
        document["runs"]["q-linear"]["clean"] = ["digits"]
    foldwise("predict", "q", "data/q/test.csv", "--output", "out.csv")
    assert Path("out.csv").read_bytes() == Path("submissions/q.csv").read_bytes()


def test_predict_refuses_results_of_different_ages(capsys):
    add(SAMPLES / "toy-questions", "q")
    repro("q")
    predict = ["predict", "q", "data/q/test.csv", "--output", "out.csv"]
    with editing_params() as document:
        document["runs"]["q-linear"]["strength"] = 0.001
    foldwise("stage", "train", "q-linear")
    assert cli.main(predict) == 1
    assert "q-linear/scores.safetensors changed since" in capsys.readouterr().err
    with editing_params() as document:
        document["competitions"]["q"]["data"]["labels"] = ["1", "0"]
    assert cli.main(predict) == 1
    assert "labels changed since training" in capsys.readouterr().err


def test_a_tagger_behind_sentence_classifiers():
    encoder = tiny_encoder(Path("encoder"))
    runs = {
        "words": {"model": "linear", "view": "sentence-labels", "clean": ["lower"]},
        "net": tiny_run(encoder, view="sentence-labels", oversample=True),
        "tagger": tiny_run(
            encoder, view="sentences", crf=True, gate=["words", "net"], gate_rule="and"
        ),
    }
    add(SAMPLES / "toy-spans", "p", runs=runs)
    repro("p")
    words, net, tagger = (result(f"p-{run}").predictions["train"][:, 0] for run in runs)
    passed = (words >= 0.5) & (net >= 0.5)
    assert 0 < passed.mean() < 1 and not tagger[~passed].any() and (tagger[passed] > 0).mean() > 0.9
    assert len(tagger) == Prepared(Path("work/p/prepared")).rows("train").starts[-1]
    assert Path("reports/p/cleaning/p-words.csv").exists()
    articles = next(Path("data/p").rglob("test-articles"))
    foldwise("predict", "p", articles, "--output", "out.tsv")
    assert Path("out.tsv").read_bytes() == Path("submissions/p.tsv").read_bytes()


def text_frame(texts):
    return pd.DataFrame({task_named("spans")("span-f1").text_columns[0]: texts})


RUN = Run(competition="c", model="linear", gate=("a",))


@pytest.mark.parametrize(
    ("rule", "passed"),
    [
        ("or", [1, 1, 1]),
        ("and", [0, 0, 1]),
        ("majority", [0, 1, 1]),
        ("mean", [1, 0, 1]),
        ("product", [1.7 / 3, 0, 0.7]),
    ],
)
def test_gate_rules(rule, passed):
    rows = Dataset(task_named("spans")("span-f1"), text_frame(["a", "b", "c"]))
    probabilities = np.float32([[0.9, 0.6, 0.7], [0.4, 0.6, 0.7], [0.4, 0.1, 0.7]])[..., None]
    run = replace(RUN, gate_rule=rule)
    predictions = gates.predict_behind(
        run, rows, probabilities, lambda rows: np.ones((len(rows), 1))
    )
    assert predictions[:, 0].tolist() == pytest.approx(passed)


def test_a_gate_keeps_its_class_and_the_model_shares_out_the_rest():
    rows, run = moods(2, "multiclass"), replace(RUN, gate_label="b")
    gate = np.float32([[[0.1, 0.2, 0.7], [0.1, 0.8, 0.1]]])
    predictions = gates.predict_behind(run, rows, gate, lambda rows: np.float32([[0.75, 0.25]]))
    np.testing.assert_allclose(predictions, [[0.6, 0.2, 0.2], [0.1, 0.8, 0.1]], rtol=1e-6)
    behind = gates.rows_behind(run, moods(20, "multiclass"))
    assert behind.task.labels == ("a", "c") and behind.y[:, 0].all()


def test_sentences_keep_every_character_in_line():
    texts = ["Dr. A. Good left. It was good!\r\n\r\nNo more", "", "好。good"]
    marks = [[mark == "#"] for mark in "".join(texts).replace("good", "####")]
    rows = Dataset(task_named("spans")("span-f1"), text_frame(texts), np.float32(marks))
    sentences = sentence_labels(sentence_rows(rows))
    expected = ["Dr. A. Good left. ", "It was good!\r\n\r\n", "No more", "", "好。", "good"]
    assert sentences.text.tolist() == expected
    assert sentences.y[:, 0].tolist() == [0, 1, 0, 0, 0, 1]


def test_resampling_levels_classes_and_keeps_spans_on_their_words():
    rows = moods(60, "spans")
    rows = rows.take(np.flatnonzero((rows.classes == 0) | (np.arange(60) < 20)))
    assert len(set(np.bincount(resampling.oversample(rows, 0).classes))) == 1
    Path("vectors.txt").write_text("day 1 0\nnight 1 0.1\nother 0 1\n")
    more = resampling.augment(rows, 3, "vectors.txt", 0)
    assert len(more) == len(rows) + 3 * rows.classes.sum()
    marked = np.array(list("".join(more.text)))[more.y[:, 0] > 0]
    assert set("".join(marked).replace("good", "")) <= {" "}
    assert set(more.text) > set(rows.text)


@pytest.mark.parametrize("sample", ["toy-questions", "toy-stance"])
def test_folds_in_threads_give_the_same_bytes_as_in_turn(sample, monkeypatch):
    add(SAMPLES / sample, "c")
    made = []
    for count in (1, 2):
        shutil.rmtree("work", ignore_errors=True)
        monkeypatch.setattr(threads, "count_for", lambda *_, count=count: count)
        repro("c", stages=())
        made.append([result(run).predictions_file.read_bytes() for run in params.load().runs])
    assert made[0] == made[1]


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in [folder, *folder.rglob("*")]}


def test_a_run_trains_its_parents_and_a_current_one_rewrites_nothing(tmp_path, monkeypatch):
    runs = {"a": {"model": "linear"}, "b": {"model": "linear", "teachers": ["a"]}}
    add(SAMPLES / "toy-questions", "q", runs=runs | {"c": {"model": "gbm", "inputs": ["b"]}})
    for stage in ("prepare", "features"):
        foldwise("stage", stage, "q")
    monkeypatch.chdir(tmp_path.parent)
    with opened(tmp_path):
        train.run(params.load(), "q-c")
        before = stamps(tmp_path / "work")
        for run in ("q-c", "q-a", "q-b"):
            train.run(params.load(), run)
        assert stamps(tmp_path / "work") == before
        stacked = result("q-c").jobs
        with editing_params(tmp_path) as document:
            document["runs"]["q-a"]["strength"] = 0.01
        train.run(params.load(), "q-c")
        assert result("q-c").jobs[0]["hash"] != stacked[0]["hash"]
        predictions = result("q-b").predictions_file
        sound = predictions.read_bytes()
        predictions.write_bytes(sound[:-4] + b"oops")
        train.run(params.load(), "q-c")
        assert predictions.read_bytes() == sound


def test_a_predictor_keeps_as_many_models_loaded_as_its_memory_allows(monkeypatch):
    runs = {"a": {"model": "linear"}, "b": tiny_run(tiny_encoder(Path("encoder")))}
    add(SAMPLES / "toy-questions", "q", runs=runs)
    with editing_params() as document:
        document["competitions"]["q"]["blend"] = {"weights": {"q-a": 1, "q-b": 1}}
    repro("q")
    rows, loads = Prepared(Path("work/q/prepared")).rows("test"), []
    for model in map(model_named, ("linear", "transformer")):

        def load(self, folder, load=model.load):
            loads.append(folder)
            load(self, folder)

        monkeypatch.setattr(model, "load", load)
    for memory, loaded_again in [(10**9, 0), (10**8, 2), (0, 4)]:
        predictor = Predictor("q", params.load().runs, memory)
        predictor.answers(rows.take(np.arange(3)))
        loads.clear()
        answers = predictor.answers(rows)
        assert len(loads) == loaded_again
        np.testing.assert_array_equal(answers, saved_answers(Path("work/q/blend"), "test"))
