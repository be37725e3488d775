"""`runner: kaggle` through the real client. A few tests run their kernels; the rest are canned."""

import io
import json
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from foldwise.cli.commands import main
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_arrays, read_json, write_arrays, write_json
from foldwise.jobs.workers import train
from foldwise.kaggle import in_session, web
from foldwise.kaggle import sessions as kaggle
from foldwise.kaggle.trainer import Trainer
from foldwise.runners.code import refuse_credentials
from foldwise.runners.local import executed_notebook
from foldwise.runners.shipping import EXECUTED, Shipment
from tests.kaggle_stand_in import KEY, USER, Refusal, site_fixture  # noqa: F401
from tests.remote import (  # noqa: F401
    SUBMISSION,
    add,
    edit,
    finish,
    forget,
    jobs_of,
    local_fixture,
    refit_remotely,
    stage,
    workspace_fixture,
)

RUN = "toy-bert"


def asked_of(kernel, jobs):
    return [job for job in jobs if job.hash in kernel.request["text"]]


@pytest.fixture
def jobs(site, workspace, local):
    """The run's unfinished jobs, and kernels that answer with the local run's results."""
    jobs = forget(RUN, runner="kaggle")

    def canned(kernel):
        for job in asked_of(kernel, jobs):
            shutil.copytree(local / job.folder, kernel.working / "jobs" / job.hash)
        return "COMPLETE"

    site.run = canned
    return jobs


def test_a_refit_is_the_only_job_that_a_kernel_gets(site, workspace):
    refit_remotely(RUN, {"runner": "kaggle"})
    assert len(site.kernels) == 1


def members(site):
    return {
        name: archive.read(name)
        for dataset in site.datasets.values()
        for file in dataset.folder.iterdir()
        for archive in [zipfile.ZipFile(file)]
        for name in archive.namelist()
    }


def test_the_round_trip_gives_the_local_predictions_and_submission(site, workspace, local):
    jobs = forget(RUN, runner="kaggle", kaggle={"jobs": 3})
    Path(".env").write_text(f"KAGGLE_KEY={KEY}")
    stage("train", RUN)
    finish()

    for job in jobs:
        ours, theirs = read_arrays(local / job.predictions_file), read_arrays(job.predictions_file)
        for part in ("train", "test"):
            np.testing.assert_array_equal(theirs[part], ours[part])
        assert {p.name for p in job.folder.rglob("*")} == {
            p.name for p in (local / job.folder).rglob("*")
        }
    assert SUBMISSION.read_bytes() == (local / SUBMISSION).read_bytes()
    assert "job 3 of 3" in executed_notebook(jobs[0]).read_text()
    assert site.calls.count("ListKernelSessionOutput") > 2  # the output came in pages

    [kernel] = site.kernels.values()
    assert kernel.request["isPrivate"]
    assert not kernel.request["enableInternet"]
    assert kernel.request["machineShape"] == "NvidiaTeslaT4"
    assert all(dataset.request["isPrivate"] for dataset in site.datasets.values())
    sent = members(site)
    assert {name for name in sent if not name.startswith("foldwise/")} == {
        "notebooks/transformer.ipynb",
        f"work/toy/preprocessed/cleaners/{RUN}/cleaning.json",
        *(f"work/toy/prepared/{name}" for name in ("about.json", "train.safetensors")),
        *(f"work/toy/prepared/{part}.parquet" for part in ("train", "test")),
        *(f"named/encoder/{name}" for name in ("config.json", "model.safetensors")),
        *(f"named/encoder/tokenizer{end}.json" for end in ("", "_config")),
    }
    assert not any(KEY.encode() in content for content in sent.values())
    assert KEY not in kernel.request["text"]
    assert str(local.parent) not in kernel.request["text"]


def test_a_stacked_run_without_a_notebook_trains_there_too(site, workspace, local):
    edit("stack", model="gbm", inputs=[RUN])
    [job, *_] = jobs_of("stack")
    train([job])
    expected = read_arrays(job.predictions_file)["test"]
    shutil.rmtree(job.folder)
    kaggle.run([job])
    np.testing.assert_array_equal(read_arrays(job.predictions_file)["test"], expected)
    [kernel] = site.kernels.values()
    assert not kernel.request["enableGpu"]


