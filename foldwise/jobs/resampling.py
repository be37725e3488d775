"""More training rows of the rarer classes. Only a fold's own training rows ever come here."""

import numpy as np

from foldwise.core.dataset import Dataset, Index


def _drawn_classes(rows: Dataset, seed: int) -> Index:
    """Each row's class, drawn from its label if that is soft.

    Under the likeliest class alone, one that often has 40% would look rare or absent.
    """
    if rows.task.per_character:
        return rows.classes
    draws = np.random.default_rng([seed, 1]).random(len(rows))
    if not rows.task.link.exclusive:
        return (draws < rows.targets[:, 0]).astype(np.int64)
    totals = rows.targets.cumsum(axis=1)
    return np.asarray((totals > draws[:, None] * totals[:, -1:]).argmax(axis=1))


def oversample(rows: Dataset, seed: int) -> Dataset:
    """Every class repeated up to the size of the commonest."""
    classes = _drawn_classes(rows, seed)
    random, counts = np.random.default_rng(seed), np.bincount(classes)
    members = (np.flatnonzero(classes == label) for label in np.flatnonzero(counts))
    index = np.concatenate([np.resize(random.permutation(m), counts.max()) for m in members])
    return rows.take(np.sort(index))


def augment(rows: Dataset, copies: int, synonyms: str, seed: int) -> Dataset:
    """The rows, and EDA copies of those outside the commonest class (for spans: those with any)."""
    from foldwise.features.augment import Augmenter

    classes = _drawn_classes(rows, seed)
    plain = 0 if rows.task.per_character else np.bincount(classes).argmax()
    source = np.repeat(np.flatnonzero(classes != plain), copies)
    texts = rows.text.tolist()
    augmenter = Augmenter(synonyms, texts, seed)
    targets = [rows.targets]
    for row in source:
        if not rows.task.per_character:
            texts.append(augmenter.copy(texts[row])[0])
            targets.append(rows.targets[row, None])
            continue
        marked = rows.targets[rows.starts[row] : rows.starts[row + 1], 0] >= 0.5
        edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
        text, spans = augmenter.copy(texts[row], [(start, end) for start, end in edges.tolist()])
        texts.append(text)
        targets.append(np.zeros((len(text), 1), np.float32))
        for start, end in spans:
            targets[-1][start:end] = 1
    frame = rows.unlabelled().take(np.r_[: len(rows), source]).frame
    frame = frame.assign(**{rows.text_columns[0]: texts})
    return Dataset(rows.task, frame, np.concatenate(targets))
