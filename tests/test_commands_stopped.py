"""Commands that are killed, interrupted, run at once, or short of memory or disk."""

import os
import py_compile
import shutil
import threading
from pathlib import Path

import pytest

from foldwise import params
from foldwise.adding import add as add_command
from foldwise.adding import commit as add_commit
from foldwise.cli import commands as cli
from foldwise.cli import gc
from tests.tiny import SAMPLES
from tests.workspaces import add, foldwise, shell

REPLACE = ["add", str(SAMPLES / "toy-spans"), "--name", "c", "--preset", "quick", "--replace"]


@pytest.fixture(autouse=True)
def in_new_folder(tmp_path, monkeypatch):
    (tmp_path / "workspace").mkdir()
    monkeypatch.chdir(tmp_path / "workspace")


@pytest.fixture
def tracked(monkeypatch):
    """In place of DVC: a pointer that lists the files."""

    def track(home):
        Path(f"{home}.dvc").write_text(" ".join(sorted(os.listdir(home))))  # noqa: PTH208

    monkeypatch.setattr(add_commit, "_track", track)


def task_if_all_agrees():
    data = params.load().competition("c").data
    assert Path("data/c", data.train).exists()
    assert Path("data/c.dvc").read_text().split() == sorted(
        p.name for p in Path("data/c").iterdir()
    )
    assert not Path(".draft-add").exists()
    return data.task


def test_an_add_that_is_killed_at_any_rename_leaves_the_old_or_the_new(tracked, monkeypatch):
    add(SAMPLES / "toy-questions", "c")
    moments = []

    def with_a_copy_after(rename):
        def call(*paths):
            rename(*paths)
            moments.append(shutil.copytree(".", Path.cwd().with_name(f"killed-{len(moments)}")))

        return call

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(os, name, with_a_copy_after(getattr(os, name)))
        foldwise(*REPLACE)
    tasks = []
    for folder in moments:
        monkeypatch.chdir(folder)
        foldwise("gc")
        tasks.append(task_if_all_agrees())
    assert tasks == sorted(tasks) and set(tasks) == {"binary", "spans"}


def test_an_add_that_is_interrupted_while_dvc_tracks_it_changes_nothing(tracked, monkeypatch):
    add(SAMPLES / "toy-questions", "c")

    def interrupted(home):
        Path(f"{home}.dvc").write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(add_commit, "_track", interrupted)
    assert cli.main(REPLACE) == 130
    assert task_if_all_agrees() == "binary"


def test_two_adds_at_once_both_land(monkeypatch):
    Path("params.yaml").write_text("competitions: {}\nruns: {}\n")
    second = threading.Thread(target=add, args=(SAMPLES / "toy-questions", "second"))
    understand = add_command.understand

    def while_the_second_starts(*given):
        if second.ident is None:
            second.start()
            second.join(0.5)
        return understand(*given)

    monkeypatch.setattr(add_command, "understand", while_the_second_starts)
    add(SAMPLES / "toy-questions", "first")
    second.join()
    assert list(params.load().competitions) == ["first", "second"]
    assert Path("data/first/train.csv").exists() and Path("data/second/train.csv").exists()


@pytest.mark.parametrize(
    "error",
    [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory"), OSError(12, "")],
)
def test_lack_of_memory_gets_one_line(error, monkeypatch, capsys):
    def run(args):
        raise error

    monkeypatch.setattr(gc, "run", run)
    assert cli.main(["gc"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("foldwise: out of memory")


def with_commands(source):
    """The words that start the `foldwise` process, with this source in place of its commands."""
    Path("commands.py").write_text(source)
    script = (  # a test run in the background inherits a shell's order to ignore the signal
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "import foldwise.cli.main; foldwise.cli.__path__.insert(0, '.');"
        "sys.exit(foldwise.cli.main.main())"
    )
    return "python", "-P", "-c", script


def test_cut_off_bytecode_is_made_again():
    words = with_commands("def main():\n    print('it ran')\n    return 0\n")
    compiled = Path(py_compile.compile("commands.py"))
    compiled.write_bytes(compiled.read_bytes()[:60])
    assert shell(".", *words) == "it ran\n"


def test_ctrl_c_gets_one_line_even_if_a_library_disguises_it():
    words = with_commands(
        "import signal\ntry:\n    signal.raise_signal(signal.SIGINT)\n"
        "except KeyboardInterrupt:\n    raise ImportError('initialisation failed') from None\n"
    )
    assert shell(".", *words, fails=True) == "foldwise: interrupted; finished work is kept\n"