def test_labels_of_dev_and_test_rows_stay_here(tmp_path, monkeypatch):
    (tmp_path / "spans").mkdir()
    monkeypatch.chdir(tmp_path / "spans")
    add("toy-spans", folds=2)
    assert "answer" in pd.read_parquet("work/toy/prepared/dev.parquet")
    sent = {k: v for b in Shipment(jobs_of(RUN)[0]).bundles for k, v in b.files.items()}
    assert "work/toy/prepared/dev.safetensors" not in sent
    assert "answer" not in pd.read_parquet(io.BytesIO(sent["work/toy/prepared/dev.parquet"]))


@pytest.mark.parametrize(
    "line",
    [f"user, password = 'me', '{KEY}'", f"login = {{'key': '{'0a' * 16}'}}", "KGAT_" + "x" * 32],
)
def test_code_with_a_credential_is_not_sent(site, line):
    with pytest.raises(
        FoldwiseError, match=r"custom\.py, line 2: this looks like a credential"
    ) as error:
        refuse_credentials("custom.py", f"import os\n{line}\n")
    assert line[-20:] not in str(error.value)


def test_a_run_is_split_over_sessions_within_the_limit(site, jobs):
    site.sessions = 1  # another project holds the account's other place
    kaggle.run(jobs)
    assert all(job.done for job in jobs)
    assert [len(asked_of(kernel, jobs)) for kernel in site.kernels.values()] == [2, 1]
    assert len(site.empty) == 1  # refused once, and not asked again until its own session ended


def test_waiting_for_a_place_leaves_few_empty_kernels(site, jobs, monkeypatch):
    def sleep(seconds):
        site.pauses.append(seconds)
        site.sessions = 2 * (sum(site.pauses) > 3 * 3600)

    site.sessions = 0
    monkeypatch.setattr(web.time, "sleep", sleep)
    kaggle.run(jobs)
    assert all(job.done for job in jobs)
    assert len(site.empty) == 6  # at 0, 5, 15, 35, 75 and 135 minutes


@pytest.mark.parametrize("remembered", [True, False])
def test_a_run_refused_for_quota_can_be_pushed_again(site, jobs, remembered):
    site.quota_left = False
    for _ in range(2):
        with pytest.raises(FoldwiseError, match=r"refused the kernel .*weekly GPU quota"):
            kaggle.run(jobs)
    assert (len(site.empty), site.kernels) == (2, {})
    if not remembered:  # as in another clone
        shutil.rmtree("work/toy/kaggle")
    site.quota_left, site.calls = True, []
    kaggle.run(jobs)
    assert all(job.done for job in jobs)
    assert site.calls.count("SaveKernel") == (2 if remembered else 4)


def test_an_unusable_name_is_known_by_an_http_error_too(site, jobs):
    site.faults["SaveKernel"] = [Refusal(404, "Notebook not found")]
    kaggle.run(jobs[:1])
    assert jobs[0].done
    site.faults["SaveKernel"] = [{"error": "Notebook not found"}] * 99
    with pytest.raises(FoldwiseError, match="Notebook not found"):
        kaggle.run(jobs[1:2])


def test_a_400_is_neither_repeated_nor_put_off(site, jobs):
    site.faults["SaveKernel"] = [Refusal(400, "The title is already in use")]
    with pytest.raises(FoldwiseError, match=r"HTTP 400, The title is already.*put right") as error:
        kaggle.run(jobs)
    assert "later" not in str(error.value)
    assert site.calls.count("SaveKernel") == 1


def test_sessions_hold_as_many_jobs_as_time_and_output_allow(tmp_path):
    def size(seconds, gigabytes, waiting=100):
        job = SimpleNamespace(folder=tmp_path, seconds=seconds)
        with (tmp_path / "weights").open("wb") as sparse:
            sparse.truncate(int(gigabytes * 1e9))
        return kaggle.session_size([job], waiting, places=2, gpus=2, hours=12)

    assert kaggle.session_size([], 100, places=2, gpus=2, hours=12) == 2
    assert size(60, 0.05, waiting=8) == 4
    assert size(3 * 3600, 0.05) == 6
    assert size(11 * 3600, 0.05) == 2
    assert size(60, 0.87) == 4


