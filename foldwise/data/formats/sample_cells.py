"""What the sample submission's cells say about the cells that will be written."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.errors import FoldwiseError
from foldwise.data.formats.labels import class_numbers, plain
from foldwise.data.readers.table import Table, decimal_mark, shown, strings, to_numbers, with_points
from foldwise.metrics.definition import Metric

RANKING = ("auc", "average-precision")  # metrics that read only the order of the answers


@dataclass(frozen=True)
class SampleCells:
    """Many samples hold one placeholder, such as 0, which says little about a real answer."""

    table: Table
    names: Sequence[str]  # the answer columns

    @cached_property
    def values(self) -> pd.Series:
        """The distinct cells that are not empty."""
        columns = (self.table.stripped(n) for n in self.names if self.table.find(n))
        return strings(list(dict.fromkeys(c for cells in columns for c in cells.unique() if c)))

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        return to_numbers(with_points(self.values, decimal_mark(self.values)))

    @cached_property
    def are_probabilities(self) -> bool:
        return bool(((self.numbers >= 0) & (self.numbers <= 1)).all())

    @cached_property
    def are_whole(self) -> bool:
        """Whole numbers without a decimal point, and more than the placeholder 0."""
        return bool(self.values.str.fullmatch(r"-?\d+").all() and self.numbers.any())

    @cached_property
    def have_points(self) -> bool:
        """Numbers written as `3.0`, and more than the placeholder 0."""
        return bool(self.values.str.fullmatch(r"-?\d+\.\d").all() and (self.numbers >= 1).any())

    def are_labels(self, labels: Sequence[str]) -> bool:
        return len(self.values) > 0 and bool((class_numbers(self.values, labels) >= 0).all())

    def error(self, problem: str) -> FoldwiseError:
        example = shown(max(self.values, key=len))
        return FoldwiseError(f"{self.table.path} has answers like {example}, {problem}")

    def refuse_ranked(self, labels: Collection[str]) -> None:
        """Cells that list several classes, each perhaps joined with another column's: `a:x b:y`."""
        known = set(map(plain, labels))

        def names_a_class(part: str) -> bool:
            return not known.isdisjoint(map(plain, [part, *re.split(r"[:_/+]", part)]))

        for cell in self.values[:100] if len(self.names) == 1 else []:
            parts = re.findall(r"""[^\s,;|'"\[\]]+""", cell)
            listed = len(parts) > 1 and sum(map(names_a_class, parts)) > len(parts) / 2
            if listed and plain(cell) not in known and not re.fullmatch(r"\d+,\d+", cell):
                raise self.error(
                    f"which rank {len(parts)} labels where a training row has one. Ranked answers "
                    "are not modelled; for one label a row, give a sample that has one (--sample)"
                )

    def check_probabilities(self, labels: Sequence[str], metric: Metric) -> None:
        """Refuse to write probabilities where the sample has labels. Any numbers can rank."""
        ranks = metric.name in RANKING and not np.isnan(self.numbers).any()
        if self.are_labels(labels) and not (self.are_probabilities or ranks):
            raise self.error(
                f"which are labels, and {metric.name} scores probabilities: choose a metric of "
                "labels, such as accuracy (--metric, key `metric`), or if the organisers do take "
                "probabilities, pass --submit probability (key `data.submit`)"
            )

    def check_labels(self, labels: Sequence[str]) -> None:
        """Refuse to write labels where the sample shows another set of them."""
        if len(self.values) > 1 and (class_numbers(self.values, labels) < 0).all():
            raise self.error(
                f"and train has labels like {shown(labels[-1])}: spell train's as the sample does, "
                "or pass --submit label (key `data.submit`) if the sample's are placeholders"
            )

    def check_flags(self, labels: Sequence[str], metric: Metric) -> None:
        """Refuse to write 0 and 1 for two classes that the sample spells otherwise."""
        if self.are_labels(labels) and list(map(plain, labels)) != ["0", "1"]:
            raise self.error(
                f"which are labels, as {metric.name} needs: delete `data.submit` (--submit)"
            )


def spelt_like(sample: SampleCells | None, labels: Sequence[str]) -> list[str]:
    """Whole numbers with a decimal point or without, where the sample shows which."""
    if sample is None or not (sample.are_whole or sample.have_points):
        return list(labels)
    ending = ".0" if sample.have_points else ""
    spelt = [re.sub(r"^(0|-?[1-9]\d*)(\.0+)?$", rf"\g<1>{ending}", label) for label in labels]
    return spelt if len(set(spelt)) == len(spelt) else list(labels)
