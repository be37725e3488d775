"""Any number of spans in each text."""

from typing import Any

import numpy as np

from foldwise.core.links import Array
from foldwise.core.task import Keys
from foldwise.tasks.decisions import Decision
from foldwise.tasks.decoding import SpanDecoder
from foldwise.tasks.tagging import Tagging


class Spans(Tagging):
    kind = "spans"
    can_resample = True
    can_gate = True
    can_split_sentences = True

    def decision(self, wants: str) -> type[Decision]:
        return SpanDecoder

    def for_user_metric(self, values: Array) -> Any:
        return [np.asarray(spans, np.int64).reshape(-1, 2) for spans in values]

    def encoder_keys(self, preset: str, keys: Keys, rows: int) -> Keys:
        """The whole text is tagged, by all layers. One seed leaves time for the sentence runs."""
        keys = {key: keys[key] for key in keys if key not in ("frozen_layers", "long_text")}
        own: Keys = {"max_length": 192} if preset == "small" else {"seeds": [0]}
        return keys | {"epochs": 3, "batch_size": 8} | own