def test_only_what_changed_is_uploaded_again(site, jobs):
    kaggle.run(jobs[:1])
    assert site.calls.count("CreateDataset") == 4  # code, rows, cleaner and encoder
    kaggle.run(jobs[1:2])
    assert site.calls.count("CreateDataset") == 4
    test = Path("work/toy/prepared/test.parquet")
    pd.read_parquet(test)[:5].to_parquet(test)
    kaggle.run(jobs[2:])
    assert site.calls.count("CreateDataset") == 5


def test_nothing_is_pushed_before_its_datasets_are_ready(site, jobs):
    site.processing = ["NOT_YET_PERSISTED", "BLOBS_RECEIVED", "BLOBS_DECOMPRESSED"]
    kaggle.run(jobs)
    assert all(job.done for job in jobs)


@pytest.mark.parametrize(
    ("states", "message"),
    [(["FAILED"], "could not process"), (["BLOBS_RECEIVED"] * 99, "not ready")],
)
def test_a_dataset_that_never_gets_ready(site, jobs, states, message):
    site.processing = states
    with pytest.raises(FoldwiseError, match=message):
        kaggle.run(jobs)
    assert not site.kernels


def test_refusals_in_replies_are_errors(site, jobs):
    site.faults["CreateDataset"] = [{"status": "Error", "error": "Storage quota exceeded"}]
    with pytest.raises(FoldwiseError, match=r"refused the dataset .*Storage quota"):
        kaggle.run(jobs)
    assert not site.kernels
    kaggle.run(jobs)
    assert all(job.done for job in jobs)


def test_429_5xx_and_lost_replies_push_nothing_twice(site, jobs):
    for method in ("GetDatasetStatus", "SaveKernel", "GetKernelSessionStatus"):
        site.faults[method] = [429, 503]
    site.faults["ListKernelSessionOutput"], site.faults["GET"] = [429], [500]
    site.lost["SaveKernel"], site.lost["CreateDataset"] = [502], [504]
    kaggle.run(jobs)
    assert all(job.done for job in jobs)
    assert len(site.kernels) == 2
    assert site.calls.count("SaveKernel") == 2 + 2
    assert site.calls.count("CreateDataset") == 4


def test_an_interrupted_wait_goes_back_to_the_same_kernels(site, jobs, monkeypatch):
    def interrupt(seconds):
        if site.kernels:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(web.time, "sleep", interrupt)
        assert main(["stage", "train", RUN]) == 130
    for kernel in site.kernels.values():  # they end while the laptop is closed
        kernel.states.clear()
    stage("train", RUN)
    assert all(job.done for job in jobs)
    assert site.calls.count("SaveKernel") == 2


def test_a_kernel_that_never_ends_times_out(site, jobs, monkeypatch):
    monkeypatch.setattr(kaggle, "QUEUE_HOURS", 0)
    edit(RUN, kaggle={"hours": 0.01})
    site.run = lambda kernel: "RUNNING"
    with pytest.raises(FoldwiseError, match="no session has ended"):
        stage("train", RUN)


def test_a_failed_kernel_shows_its_log_and_keeps_finished_jobs(site, jobs):
    canned = site.run

    def fail(kernel):
        canned(kernel)
        shutil.rmtree(kernel.working / "jobs" / jobs[1].hash, ignore_errors=True)
        kernel.log = "".join(f"line {n}\n" for n in range(99)) + "CUDA out of memory\n"
        return "ERROR" if jobs[1] in asked_of(kernel, jobs) else "COMPLETE"

    site.run = fail
    with pytest.raises(
        FoldwiseError, match=r"(?s)ended with ERROR.*line 98\s+CUDA out of"
    ) as error:
        stage("train", RUN)
    assert "line 5\n" not in str(error.value)
    assert [job.done for job in jobs] == [True, False, True]
    assert len(site.kernels) == 2

    with pytest.raises(FoldwiseError, match="ended with ERROR"):
        stage("train", RUN)
    site.run = canned
    stage("train", RUN)  # the very same kernel as last time, which must not be taken for this one
    assert jobs[1].done


