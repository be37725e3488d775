"""The steps of `preprocess@N`: fit the runs' cleaners, and measure what they do to the text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.cleaning.cleaner import Cleaner
from foldwise.cleaning.maps import Maps
from foldwise.cleaning.steps import STEPS
from foldwise.config.run import Run
from foldwise.core.files import remove, replacing_folder, write_json
from foldwise.core.paths import Paths
from foldwise.core.sheets import write_sheet
from foldwise.data.cleaning_maps import read_maps
from foldwise.data.prepared import Prepared
from foldwise.jobs.cleaning import CLEANERS
from foldwise.nn.lexicon import tokenize
from foldwise.report.cleaning import SUMMARY
from foldwise.text import vectors

__all__ = ["Corpus", "fit_cleaners", "read_maps", "save", "summarise"]

PREVIEW = 500_000  # characters of each part in the sample, where no run cleans
SHOWN = 8  # changes that the report lists for each step


class Corpus:
    """A competition's distinct texts, from all of its text fields and without labels."""

    def __init__(self, name: str) -> None:
        self._prepared = Prepared(Paths(name).prepared)
        self.task = self._prepared.task

    @cached_property
    def train(self) -> pd.Series:
        return self._texts("train")

    @cached_property
    def test(self) -> pd.Series:
        """For measuring coverage only. It is empty where the competition has no test file."""
        return self._texts("test") if "test" in self._prepared.parts else self.train[:0]

    def _texts(self, part: str) -> pd.Series:
        fields = self._prepared.rows(part).texts
        distinct = [text.drop_duplicates().astype("string[pyarrow]") for text in fields]
        return pd.concat(distinct, ignore_index=True)


@dataclass(frozen=True)
class Fitted:
    cleaner: Cleaner
    runs: list[str]  # the runs that share it
    vocabulary: set[str] | None  # of their word vectors, where they have any


def fit_cleaners(corpus: Corpus, runs: Mapping[str, Run], maps: Maps) -> list[Fitted]:
    """One cleaner for each distinct choice of steps and word vectors among the runs."""
    sharing: dict[tuple[frozenset[str], frozenset[str]], list[str]] = {}
    for name, run in runs.items():
        if run.clean:
            sharing.setdefault((frozenset(run.clean), _vectors_of(run)), []).append(name)
    fitted = []
    for (steps, sources), names in sharing.items():
        known = {word for source in sources for word in vectors.read_words(source)} or None
        cleaner = Cleaner.fit(corpus.train, steps, corpus.task.english, maps, known)
        fitted.append(Fitted(cleaner, names, known))
    return fitted


def _vectors_of(run: Run) -> frozenset[str]:
    """A run on another machine downloads its own vectors, unless mining needs their words here."""
    needed = "misspellings" in run.clean or run.runner == "local"
    sources = getattr(run.settings, "vectors", ())
    return frozenset(sources if needed or not any(map(vectors.needs_download, sources)) else ())


def summarise(corpus: Corpus, cleaners: Sequence[Fitted], maps: Maps) -> list[dict[str, Any]]:
    """Each cleaner's most frequent changes, and vocabulary coverage before and after it.

    Where no run cleans, this describes what all the steps would do to a sample of the texts.
    """
    if cleaners:
        parts = corpus.train, corpus.test
    elif corpus.task.per_character:  # cleaning would shift the offsets that are predicted
        return []
    else:
        parts = _sample(corpus.train), _sample(corpus.test)
        cleaners = [Fitted(Cleaner.fit(parts[0], STEPS, corpus.task.english, maps), [], None)]
    before = [_word_counts(texts) for texts in parts]
    summaries = []
    for fitted in cleaners:
        cleaner = fitted.cleaner
        after = [_word_counts(cleaner.apply(texts)) for texts in parts]
        summaries.append(
            {
                "runs": fitted.runs,
                "steps": cleaner.steps,
                "texts": len(parts[0]),
                "sampled": len(parts[0]) < len(corpus.train),
                "changes": cleaner.changes.groupby("step").head(SHOWN).to_dict("records"),
                "before": _coverage(before[0], before[1], fitted.vocabulary),
                "after": _coverage(after[0], after[1], fitted.vocabulary),
            }
        )
    return summaries


def _sample(texts: pd.Series) -> pd.Series:
    """Random texts, as many as hold `PREVIEW` characters and at least one."""
    drawn = texts.sample(min(len(texts), PREVIEW // 10), random_state=0)
    sizes = drawn.str.len().to_numpy(int)
    return drawn[sizes.cumsum() - sizes < PREVIEW]


def _word_counts(texts: pd.Series) -> Counter[str]:
    """Tokens as the recurrent models split them. Each distinct chunk of text is split only once."""
    chunks = pc.value_counts(pc.list_flatten(pc.split_pattern(pa.array(texts), " ")))
    counts: Counter[str] = Counter()
    for chunk, count in zip(*(field.to_pylist() for field in chunks.flatten()), strict=True):
        for word in tokenize(chunk):
            counts[word] += count
    return counts


def _coverage(
    train: Counter[str], test: Counter[str], vocabulary: set[str] | None
) -> dict[str, dict[str, float]]:
    """Words match in any case, as they do for the n-gram models and when vectors are looked up."""
    found = {}
    if test:
        seen = {word.lower() for word in train}
        found["test"] = _fractions(test, [word for word in test if word.lower() in seen])
    if vocabulary:
        known = [word for word in train if not vocabulary.isdisjoint(vectors.cases(word))]
        found["vectors"] = _fractions(train, known)
    return found


def _fractions(counts: Counter[str], known: list[str]) -> dict[str, float]:
    """Spellings that differ only in case count as one word, or `lower` would seem to lose some."""
    distinct = {word.lower() for word in counts}
    return {
        "words": len({word.lower() for word in known}) / max(len(distinct), 1),
        "text": sum(counts[word] for word in known) / max(counts.total(), 1),
    }


def save(name: str, cleaners: Sequence[Fitted], summaries: list[dict[str, Any]]) -> None:
    """Write `work/N/preprocessed`, and each run's full table of changes to `reports/N/cleaning`."""
    paths = Paths(name)
    by_run = {run: fitted.cleaner for fitted in cleaners for run in fitted.runs}
    earlier = {folder.name for folder in (paths.preprocessed / CLEANERS).glob("*")}
    with replacing_folder(paths.preprocessed) as folder:
        write_json(folder / SUMMARY, {"cleaners": summaries})
        for run, cleaner in by_run.items():
            cleaner.save(folder / CLEANERS / run)
    sheets = paths.reports / "cleaning"
    for run in earlier - by_run.keys():  # runs that no longer clean
        remove(sheets / f"{run}.csv")
    for run, cleaner in by_run.items():
        write_sheet(cleaner.changes, sheets / f"{run}.csv")
    for fitted in cleaners:
        print(f"{name}: fitted {', '.join(fitted.cleaner.steps)} for {', '.join(fitted.runs)}")
