"""What `notebooks/explore.ipynb` shows. It reads a competition's source and writes nothing."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

from foldwise import params
from foldwise.core.dataset import Dataset
from foldwise.core.workspace import opened
from foldwise.data import folds
from foldwise.data.layouts import layout_of
from foldwise.report.checks import checks, log_odds_ratios
from foldwise.tasks.sample import Sample, at_most
from foldwise.text.tokens import Tokens

Parts = dict[str, Dataset]  # empty in a workspace with no competition
CLASSES, WORDS, ROWS = 20, 15, 50_000


def read(name: str, workspace: str = "") -> Parts:
    """The named competition, or the first. Only training rows keep their labels.

    Without a `workspace`, it is the nearest folder from here upwards that has a `params.yaml`.
    """
    here = Path.cwd()
    found = (folder for folder in (here, *here.parents) if (folder / params.FILE).is_file())
    pd.set_option("display.max_colwidth", 200, "display.html.use_mathjax", False)
    with opened(Path(workspace) if workspace else next(found, here)):
        return _read(name)


def _read(name: str) -> Parts:
    settings = params.load()
    if not (name := name or next(iter(settings.competitions), "")):
        print("params.yaml has no competition yet: run `foldwise add SOURCE`.")
        return {}
    competition = settings.competition(name)
    parts = layout_of(competition).read()
    train = folds.split(parts["train"], competition.validation).rows
    parts = {part: train if part == "train" else rows.unlabelled() for part, rows in parts.items()}
    counts = ", ".join(f"{len(rows):,} {part}" for part, rows in parts.items())
    print(f"{name}: {train.task.kind}, scored by {train.task.metric}; {counts} rows")
    return parts


def _targets(rows: Dataset) -> pd.DataFrame:
    """A number for each row and class or column; for spans, the fraction of marked characters."""
    if not rows.task.per_character:
        return pd.DataFrame(rows.hard_targets, columns=rows.task.output_names)
    marked = np.diff(np.append(0, np.cumsum(rows.hard_targets, dtype=float))[rows.starts])
    return pd.DataFrame({"marked": marked / np.maximum(rows.sizes, 1)})


def sample(parts: Parts) -> pd.DataFrame | None:
    if not parts:
        return None
    rows = parts["train"].take(at_most(len(parts["train"]), 10))
    frame, targets = rows.frame.drop(columns=["group", "excluded_fold"]), _targets(rows)
    if rows.task.link.exclusive:
        return frame.assign(label=targets.idxmax(axis=1))
    return frame.join(targets.add_prefix("label:").round(3))


def by_fold(parts: Parts) -> pd.DataFrame | None:
    if not parts:
        return None
    frame, targets = parts["train"].frame, _targets(parts["train"])
    sizes = frame.groupby("fold")["group"].agg(rows="size", groups="nunique")
    commonest = targets[targets.sum().nlargest(CLASSES).index]
    return sizes.join(commonest.groupby(frame["fold"]).mean().add_prefix("mean:").round(3))


def lengths(parts: Parts) -> None:
    task = parts["train"].task if parts else None
    for column, field in zip(task.text_columns, task.fields, strict=True) if task else []:
        sizes = {part: rows.frame[column].str.len().astype(int) for part, rows in parts.items()}
        bins = np.linspace(0, sizes["train"].quantile(0.995) + 1, 40).tolist()
        _, axes = pyplot.subplots(figsize=(7, 2.5))
        for part, values in sizes.items():
            weights = np.full(len(values), 1 / len(values))
            axes.hist(
                values.clip(upper=bins[-1]), bins, weights=weights, histtype="step", label=part
            )
        axes.set(xlabel=f"characters in {field}", ylabel="fraction of rows")
        axes.legend()
        pyplot.show()


def predictive_words(parts: Parts) -> pd.DataFrame | None:
    if not parts:
        return None
    rows = parts["train"].take(at_most(len(parts["train"]), ROWS))
    if rows.task.per_character:
        sample = Sample.of(rows, {})
        words = sample.text
        cuts = zip(words.texts[words.row], words.start, words.end, strict=True)
        texts = pd.Series([text[start:end] for text, start, end in cuts])
        inside = pd.DataFrame({"marked": sample.y[:, 0] > 0.5})
    else:
        texts, targets = rows.text, _targets(rows)
        inside = targets > (targets.median() if rows.task.continuous else 0.5)
    tokens = Tokens.of(texts).lower
    present, vocabulary, found = tokens.counts > 0, tokens.words.to_numpy(), {}
    for name in inside.sum().nlargest(CLASSES).index:
        flags = inside[name].to_numpy()
        order = np.argsort(log_odds_ratios(present[flags].sum(0), present[~flags].sum(0))[1])
        found[name] = " ".join(vocabulary[order[::-1][:WORDS]]), " ".join(vocabulary[order[:WORDS]])
    return pd.DataFrame(found, index=["for", "against"]).T


def data_checks(parts: Parts) -> pd.DataFrame | None:
    if not parts:
        return None
    found = checks(parts["train"], parts.get("test", parts["train"].take(np.arange(0))))
    lines = {
        "repeated training rows": found.repeated,
        "repeats with conflicting labels": found.conflicts,
        "test rows that are in train": found.overlap,
        "adversarial validation, AUC": found.adversarial,
        "words typical of train": " ".join(found.train_words),
        "words typical of test": " ".join(found.test_words),
        "test words in a sample of training texts": found.known_in_test,
        "other training texts' words in that sample": found.known_in_train,
    }
    lines |= {f"side column {name} in test": why or "alike" for name, why in found.sides.items()}
    if found.dummy:
        lines = {title: value for title, value in lines.items() if "repeat" in title}
        lines["test file"] = "none or a dummy, so it is not compared with train"
    return pd.Series(lines, name="found").to_frame()