@pytest.mark.parametrize("stale", ["fitting", "scoring"])
def test_stale_output_is_not_taken_for_finished(site, jobs, stale):
    canned, job = site.run, jobs[0]

    def answer(kernel):
        canned(kernel)
        folder = kernel.working / "jobs" / job.hash
        old = folder if stale == "fitting" else folder / job.predictions_file.name
        old.rename(old.with_name("scores-0123.safetensors"))
        return "COMPLETE"

    site.run = answer
    with pytest.raises(FoldwiseError, match="no result under the hash"):
        kaggle.run([job])
    assert not job.done


@pytest.mark.parametrize(("hours", "sessions"), [(11.9, 2), (1, 1)])
def test_a_job_goes_on_after_a_time_out_but_not_after_a_cancel(site, jobs, hours, sessions):
    canned, job = site.run, jobs[0]
    checkpoint = f"jobs/{job.hash}/scratch/checkpoint.safetensors"

    def stopped(kernel):
        write_arrays(kernel.working / checkpoint, {"step": np.ones(1)})
        write_json(kernel.working / in_session.CLOCK, {"seconds": hours * 3600})
        site.run = canned
        return "CANCEL_ACKNOWLEDGED"

    site.run = stopped
    if sessions == 1:
        with pytest.raises(FoldwiseError, match="CANCEL_ACKNOWLEDGED"):
            kaggle.run([job])
    else:
        kaggle.run([job])
        assert f"work/toy/{checkpoint}" in members(site)
    assert len(site.kernels) == sessions
    assert job.done == (sessions == 2)


# The deadline's clock jumps to a quarter of an hour before the limit, at its fourth reading.
NEARLY_TIME = """
import itertools, time

readings, now = itertools.count(1), time.time

def late():
    asks = sys._getframe(1).f_globals["__name__"] == "foldwise.core.deadline"
    return now() + (11.75 * 3600 if asks and next(readings) >= 4 else 0)

time.time = late
"""


def test_a_session_stops_itself_and_the_next_gives_the_local_predictions(site, workspace, local):
    jobs = forget(RUN, runner="kaggle", kaggle={"jobs": 2, "sessions": 1})[:2]

    def first_is_short(kernel):
        site.prelude = NEARLY_TIME if len(site.kernels) == 1 else ""
        end = site.execute(kernel)
        assert end == "COMPLETE", kernel.log
        write_json(kernel.working / in_session.ENDING, with_a_gpu(kernel))
        return end

    site.run = first_is_short
    kaggle.run(jobs)
    first, second = site.kernels.values()
    assert [path.name for path in (first.working / "jobs").iterdir()] == [jobs[0].hash]
    assert "out of time" in (first.working / EXECUTED).read_text()
    assert "going on from the checkpoint at step" in (second.working / EXECUTED).read_text()
    for job in jobs:
        ours, theirs = read_arrays(local / job.predictions_file), read_arrays(job.predictions_file)
        for part in ("train", "test"):
            np.testing.assert_array_equal(theirs[part], ours[part])


def with_a_gpu(kernel):
    return read_json(kernel.working / in_session.ENDING) | {"gpus": ["Tesla T4"]}


@pytest.mark.parametrize(
    ("gpus", "progress", "message"),
    [([], True, "without the GPU that it asked for"), (["Tesla T4"], False, "no progress to keep")],
)
def test_a_session_that_cannot_get_there_is_not_repeated(site, jobs, gpus, progress, message):
    checkpoint = Path(jobs[0].scratch.name, "checkpoint.safetensors")

    def stopped(kernel):
        if progress:
            write_arrays(kernel.working / "jobs" / jobs[0].hash / checkpoint, {"step": np.ones(1)})
        write_json(kernel.working / in_session.ENDING, {"out_of_time": True, "gpus": gpus})
        return "COMPLETE"

    site.run = stopped
    with pytest.raises(FoldwiseError, match=message):
        kaggle.run(jobs[:1])
    assert len(site.kernels) == 1
    assert (jobs[0].folder / checkpoint).exists() == progress


