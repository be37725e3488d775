"""Which code is sent to other machines."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from foldwise.config.competition import Competition, Data
from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import opened
from foldwise.kaggle import source_files
from foldwise.kaggle.kernel import unpack_embedded_code
from foldwise.kaggle.mounted import Mounted
from foldwise.runners.code import code_bundle, workspace_files
from tests.remote import install_another_foldwise, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    return tmp_path / "own"


def test_the_users_code_and_what_it_names_is_sent_from_any_directory(folder, monkeypatch, capsys):
    sent = {
        "features/custom.py": "import helper",
        "features/misspellings.csv": "before,after",
        "pipeline/blend.py": "",
        "pipeline/formats/mine.py": "",
        "pipeline/models/mine.py": "NAME = 'data/toy/words.txt'",
        "pipeline/scoring/custom.py": "",
        "helper.py": "NAMES = ['words.txt', '.env', '../outside.txt']",
        "words.txt": "",
        "data/toy/words.txt": "",
    }
    others = [".env", "../outside.txt", "data/toy/test.csv", "features/notes.txt", "unused.py"]
    write(sent | dict.fromkeys(others, ""))
    monkeypatch.chdir(folder.parent)
    with opened(folder):
        assert set(workspace_files([])) == set(sent)
    assert "outside.txt is outside the workspace" in capsys.readouterr().err


def test_the_bundled_library_replaces_an_imported_one_and_can_bundle_itself(tmp_path):
    """Unpacked, it has a wheel's layout: a template inside, and no pyproject.toml beside it."""
    write({"features/custom.py": "NAME = 'words.txt'"})
    Path("words.txt").write_bytes("caf\xe9".encode("cp1252"))
    bundle = code_bundle(workspace_files([]))
    files = {n: f.read_bytes() if isinstance(f, Path) else f for n, f in bundle.files.items()}
    script = f"""import sys
sys.modules["foldwise"] = sys
{unpack_embedded_code(files)}
import subprocess
from foldwise.core.template import own_or_template
from foldwise.kaggle import machine
from foldwise.runners.code import code_bundle, workspace_files

machine.check(["numpy"], wants_gpu=False)
assert own_or_template("pipeline/prepare.py").is_file()
subprocess.run([sys.executable, "-c", "import foldwise"], cwd="features", check=True)
print(code_bundle(workspace_files([])).hash)
"""
    (tmp_path / "kernel.py").write_text(script)
    environment = os.environ | {"PYTHONPATH": str(install_another_foldwise(tmp_path / "site"))}
    printed = subprocess.check_output([sys.executable, "../kernel.py"], env=environment, text=True)
    assert printed.split()[-1] == bundle.hash


def test_kaggles_files_come_before_local_copies(tmp_path):
    names = ["articles/1.txt", "bodies.csv", "large.txt", "words.txt"]
    write({f"mine/{name}": "local" for name in names} | {"mine/large.txt": "local" * 9})
    write({"features/custom.py": f"FOLDER, NAMES = 'mine', {names}"})
    data = Data(task="binary", test="articles")
    competition = Competition(source="mine", submission="a.csv", metric="f1", data=data)
    source = source_files.source_in_kernel("toy", competition)
    bundle, needed = source_files.kernel_code([], competition, source, max_bytes=10)
    copies = {n: f.read_text() for n, f in bundle.files.items() if n.startswith("local-copies/")}
    assert (source, needed) == ("mine", names)
    assert list(copies) == ["local-copies/bodies.csv", "local-copies/words.txt"]

    write({f"../kernel/{name}": text for name, text in copies.items()})
    write({f"../input/slug/{name}": "hidden" for name in names[:3]})
    with opened(tmp_path / "kernel"):
        source_files.restore(mounted := Mounted(tmp_path, tmp_path / "kernel" / source), needed)
        assert [(mounted.source / name).read_text() for name in names] == [*["hidden"] * 3, "local"]
        with pytest.raises(FoldwiseError, match=r"added\.txt is in no input"):
            source_files.restore(mounted, ["added.txt"])
