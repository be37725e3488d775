"""What a kernel makes of the machine and the files that it finds."""

import re
import tomllib
import zipfile
from pathlib import Path

import pytest
import torch

from foldwise.core.errors import FoldwiseError
from foldwise.kaggle import machine
from foldwise.kaggle.mounted import Mounted
from foldwise.nn import device
from tests.conftest import ROOT

IMAGE = {  # Colab's image of February 2026, on which Kaggle's is built
    "lightgbm": "4.6.0",
    "numba": "0.60.0",
    "numpy": "2.0.2",
    "pandas": "2.2.2",
    "polars": "1.35.2",
    "pyarrow": "18.1.0",
    "pydantic": "2.12.3",
    "safetensors": "0.7.0",
    "scipy": "1.16.3",
    "torch": "2.10.0+cu128",
    "transformers": "5.0.0",
}


def test_the_supported_versions_are_the_declared_ones():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for name, (oldest, beyond) in machine.SUPPORTED.items():
        assert f"{name}>={oldest}" + (f",<{beyond}" if beyond else "") in declared


def test_the_image_passes_and_is_named(monkeypatch, capsys):
    monkeypatch.setattr(machine, "_installed", IMAGE.get)
    machine.check(list(machine.SUPPORTED), wants_gpu=False)
    assert "torch 2.10.0+cu128, transformers 5.0.0" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("torch", "2.9.1+cu128", "torch 2.9.1+cu128, where 2.10 or later is needed"),
        ("transformers", "6.0.0rc1", "where a version before 6 is needed"),
        ("polars", None, "has no polars"),
    ],
)
def test_other_libraries_are_refused(monkeypatch, name, version, message):
    monkeypatch.setattr(machine, "_installed", (IMAGE | {name: version}).get)
    with pytest.raises(FoldwiseError, match=re.escape(message)):
        machine.check(list(IMAGE), wants_gpu=False)


def give(monkeypatch, names, fault=None):
    """A machine whose driver lists these GPUs, and what torch has against them."""
    monkeypatch.setattr(device, "installed_gpus", lambda: names)
    monkeypatch.setattr(device, "gpu_fault", lambda: fault)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(names))
    monkeypatch.setattr(torch.cuda, "get_device_name", names.__getitem__)


def test_gpus_are_named_and_one_that_torch_cannot_use_is_refused(monkeypatch, capsys):
    give(monkeypatch, ["Tesla T4"] * 2)
    assert machine.check([], wants_gpu=True) == ["Tesla T4"] * 2
    give(monkeypatch, ["Tesla P100"], "no kernel image is available")
    with pytest.raises(FoldwiseError, match=r"cannot use this Tesla P100 \(no kernel image"):
        machine.check([], wants_gpu=True)
    assert machine.check([], wants_gpu=False) == []
    give(monkeypatch, [], "it is a build without CUDA")
    assert machine.check([], wants_gpu=True) == []
    assert "none, though one was asked for" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("at_home", "there", "inside"),
    [
        ("train.csv", "train.csv", None),
        ("train.csv", "train.csv.zip", "train.csv"),
        ("train.csv", "train.zip", "train.csv"),
        ("train.csv.zip", "train.csv", None),
        ("train.zip", "train.csv", None),
        ("all/train[1].csv", "train[1].csv", None),
        ("vectors/glove/words.txt", "vectors.zip", "glove/words.txt"),
        ("vectors.zip::glove/words.txt", "vectors/glove/words.txt", None),
    ],
)
def test_a_file_is_found_packed_or_not(tmp_path, at_home, there, inside):
    file = tmp_path / "input" / "competitions" / "slug" / there
    file.parent.mkdir(parents=True)
    if inside:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(f"other/{Path(inside).stem}.md", "other")
            archive.writestr(inside, "wanted")
    else:
        file.write_text("wanted")
    mounted = Mounted(tmp_path, tmp_path / "data" / "name")
    assert (mounted.source / mounted.require(at_home)).read_text() == "wanted"
    assert [path for path in (tmp_path / "input").rglob("*") if not path.is_dir()] == [file]
    with pytest.raises(FoldwiseError, match=r"mine\.csv is in no input"):
        mounted.require("mine.csv")


def test_shards_and_the_files_beside_them_are_all_found(tmp_path):
    names = ["data/test-0-of-2.csv", "data/test-1-of-2.csv", "texts/a.txt"]
    for file in (tmp_path / "input" / "slug" / name for name in names):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    mounted = Mounted(tmp_path, tmp_path / "source")
    assert mounted.require("data/test-*-of-2.csv") == "data/test-*-of-2.csv"
    assert all((mounted.source / name).is_file() for name in names)
