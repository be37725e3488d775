"""`runner: dask` on a real scheduler and workers, on loopback and with no dashboard."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_arrays
from foldwise.core.workspace import opened
from foldwise.jobs.workers import train
from foldwise.runners import dask
from foldwise.runners.local import executed_notebook
from tests.remote import (  # noqa: F401
    CUSTOM_MODEL,
    SUBMISSION,
    edit,
    finish,
    forget,
    install_another_foldwise,
    jobs_of,
    local_fixture,
    refit_remotely,
    stage,
    workspace_fixture,
    write,
)

distributed = pytest.importorskip("distributed")

# A scheduler, or given its address a worker. They have the libraries, and another Foldwise.
NODE = """
import asyncio, sys

from distributed import Scheduler, Worker

async def serve():
    where = dict(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0")
    worker = dict(nthreads=1, memory_limit=0, local_directory=".")
    node = Worker(sys.argv[1], **where, **worker) if sys.argv[1:] else Scheduler(**where)
    async with node:
        print(node.address, flush=True)
        await node.finished()

asyncio.run(serve())
"""


@contextmanager
def node(folder, *scheduler):
    folder.mkdir(exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(install_another_foldwise(folder / "site"))}
    command = [sys.executable, "-c", NODE, *scheduler]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().strip(), psutil.Process(process.pid)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with (
        node(tmp_path_factory.mktemp("scheduler")) as (address, _),
        distributed.Client(address, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def start_worker(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr(dask, "POLL_SECONDS", 0.2)
    with ExitStack() as workers:
        address = scheduler.scheduler.address
        yield lambda name: workers.enter_context(node(tmp_path / name, address))[1]


def on(scheduler, wait=2):
    return {"runner": "dask", "dask": {"address": scheduler.scheduler.address, "wait": wait}}


def test_two_workers_of_which_one_is_killed_give_the_local_submission(
    scheduler, start_worker, workspace, local
):
    forget("toy-linear", **on(scheduler))
    doomed, _ = start_worker("one"), start_worker("two")
    orphans = []

    def kill_at_work():
        while not orphans:
            time.sleep(0.2)
            orphans.extend(doomed.children())
        doomed.kill()

    threading.Thread(target=kill_at_work, daemon=True).start()
    stage("train", "toy-linear")
    assert orphans
    assert all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in orphans)
    finish()
    assert SUBMISSION.read_bytes() == (local / SUBMISSION).read_bytes()


def test_a_refit_is_the_only_job_that_a_worker_gets(scheduler, start_worker, workspace):
    start_worker("one")
    refit_remotely("toy-linear", on(scheduler))


def test_a_worker_that_joins_late_runs_the_notebook(scheduler, start_worker, workspace, local):
    job = forget("toy-bert", **on(scheduler))[0]

    def join_late():
        while not scheduler.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
            time.sleep(0.2)
        start_worker("one")

    threading.Thread(target=join_late, daemon=True).start()
    dask.run([job])
    for ours in (local / job.model_folder).glob("*.safetensors"):
        assert (job.model_folder / ours.name).read_bytes() == ours.read_bytes()
    assert job.done
    assert "job 1 of 1" in executed_notebook(job).read_text()
    left = scheduler.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
    assert not [name for name in left if name.startswith("foldwise")]


def test_a_workspace_model_is_sent_from_any_directory(
    scheduler, start_worker, workspace, monkeypatch
):
    write(CUSTOM_MODEL)
    edit("mine", model="counter", scale="../scale.txt", **on(scheduler))
    job = jobs_of("mine")[0]
    train([job])
    expected = read_arrays(job.predictions_file)["test"]
    shutil.rmtree(job.folder)
    start_worker("one")
    monkeypatch.chdir(workspace.parent)
    with opened(workspace):
        dask.run([job])
        assert read_arrays(job.predictions_file)["test"].tolist() == expected.tolist()
    assert len(set(expected.ravel())) > 1


def test_a_failed_job_shows_its_log(scheduler, start_worker, workspace):
    job = forget("toy-linear", **on(scheduler))[0]
    (job.paths.prepared / "train.safetensors").write_text("cut off")
    start_worker("one")
    with pytest.raises(
        FoldwiseError, match=r"(?s)fold 0, seed 0 failed on the cluster.*cannot read"
    ):
        dask.run([job])


def test_a_cluster_without_workers_times_out(scheduler, start_worker, workspace):
    with pytest.raises(FoldwiseError, match="has no workers"):
        dask.run(forget("toy-linear", **on(scheduler, wait=0.001)))


def test_no_address_and_no_scheduler(workspace, monkeypatch):
    with pytest.raises(FoldwiseError, match=r"needs `dask: \{address"):
        dask.run(forget("toy-linear", runner="dask"))
    monkeypatch.setattr(dask, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(FoldwiseError, match="no Dask scheduler answers"):
            dask.run(forget("toy-bert", runner="dask", dask={"address": address}))
