"""The report's section on cleaning, from what `preprocess@N` measured."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from foldwise.core.files import read_json
from foldwise.core.paths import Paths

SUMMARY = "summary.json"  # in `work/N/preprocessed`
COVERAGE = {
    ("test", "text"): "Test tokens that occur in train",
    ("test", "words"): "Distinct test words that occur in train",
    ("vectors", "text"): "Training tokens with a word vector",
    ("vectors", "words"): "Distinct training words with a word vector",
}


@dataclass(frozen=True)
class Cleaning:
    runs: list[str]  # empty for the preview, where no run cleans
    steps: list[str]
    texts: int  # the distinct training texts that it was fitted on
    sampled: bool
    changes: dict[str, list[dict[str, Any]]]  # by step, the most frequent first
    coverage: list[tuple[str, float, float]]  # what is measured, before and after


def section(paths: Paths) -> list[Cleaning]:
    """One entry for each fitted cleaner, or one for the preview."""
    file = paths.preprocessed / SUMMARY
    return [_cleaning(saved) for saved in read_json(file)["cleaners"]] if file.exists() else []


def _cleaning(saved: dict[str, Any]) -> Cleaning:
    by_step = groupby(saved["changes"], key=lambda change: change["step"])
    changes = {step: list(changes) for step, changes in by_step}
    coverage = [
        (title, saved["before"][against][unit], saved["after"][against][unit])
        for (against, unit), title in COVERAGE.items()
        if against in saved["before"] and against in saved["after"]
    ]
    return Cleaning(
        saved["runs"], saved["steps"], saved["texts"], saved["sampled"], changes, coverage
    )