def test_an_attached_encoder_takes_the_place_of_the_upload(site, jobs, local):
    model = "google/bert/transformers/tiny/1"
    edit(RUN, kaggle={"encoder": model, "jobs": 3})
    with pytest.raises(FoldwiseError, match=f"could not attach {model}"):
        stage("train", RUN)
    site.kernels.clear()
    shutil.rmtree(site.folder / "kernels")

    site.models[model] = local.parent / "encoder"
    stage("train", RUN)
    assert not any(name.startswith("named/") for name in members(site))
    [kernel] = site.kernels.values()
    wanted = Trainer(jobs_of(RUN)[0])._encoder()
    found = in_session._encoder_folder(kernel.folder, **wanted)
    assert found == kernel.folder / "input" / "models" / model

    config = json.loads((found / "config.json").read_text())
    (found / "config.json").write_text(json.dumps(config | {"hidden_size": 64}))
    with pytest.raises(FoldwiseError, match="holds 0 encoders shaped like"):
        in_session._encoder_folder(kernel.folder, **wanted)


def test_with_internet_the_kernel_downloads_the_hashed_commit(site, jobs, local, monkeypatch):
    snapshot, asked = shutil.copytree(local.parent / "encoder", Path("snapshots/c0ffee")), []

    def download(name, revision, allow_patterns):
        asked.append((name, revision))
        return snapshot

    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, file: snapshot / file)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    edit(RUN, encoder="someone/bert", kaggle={"internet": True})
    [job, *_] = jobs_of(RUN)
    kernel = (trainer := Trainer(job)).kernel([job])
    assert kernel.internet
    assert [bundle.label for bundle in kernel.bundles] == ["code", "toy-rows", "toy-inputs"]
    assert not asked
    assert in_session._encoder_folder(Path(), **trainer._encoder()) == snapshot
    assert asked == [("someone/bert", "c0ffee")]


def test_files_that_a_run_names_travel_with_it(workspace, tmp_path):
    with zipfile.ZipFile(tmp_path / "vectors.zip", "w") as archive:
        archive.writestr("small.txt", "good 1 0\nbad 0 1\n")
    edit("toy-linear", augment=1, synonyms=f"{tmp_path}/vectors.zip::small.txt")
    [job, *_] = jobs_of("toy-linear")
    shipment = Shipment(job)
    [planned] = json.loads(shipment.plan([job]))["jobs"]
    path, _, member = planned["run"]["synonyms"].partition("::")
    assert shipment.bundles[-1].files == {path: tmp_path / "vectors.zip"}
    assert (Path(path).parts[0], member, planned["hash"]) == ("named", "small.txt", job.hash)


@pytest.mark.parametrize("source", ["kernel", "folder", "zip"])
def test_by_hand(site, jobs, source, capsys):
    assert main(["kaggle", "notebook", RUN]) == 0
    assert not site.calls
    folder = Path("work/toy/kaggle", RUN)
    text = (folder / f"{RUN}.ipynb").read_text()
    assert text == Trainer(jobs[0]).kernel(jobs).source
    assert [file.name in text for file in (folder / "input").iterdir()] == [True] * 4

    site.SaveKernel({"slug": f"{USER}/by-hand", "newTitle": "by-hand", "text": text})
    kernel = site.kernels[f"{USER}/by-hand"]
    assert main(["kaggle", "pull", RUN, f"{USER}/by-hand"]) == 1
    assert "no finished version" in capsys.readouterr().err
    kernel.states, kernel.end = [], site.run(kernel)
    where = {
        "kernel": f"{USER}/by-hand",
        "folder": str(kernel.working),
        "zip": shutil.make_archive("output", "zip", kernel.working),
    }[source]

    edit(RUN, epochs=2)
    assert main(["kaggle", "pull", RUN, where]) == 1
    assert "other rows, settings or code" in capsys.readouterr().err
    edit(RUN, epochs=1)
    assert main(["kaggle", "pull", RUN, where]) == 0
    assert all(job.done for job in jobs)
