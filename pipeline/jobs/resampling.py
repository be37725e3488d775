"""More training rows of the rarer classes. Only a fold's own training rows ever come here."""

import numpy as np

from pipeline.rows import Rows


def oversample(rows: Rows, seed: int) -> Rows:
    """Every class repeated up to the size of the commonest."""
    random, counts = np.random.default_rng(seed), np.bincount(rows.classes)
    members = (np.flatnonzero(rows.classes == label) for label in np.flatnonzero(counts))
    index = np.concatenate([np.resize(random.permutation(m), counts.max()) for m in members])
    return rows.take(np.sort(index))


def augment(rows: Rows, copies: int, synonyms: str, seed: int) -> Rows:
    """The rows, and EDA copies of those outside the commonest class (for spans: those with any)."""
    from features.augment import Augmenter

    plain = 0 if rows.task.per_character else np.bincount(rows.classes).argmax()
    source = np.repeat(np.flatnonzero(rows.classes != plain), copies)
    texts = rows.frame["text"].tolist()
    augmenter = Augmenter(synonyms, texts, seed)
    marks = [rows.targets]
    for row in source:
        if not rows.task.per_character:
            texts.append(augmenter.copy(texts[row])[0])
            marks.append(rows.targets[row, None])
            continue
        marked = rows.targets[rows.starts[row] : rows.starts[row + 1], 0] >= 0.5
        edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
        text, spans = augmenter.copy(texts[row], [(start, end) for start, end in edges.tolist()])
        texts.append(text)
        marks.append(np.zeros((len(text), 1), np.float32))
        for start, end in spans:
            marks[-1][start:end] = 1
    frame = rows.unlabelled().take(np.r_[: len(rows), source]).frame.assign(text=texts)
    return Rows(rows.task, frame, np.concatenate(marks))
