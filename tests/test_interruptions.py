"""Killed, interrupted or out of disk, the next run goes on and ends on the same bytes."""

import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.tiny import SAMPLES, tiny_encoder
from tests.workspaces import ENVIRONMENT, add, editing_params, foldwise, shell, tiny_run

SCORES = "work/q/runs/q-net/scores.safetensors"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A workspace that is ready to train, and a copy of it that trained undisturbed."""
    top = tmp_path_factory.mktemp("interruptions")
    ready, undisturbed = top / "ready", top / "undisturbed"
    shell(top, "foldwise", "init", ready)
    run = tiny_run(tiny_encoder(top / "encoder"), epochs=6, batch_size=8, checkpoint_seconds=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ready)
        add(SAMPLES / "toy-questions", "q", runs={"net": run})
    shell(ready, "dvc", "repro", "features@q")
    shutil.copytree(ready, undisturbed)
    with editing_params(undisturbed) as document:
        document["runs"]["q-net"]["checkpoint_seconds"] = 1000
    shell(undisturbed, "dvc", "repro", "submit@q")
    return ready, undisturbed


def stop_in_job(folder, finished, how):
    """Start `dvc repro`, and signal all its processes once a job has a checkpoint."""
    jobs, started = folder / "work/q/jobs", time.time_ns()

    def under_way():
        saved = jobs.glob("*/scratch/checkpoint.safetensors")
        fresh = any(file.stat().st_mtime_ns > started for file in saved)
        return fresh and len(list(jobs.glob("*/scores-*"))) == finished

    process = subprocess.Popen(
        ["dvc", "repro"], cwd=folder, env=ENVIRONMENT, start_new_session=True
    )
    while not under_way():
        assert process.poll() is None, "it ended before it could be stopped"
        time.sleep(0.03)
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, how)
    # The notebook's kernel has a group of its own, and might finish a tiny job before it notices.
    for child in children if how == signal.SIGKILL else ():
        with suppress(psutil.NoSuchProcess):
            child.kill()
    assert process.wait(timeout=120)


def test_repro_goes_on_after_ctrl_c_and_sigkill(folders, tmp_path):
    ready, undisturbed = folders
    folder = shutil.copytree(ready, tmp_path / "stopped")
    stop_in_job(folder, 0, signal.SIGINT)
    stop_in_job(folder, 1, signal.SIGKILL)
    log = shell(folder, "dvc", "repro", "submit@q")
    assert "1 of 2 jobs are finished already" in log and "going on from the checkpoint" in log
    for name in (SCORES, "submissions/q.csv"):
        assert (folder / name).read_bytes() == (undisturbed / name).read_bytes()


def test_a_full_disk_gets_one_line_and_leaves_earlier_results(folders, tmp_path, monkeypatch):
    folder = shutil.copytree(folders[1], tmp_path / "full")
    with editing_params(folder) as document:  # a run that is up to date would write nothing
        document["runs"]["q-net"]["checkpoint_seconds"] = 999
    for stage, name in [("prepare", "q"), ("train", "q-net"), ("blend", "q"), ("submit", "q")]:
        done = subprocess.run(
            ["foldwise", "stage", stage, name],
            cwd=folder,
            env=ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    for name in (SCORES, "submissions/q.csv", "work/q/prepared/train.parquet"):
        assert (folder / name).read_bytes() == (folders[1] / name).read_bytes()
    monkeypatch.chdir(folder)
    foldwise("predict", "q", "data/q/test.csv", "--output", "again.csv")
    assert Path("again.csv").read_bytes() == Path("submissions/q.csv").read_bytes()
