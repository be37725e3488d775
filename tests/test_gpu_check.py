"""`make gpu-check`, rehearsed on the CPU."""

import json
import re
import shutil
import sys
import time
from importlib.metadata import packages_distributions, requires
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pandas as pd
import pytest
import torch

from benchmarks.gpu_check import checks, inputs, races
from benchmarks.gpu_check.__main__ import main
from benchmarks.gpu_check.cases import CHECKS, NOT_MEASURED, RACES, Setup
from benchmarks.gpu_check.training import Trained
from foldwise.core.errors import FoldwiseError
from foldwise.nn import checkpoint, loop
from tests.remote import write
from tests.tiny import ROOT

SETUP = Setup(Path(), None, None, "text", "target")


@pytest.fixture(autouse=True)
def in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    inputs.make_encoder(folder := tmp_path_factory.mktemp("encoder"), inputs.SMALL)
    return str(folder)


def written():
    return json.loads(Path("gpu-check.json").read_text())


def other_libraries():
    """Every installed module that torch, transformers, pandas and pyarrow do not bring."""

    def normal(name):
        return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", name)[0].lower())

    providers = {top: set(map(normal, names)) for top, names in packages_distributions().items()}
    installed, needed = set().union(*providers.values()), {"foldwise"}
    waiting = {"torch", "transformers", "pandas", "pyarrow"}
    while waiting:
        needed.add(name := waiting.pop())
        required = {normal(line) for line in requires(name) or () if "extra" not in line}
        waiting |= (required & installed) - needed
    own = {"benchmarks", *sys.stdlib_module_names}
    return sorted(top for top, names in providers.items() if not names & needed and top not in own)


def test_the_notebook_rehearses_everything_with_four_libraries_and_no_network(monkeypatch):
    blocked = other_libraries()
    assert {"scipy", "sklearn", "accelerate", "polars"} <= set(blocked)
    bare = f"import socket, sys\nsys.modules |= dict.fromkeys({blocked})\n"
    write({"site/sitecustomize.py": bare + "socket.socket.connect = socket.getaddrinfo = None"})
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))
    for folder in ("foldwise", "benchmarks"):
        shutil.copytree(ROOT / folder, Path("input/source", folder))
    namespace = {}
    for cell in json.loads((ROOT / "benchmarks/gpu_check/kaggle.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
            namespace["inputs"] = "input"
    report = written()
    assert report["verdict"] == "rehearsed without a GPU" and not namespace["process"].returncode
    results = report["checks"] | report["speed"]
    outcomes = {name: (result["status"], result["figures"]) for name, result in results.items()}
    assert outcomes == dict.fromkeys([*CHECKS, *RACES], ("rehearsed", NOT_MEASURED))
    assert "needs `accelerate`" in results["long"]["reason"]


def test_the_file_is_written_when_time_runs_out():
    assert main(["--minutes", "0.002"]) == 1
    report = written()
    assert (report["verdict"], report["machine"]["status"]) == ("unfinished", "out of time")
    assert report["speed"]["long"] == {"status": "not run", "goal": 2, "figures": NOT_MEASURED}


def test_a_check_that_kills_its_process_loses_no_other(monkeypatch):
    crashing = """
import os
from benchmarks.gpu_check import worker

worker._machine = lambda setup: {"status": "ready", "gpu": True}
worker._do = lambda name, *_: {"graphs": os._exit, "fp16": [].pop}.get(name, passing)(3)
passing = lambda _: {"status": "passed"}
"""
    write({"site/sitecustomize.py": crashing})
    monkeypatch.setenv("PYTHONPATH", f"{Path('site').absolute()}:{ROOT}")
    assert main(["--only", "graphs", "fp16", "crf"]) == 1
    report = written()
    assert report["verdict"] == "failed"
    assert [(each["status"], each.get("reason")) for each in report["checks"].values()] == [
        ("failed", "its process ended with status 3"),
        ("failed", "IndexError: pop from empty list"),
        ("passed", None),
    ]


@pytest.mark.parametrize("name", ["graphs", "crf", "birnn"])
def test_a_learning_rate_frozen_into_a_graph_is_found(name, encoder, monkeypatch):
    def rate(settings, step, steps, right=loop.rate):
        is_plain = isinstance(torch.cuda.is_available, mock.Mock)
        return right(settings, step if is_plain else min(step, 2), steps)

    monkeypatch.setattr(loop, "rate", rate)
    assert "from the plain ones" in checks.run(CHECKS[name], encoder)["reason"]


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (mock.patch("torch.set_rng_state"), "from the plain ones"),
        (mock.patch.object(checkpoint, "save"), "started again"),
    ],
)
def test_a_fault_in_resuming_is_found(broken, reason, encoder):
    with broken:
        assert reason in checks.run(CHECKS["resuming"], encoder)["reason"]


def test_a_fall_back_to_a_slower_path_does_not_pass():
    def fallback(device, replays):
        model = SimpleNamespace(notes={"device": device})
        return Trained(model, replays, "  going on without it\n").fallback("fp16", 40)

    assert fallback("cuda, fp16, fixed shape", 74) is None
    assert "replayed 1 times in 40 steps: going on" in fallback("cuda, fp16, fixed shape", 1)
    assert "not in fp16" in fallback("cuda, fp32, fixed shape", 74)


def test_both_sides_train_on_a_users_rows(encoder):
    pytest.importorskip("accelerate")
    rows = inputs.made_up("binary", 80, 5, 100, 0)
    pd.DataFrame({"q": rows.text, "y": rows.classes}).to_csv("rows.csv")
    with pytest.raises(FoldwiseError, match="no column 'text': pass --text"):
        inputs.table(Path("rows.csv"), "text", "y")
    result = races.run(
        RACES["short-32"], encoder, Setup(Path(), None, Path("rows.csv"), "q", "y"), 60
    )
    assert all(0 <= result["figures"][side]["held_out_auc"] <= 1 for side in ("ours", "trainer"))


@pytest.mark.parametrize("step_seconds", [0.02, 0.08, 0.5])
def test_a_race_grows_to_its_time_and_ends_within_it(step_seconds, monkeypatch):
    now = [0.0]

    def timed(side, race, encoder, rows, held, clock):
        start_up, step = (4, step_seconds / 4) if side is races._ours else (1, step_seconds)
        now[0] += (seconds := start_up + step * len(rows) / race.batch_size)
        return races.Timing(seconds, step, 1.0, 0.9, None)

    monkeypatch.setattr(races, "_time", timed)
    monkeypatch.setattr(races, "find_spec", lambda name: True)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    figures = races.run(RACES["short-32"], "", SETUP, 100)["figures"]
    assert 30 < now[0] < 100 and (figures["times"], figures["goal_met"]) == (4, False)
    assert figures["times_with_start_up"] < 4
