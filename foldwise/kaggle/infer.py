"""What an inference kernel does on Kaggle: the hidden test rows in, a submission out."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.config.competition import Competition
from foldwise.core.dataset import Answers, Dataset
from foldwise.core.files import read_json, replacing
from foldwise.core.progress import duration
from foldwise.core.workspace import located, opened
from foldwise.data.layouts import layout_of
from foldwise.data.layouts.base import Layout
from foldwise.data.layouts.table import TableLayout
from foldwise.ensemble.predictor import Predictor
from foldwise.kaggle import source_files
from foldwise.kaggle.mounted import Mounted
from foldwise.models.stored import rebuild, run_from_json

SETUP = "kernel.json"
CV = "cv.json"  # beside the submission of a `--train` kernel: its own CV score
CHUNK = 100_000  # rows


def output_name(competition: Competition) -> str:
    return f"submission{Path(competition.submission).suffix}"


def main(kaggle: Path, workspace: Path) -> None:
    with opened(workspace):
        _write_submission(kaggle, read_json(located(SETUP)))


def _write_submission(kaggle: Path, setup: dict[str, Any]) -> None:
    started = time.monotonic()
    competition: Competition = rebuild(Competition, setup["competition"])
    data, mounted = competition.data, Mounted(kaggle, located(competition.source))
    sample = data.sample and mounted.find(data.sample)
    data = replace(data, test=data.test and mounted.require(data.test), sample=sample)
    source_files.restore(mounted, setup["source_files"])
    layout = layout_of(replace(competition, data=data))
    predictor = Predictor(setup["name"], {n: run_from_json(r) for n, r in setup["runs"].items()})

    def answered() -> Iterator[tuple[Dataset, Answers]]:
        done = 0
        for rows in _test_rows(layout):
            yield rows, predictor.answers(rows)
            done += len(rows)
            print(f"{done:,} rows in {duration(time.monotonic() - started)}", flush=True)

    with replacing(kaggle / "working" / output_name(competition)) as draft:
        layout.write(draft, answered())


def _test_rows(layout: Layout) -> Iterator[Dataset]:
    if not isinstance(layout, TableLayout):
        yield from layout.read_new(layout.source / str(layout.data.test))
        return
    rows = layout.test_rows().unlabelled()
    for start in range(0, len(rows), CHUNK):
        yield rows.take(np.arange(start, min(start + CHUNK, len(rows))))
