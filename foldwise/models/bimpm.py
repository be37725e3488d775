"""Bilateral multi-perspective matching (Wang et al. 2017; Zeng, Zhou and Xu, section 3.3)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from foldwise.core.keys import key
from foldwise.models.recurrent import RecurrentModel
from foldwise.nn.config import Matching, Stance

if TYPE_CHECKING:
    from foldwise.nn.word_network import Extractor


@dataclass(frozen=True, kw_only=True)
class Bimpm(Stance):
    matchings: tuple[Matching, ...] = key(("max-pooling",), "Kinds of matching.", min_length=1)
    perspectives: int = key(40, "Weighted cosines in each matching.", ge=1)


class BimpmModel(RecurrentModel[Bimpm]):
    version = 1
    notebook = "bimpm"
    pairs_only = True

    def extractor(self, inputs: int) -> "Extractor":
        from foldwise.nn.bimpm import Matcher

        settings = self.settings
        return Matcher(
            settings.cell, inputs, settings.hidden, settings.matchings, settings.perspectives
        )
