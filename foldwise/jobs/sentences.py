"""A span task's texts as one row per sentence. The characters, and so the scores, stay in line."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from foldwise.core.dataset import Dataset
from foldwise.tasks.binary import Binary
from foldwise.text.sentences import sentence_bounds


def sentence_rows(rows: Dataset) -> Dataset:
    per_text = [[t[a:b] for a, b in pairwise(sentence_bounds(t))] for t in rows.frame["text"]]
    source = np.repeat(np.arange(len(rows)), [len(sentences) for sentences in per_text])
    frame = rows.unlabelled().frame.drop(columns="text").iloc[source].reset_index(drop=True)
    frame["text"] = [sentence for sentences in per_text for sentence in sentences]
    return replace(rows, frame=frame)


def sentence_labels(sentences: Dataset) -> Dataset:
    """A binary task: does the sentence hold any span?"""
    spans = sentences.task
    task = Binary(spans.metric, ("no span", "span"), spans.fields, spans.english)
    y = None if sentences.y is None else sentences.classes.astype(np.float32)[:, None]
    return Dataset(task, sentences.frame, y)
