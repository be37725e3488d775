"""A dataset's columns under the names that saved models know them by."""

import pandas as pd

from foldwise.core.dataset import Dataset
from foldwise.core.task import Task, positional_name
from foldwise.text.pools import placed_tokens
from foldwise.text.tokens import PlacedTokens


def text_fields(rows: Dataset) -> dict[str, pd.Series]:
    """The text fields by position, so that renaming a column leaves a saved model valid."""
    return {positional_name(position): text for position, text in enumerate(rows.texts)}


def input_columns(rows: Dataset) -> dict[str, pd.Series]:
    """The text fields, and then the side columns."""
    return text_fields(rows) | {column: rows.frame[column] for column in rows.side_columns}


def tagged_tokens(rows: Dataset, task: Task) -> PlacedTokens | None:
    """The tokens that each get a prediction, or None if the task predicts whole rows."""
    return placed_tokens(rows.text) if task.per_character else None
