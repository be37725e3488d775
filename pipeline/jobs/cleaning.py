"""A run's cleaning, fitted on its training rows and applied to every text column."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import pandas as pd

from features.cleaning import Cleaner
from features.vectors import read_words
from pipeline.rows import Rows
from pipeline.settings.run import Run


class RowCleaner:
    def __init__(self, cleaner: Cleaner) -> None:
        self.cleaner = cleaner

    @classmethod
    def fit(cls, run: Run, rows: Rows) -> Self:
        texts = pd.concat([rows.frame[c].drop_duplicates().astype(str) for c in rows.text_columns])
        sources = getattr(run.settings, "vectors", ()) if "misspellings" in run.clean else ()
        known = {word for source in sources for word in read_words(source)}
        return cls(Cleaner.fit(texts, run.clean, rows.task.english, known or None))

    def apply(self, rows: Rows) -> Rows:
        cleaned = {column: self.cleaner.apply(rows.frame[column]) for column in rows.text_columns}
        return replace(rows, frame=rows.frame.assign(**cleaned))

    def save(self, folder: Path) -> None:
        folder.mkdir()
        self.cleaner.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Cleaner.load(folder))
