"""What an inference kernel does on Kaggle: the hidden test rows in, a submission out."""

import glob
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.competitions import layout_of
from pipeline.competitions.base import Layout
from pipeline.competitions.tabular import TableLayout
from pipeline.errors import UserError
from pipeline.files import read_json, replacing
from pipeline.kaggle.unpack import attached
from pipeline.predictor import Predictor
from pipeline.progress import duration
from pipeline.rows import Answers, Rows
from pipeline.settings.competition import Competition
from pipeline.settings.stored import rebuild, run_from_json

SETUP = "kernel.json"
CHUNK = 100_000  # rows


def output_name(competition: Competition) -> str:
    return f"submission{Path(competition.submission).suffix}"


def main(kaggle: Path, workspace: Path) -> None:
    started = time.monotonic()
    os.chdir(workspace)
    setup = read_json(Path(SETUP))
    competition: Competition = rebuild(Competition, setup["competition"])
    data = competition.data
    if not (test := _find(kaggle, data.test)):
        raise UserError(f"{Path(data.test).name} is in no input: attach the competition's data")
    data = replace(data, test=test, sample=data.sample and _find(kaggle, data.sample))
    layout = layout_of(replace(competition, data=data))
    predictor = Predictor(setup["name"], {n: run_from_json(r) for n, r in setup["runs"].items()})

    def answered() -> Iterator[tuple[Rows, Answers]]:
        done = 0
        for rows in _test_rows(layout):
            yield rows, predictor.answers(rows)
            done += len(rows)
            print(f"{done:,} rows in {duration(time.monotonic() - started)}", flush=True)

    with replacing(kaggle / "working" / output_name(competition)) as draft:
        layout.write(draft, answered())


def _find(kaggle: Path, name: str) -> str | None:
    """Older competitions mount `test.csv` as `test.csv.zip`."""
    plain = Path(name).name.removesuffix(".zip")
    found = [*attached(kaggle, glob.escape(plain)), *attached(kaggle, f"{glob.escape(plain)}.zip")]
    return str(found[0]) if found else None


def _test_rows(layout: Layout) -> Iterator[Rows]:
    if not isinstance(layout, TableLayout):
        yield from layout.read_new(Path(layout.data.test))
        return
    rows = layout.test_rows().unlabelled()
    for start in range(0, len(rows), CHUNK):
        yield rows.take(np.arange(start, min(start + CHUNK, len(rows))))
