"""The training notebooks: in the calling process, under papermill, and opened by hand."""

import json
import shutil
import sys
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.core.template import template
from foldwise.core.workspace import opened
from foldwise.stages import everything
from tests.remote import NAME, SUBMISSION, jobs_of, write
from tests.tiny import SAMPLES
from tests.workspaces import add

NOTEBOOK = "notebooks/lstm_gru.ipynb"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    run = {"model": "lstm-gru", "hidden": 4, "epochs": 1, "clean": ["lower"]}
    add(SAMPLES / "toy-questions", NAME, "--metric", "auc", runs={"words": run})
    monkeypatch.chdir(tmp_path)
    return tmp_path / "own"


def start_with(folder, source):
    notebook = nbformat.read(template() / NOTEBOOK, 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(source))
    write({folder / NOTEBOOK: json.dumps(notebook)})
    return notebook


def run_everything(folder):
    with opened(folder):
        everything.run(params.load(), NAME, with_report=False)
    return (folder / SUBMISSION).read_bytes()


def test_this_process_and_a_kernel_give_the_same_bytes_from_any_directory(folder, capsys):
    before = Path.cwd(), list(sys.path), pd.get_option("display.max_colwidth")
    executed = folder / "reports/toy/notebooks/toy-words.ipynb"
    first = run_everything(folder)
    assert (Path.cwd(), sys.path, pd.get_option("display.max_colwidth")) == before
    assert not executed.exists()

    shutil.rmtree(folder / "work")
    write({folder / "mine.txt": "my own cell"})
    start_with(folder, "%time print(open('mine.txt').read())")
    assert run_everything(folder) == first
    assert "my own cell" in capsys.readouterr().out
    assert "image/png" in executed.read_text()
    assert list(Path.cwd().iterdir()) == [folder]


def test_without_papermill_plain_cells_run_here(folder, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "papermill", None)
    start_with(folder, "%time 1")
    with pytest.raises(FoldwiseError, match=r"lstm_gru\.ipynb is not plain Python"):
        run_everything(folder)
    start_with(folder, "print('my own cell')")
    run_everything(folder)
    assert "my own cell" in capsys.readouterr().out
    run_everything(folder)
    assert "my own cell" not in capsys.readouterr().out  # no job was repeated


def test_opened_by_hand_it_finds_its_workspace_and_trains_the_runs_jobs(folder):
    notebook = start_with(folder, "pass")
    nbclient.execute(notebook, cwd=str(folder / "notebooks"))
    with opened(folder):
        assert [job.done for job in jobs_of("toy-words")] == [True, True]
    assert [path.name for path in (folder / "notebooks").iterdir()] == ["lstm_gru.ipynb"]
