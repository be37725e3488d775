"""The wheel, used away from the checkout, and `foldwise upgrade`."""

import os
import shutil
import zipfile
from argparse import Namespace

import pytest

from foldwise.cli import init, upgrade
from foldwise.core.errors import FoldwiseError
from foldwise.workspace import files as workspace
from tests.tiny import ROOT, SAMPLES
from tests.workspaces import ENVIRONMENT, shell


def test_the_wheel_makes_a_submission_in_a_path_with_spaces(tmp_path):
    shell(ROOT, "python", "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"foldwise"}
    site, folder = tmp_path / "site", tmp_path / "a new place"
    shell(tmp_path, "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    path = os.pathsep.join([str(site / "bin"), ENVIRONMENT["PATH"]])
    environment = ENVIRONMENT | {"PYTHONPATH": str(site), "PATH": path}
    shell(tmp_path, "foldwise", "init", folder, environment=environment)
    assert workspace.remembered(folder) == workspace.release_files()
    shutil.rmtree(site / "foldwise/release")  # from here on, only the workspace's own copy runs
    flags = ["--name", "p", "--preset", "quick", "--folds", 2]
    shell(folder, "foldwise", "add", SAMPLES / "toy-spans", *flags, environment=environment)
    shell(folder, "dvc", "repro", environment=environment)
    spans = [line.split("\t") for line in (folder / "submissions/p.tsv").read_text().splitlines()]
    assert spans and all(int(start) < int(end) for _, start, end in spans)


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(FoldwiseError, match=r"already has params\.yaml"):
        init.run(Namespace(folder=tmp_path))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("params.yaml", "mine")
    ]


def test_upgrade_replaces_merges_and_lists(tmp_path, monkeypatch, capsys):
    text = b"one\n\ntwo\n\nthree\n"
    old = dict.fromkeys(["plain", "merged", "clash", "dropped", "dropped-edited"], text)
    new = dict.fromkeys(["plain", "merged", "clash", "added"], text.replace(b"one", b"ONE"))
    edits = {"merged": text + b"four\n", "clash": b"1" + text, "dropped-edited": b"mine"}
    for name, content in (old | edits).items():
        (tmp_path / name).write_bytes(content)
    workspace.remember(tmp_path, old)
    monkeypatch.setattr(upgrade, "release_files", lambda: new)
    upgrade.run(Namespace(cwd=tmp_path))
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()} == {
        **new,
        **edits,
        "merged": new["merged"] + b"four\n",
        "clash.new": new["clash"],
    }
    assert "clash: CONFLICT" in capsys.readouterr().out
    upgrade.run(Namespace(cwd=tmp_path))
    assert "already" in capsys.readouterr().out
