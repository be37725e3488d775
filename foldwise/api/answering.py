"""Answering new rows repeatedly: what stays loaded, and the cheap checks that it is current."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise import params
from foldwise.api import new_rows
from foldwise.api.typed import submission_frame
from foldwise.config.competition import Competition
from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import located
from foldwise.data.layouts import layout_of
from foldwise.data.layouts.fnc import BODY_ID
from foldwise.data.readers.table import folded
from foldwise.ensemble import freshness
from foldwise.ensemble.predictor import Predictor


class Answerer:
    """It reads params again if their file changed, and the models if their entry or code did."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._text = b""
        self._code: list[tuple[Path, bytes]] = []
        self._competition: Competition | None = None
        self._predictor: Predictor | None = None

    def _refresh(self) -> Competition:
        text, code, known = located(params.FILE).read_bytes(), _user_code(), self._competition
        if known and (text, code) == (self._text, self._code):
            return known
        settings = params.load()
        competition = settings.competition(self.name)
        if (competition, code) != (known, self._code):
            data = replace(competition.data, encoding="utf-8", encodings=(), decimal=".")
            self._layout = layout_of(competition)
            self._frame_reader = layout_of(replace(competition, data=data))
            self._predictor = None
        self._settings, self._text, self._code = settings, text, code
        self._competition = competition
        return competition

    def _loaded(self) -> Predictor:
        if self._predictor is None:
            self._predictor = freshness.require_models(self._settings, self.name, keep_loaded=True)
        return self._predictor

    def answers(self, rows: Any, scratch: Path) -> pd.DataFrame:
        """Rows go through files, and so through the readers and checks that test rows do."""
        competition = self._refresh()
        if isinstance(rows, str | Path):
            frame, path, reader = None, Path(rows).expanduser().absolute(), self._layout
            if not (path.exists() or "*" in path.name):
                raise FoldwiseError(f"{rows}: there is no such file; pass texts in a list")
        else:
            frame, reader = new_rows.as_frame(rows, competition.data), self._frame_reader
            path = new_rows.write_rows(frame, competition.data, scratch)
        predictor, output = self._loaded(), scratch / f"out{Path(competition.submission).suffix}"
        self._layout.write(output, ((new, predictor.answers(new)) for new in reader.read_new(path)))
        answers = submission_frame(output, self._layout)
        return answers if frame is None else _lined_up(answers, frame, competition)


def _user_code() -> list[tuple[Path, bytes]]:
    files = [*located("features").rglob("*.py"), *located("pipeline").rglob("*.py")]
    return [(file, file.read_bytes()) for file in sorted(files)]


def _lined_up(answers: pd.DataFrame, frame: pd.DataFrame, competition: Competition) -> pd.DataFrame:
    """The caller's own ids and index come back, so that the answers line up with their rows."""
    data = competition.data
    if data.offsets == "rows" or data.layout == "propaganda" or len(answers) != len(frame):
        return answers
    given = {folded(name): name for name in frame.columns}
    for name in answers.columns:
        if folded(name) in given.keys() & {folded(data.id or BODY_ID)}:
            answers[name] = frame[given[folded(name)]].array
    return answers.set_axis(frame.index.set_names([None] * frame.index.nlevels))
