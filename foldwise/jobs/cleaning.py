"""A run's cleaning, fitted on its training rows and applied to every text column."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import pandas as pd

from foldwise.cleaning.cleaner import Cleaner
from foldwise.config.run import Run
from foldwise.core.dataset import Dataset
from foldwise.text.vectors import read_words


class RowCleaner:
    def __init__(self, cleaner: Cleaner) -> None:
        self.cleaner = cleaner

    @classmethod
    def fit(cls, run: Run, rows: Dataset) -> Self:
        texts = pd.concat([rows.frame[c].drop_duplicates().astype(str) for c in rows.text_columns])
        sources = getattr(run.settings, "vectors", ()) if "misspellings" in run.clean else ()
        known = {word for source in sources for word in read_words(source)}
        return cls(Cleaner.fit(texts, run.clean, rows.task.english, known or None))

    def apply(self, rows: Dataset) -> Dataset:
        cleaned = {column: self.cleaner.apply(rows.frame[column]) for column in rows.text_columns}
        return replace(rows, frame=rows.frame.assign(**cleaned))

    def save(self, folder: Path) -> None:
        folder.mkdir()
        self.cleaner.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Cleaner.load(folder))
