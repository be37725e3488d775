"""Work in child processes: one on each GPU, and torch apart from LightGBM on macOS."""

import os
import sys
from pathlib import Path

import pytest

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.jobs import spread, workers
from foldwise.jobs.plan import plan
from tests.tiny import ROOT, SAMPLES, tiny_encoder
from tests.workspaces import ENVIRONMENT, add, editing_params, foldwise, repro, shell, tiny_run

QUESTIONS = SAMPLES / "toy-questions"
# The job on GPU 0 would never end. The one on GPU 1 fails once that has started.
JOB = """
import atexit, os, signal, sys, time
from pathlib import Path
from foldwise.core.errors import FoldwiseError
from foldwise.jobs.spread import leaving_cause

if os.environ["CUDA_VISIBLE_DEVICES"] == "0":
    Path("draft").write_text(str(os.getpid()))
    Path("draft").rename("pid")
    time.sleep(120)
    Path("finished").touch()
    sys.exit()
while not Path("pid").exists():
    time.sleep(0.01)
atexit.register(print, "a warning at exit")
with leaving_cause(Path(sys.argv[1])):
    {}
"""
# Libraries look at the platform as they load, so only Foldwise is told that this is a Mac.
ON_MACOS = """
import sys, types
from foldwise import params
from foldwise.cli import commands as cli
from foldwise.jobs import isolation, plan, workers

isolation.sys = types.SimpleNamespace(platform="darwin", modules=sys.modules)
{}
loaded = lambda: [name for name in ("lightgbm", "torch") if name in __import__("sys").modules]
print("here", loaded(), "child", isolation.in_child(loaded))
"""


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = {"gbm": {"model": "gbm", "trees": 5}, "net": tiny_run(tiny_encoder(tmp_path / "bert"))}
    runs["stack"] = {"model": "gbm", "trees": 5, "inputs": ["net"]}
    add(QUESTIONS, "q", runs=runs)
    for stage in ("prepare", "features"):
        foldwise("stage", stage, "q")


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (
            r"raise RuntimeError('CUDA error: an illegal access\nCompile with DSA')",
            "RuntimeError: CUDA error: an illegal access$",
        ),
        ("raise FoldwiseError('training diverged')", "training diverged$"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "its process was killed, most likely for memory"),
    ],
)
def test_a_failure_on_one_gpu_stops_the_other_and_shows_its_cause(
    failure, cause, workspace, monkeypatch
):
    monkeypatch.setattr(spread, "COMMAND", [sys.executable, "-c", JOB.format(failure)])
    with pytest.raises(FoldwiseError, match=f"q-net, fold ., seed 0 failed on GPU 1: {cause}"):
        spread.over_gpus(plan(params.load(), "q-net"), ["0", "1"])
    assert not Path("finished").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


@pytest.mark.parametrize("run", ["q-gbm", "q-net"])
def test_every_job_prints_its_device(run, workspace, capsys):
    workers.train(jobs := plan(params.load(), run))
    lines = capsys.readouterr().out.splitlines()
    for job in jobs:
        (line,) = (line for line in lines if line.startswith(str(job)))
        assert " on the CPU" in line or " on the GPU (" in line


def test_on_macos_no_process_loads_both_torch_and_lightgbm(workspace):
    def on_macos(code):
        environment = ENVIRONMENT | {"PYTHONPATH": str(ROOT)}
        return shell(".", "python", "-c", ON_MACOS.format(code), environment=environment)

    train = "for run in ('q-gbm', 'q-net'): workers.train(plan.plan(params.load(), run))"
    assert "here ['lightgbm'] child ['torch']" in on_macos(train)
    assert all(job.done for job in plan(params.load(), "q-net"))
    with editing_params() as document:
        document["competitions"]["q"].setdefault("blend", {})["weights"] = {"q-stack": 1}
    repro("q")
    words = ["predict", "q", str(QUESTIONS / "test.csv"), "--output", "again.csv"]
    assert "here ['torch'] child ['lightgbm']" in on_macos(f"assert cli.main({words}) == 0")
    assert Path("again.csv").read_bytes() == Path("submissions/q.csv").read_bytes()
