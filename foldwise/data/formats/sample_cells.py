"""What the sample submission's cells say about the cells that will be written."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.errors import FoldwiseError
from foldwise.data.formats import spans
from foldwise.data.formats.label_lists import bracketed
from foldwise.data.formats.labels import class_numbers, plain
from foldwise.data.readers.table import Table, decimal_mark, shown, strings, to_numbers, with_points
from foldwise.metrics.definition import Metric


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

    @property
    def are_probabilities(self) -> bool:
        return bool(((self.numbers >= 0) & (self.numbers <= 1)).all())

    @property
    def are_whole(self) -> bool:
        """Whole numbers without a decimal point, and more than the placeholder 0."""
        return bool(self.values.str.fullmatch(r"-?\d+").all() and self.numbers.any())

    @property
    def have_points(self) -> bool:
        """Numbers written as `3.0`, and more than the placeholder 0."""
        return bool(self.values.str.fullmatch(r"-?\d+\.\d").all() and (self.numbers >= 1).any())

    def are_labels(self, labels: Sequence[str]) -> bool:
        return len(self.values) > 0 and bool((class_numbers(self.values, labels) >= 0).all())

    def _error(self, problem: str) -> FoldwiseError:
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
                raise self._error(
                    f"which rank {len(parts)} labels where a training row has one. Ranked answers "
                    "are not modelled; for one label a row, give a sample that has one (--sample)"
                )

    def check_probabilities(self, labels: Sequence[str], metric: Metric) -> None:
        """Refuse to write probabilities where the sample has labels. Any numbers can rank."""
        ranks = metric.name == "auc" and not np.isnan(self.numbers).any()
        if self.are_labels(labels) and not (self.are_probabilities or ranks):
            raise self._error(
                f"which are labels, and {metric.name} scores probabilities: choose a metric of "
                "labels, such as accuracy (--metric, key `metric`), or if the organisers do take "
                "probabilities, pass --submit probability (key `data.submit`)"
            )

    def check_labels(self, labels: Sequence[str]) -> None:
        """Refuse to write labels where the sample shows another set of them."""
        if len(self.values) > 1 and (class_numbers(self.values, labels) < 0).all():
            raise self._error(
                f"and train has labels like {shown(labels[-1])}: spell train's as the sample does, "
                "or pass --submit label (key `data.submit`) if the sample's are placeholders"
            )

    def check_flags(self, labels: Sequence[str], metric: Metric) -> None:
        """Refuse to write 0 and 1 for two classes that the sample spells otherwise."""
        if self.are_labels(labels) and list(map(plain, labels)) != ["0", "1"]:
            raise self._error(
                f"which are labels, as {metric.name} needs: delete `data.submit` (--submit)"
            )

    def check_spans(self, spelling: str) -> None:
        """Refuse to write spans in a cell in another way than the sample's."""
        shown_spans = [cell for cell in self.values[:100] if re.search(r"\d\D+\d", cell)]
        if any(spans.types(cell) for cell in shown_spans):
            raise self._error("which give each span a type. Typed spans are not modelled")
        # Ranges also come as a list of strings, `['0 5', '9 12']`.
        ranges = [not bracketed(cell) or cell[1] in "'\"" for cell in shown_spans]
        if any(found != (spelling == "ranges") for found in ranges):
            raise self._error(
                f"and train's are like {shown(spans.SPELLINGS[spelling])}: write train's spans as "
                "the sample does"
            )
