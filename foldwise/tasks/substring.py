"""One part of each text."""

from typing import Any

from foldwise.core.links import Array
from foldwise.core.task import Keys
from foldwise.tasks.decisions import Decision
from foldwise.tasks.decoding import SubstringDecoder
from foldwise.tasks.tagging import Tagging


class Substring(Tagging):
    kind = "substring"

    def decision(self, wants: str) -> type[Decision]:
        return SubstringDecoder

    def for_user_metric(self, values: Array) -> Any:
        return list(values)

    def quick_runs(self, runs: dict[str, Keys]) -> dict[str, Keys]:
        # The position of a single answer has more pattern for the trees to learn.
        trees = {"trees": 60, "learning_rate": 0.2, "leaves": 31, "min_leaf": 100}
        runs = super().quick_runs(runs)
        return runs | {"gbm": runs["gbm"] | trees}

    def encoder_keys(self, preset: str, keys: Keys, rows: int) -> Keys:
        if preset == "small" and rows > 20_000:
            return keys | {"epochs": 1, "batch_size": 16}
        return keys
