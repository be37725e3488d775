"""A span task's texts as one row per sentence. Characters keep their order and offsets."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from foldwise.core.dataset import Dataset
from foldwise.tasks.sentence_task import sentence_task
from foldwise.text.sentences import sentence_bounds


def sentence_rows(rows: Dataset) -> Dataset:
    per_text = [[t[a:b] for a, b in pairwise(sentence_bounds(t))] for t in rows.text]
    source = np.repeat(np.arange(len(rows)), [len(sentences) for sentences in per_text])
    column = rows.text_columns[0]
    frame = rows.unlabelled().frame.drop(columns=column).iloc[source].reset_index(drop=True)
    frame[column] = [sentence for sentences in per_text for sentence in sentences]
    return replace(rows, frame=frame)


def sentence_labels(sentences: Dataset) -> Dataset:
    """A binary task: does the sentence hold any span?"""
    y = None if sentences.y is None else sentences.classes.astype(np.float32)[:, None]
    return Dataset(sentence_task(sentences.task), sentences.frame, y)
