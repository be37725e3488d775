"""The Attentive Reader, with simple or full attention (Zeng, Zhou and Xu, section 3.2)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from foldwise.core.keys import key
from foldwise.models.recurrent import RecurrentModel
from foldwise.nn.config import Stance

if TYPE_CHECKING:
    from foldwise.nn.word_network import Extractor


@dataclass(frozen=True, kw_only=True)
class Reader(Stance):
    attention: Literal["simple", "full"] = key(
        "full", "Match each word with the first text's final state, or with all of its words."
    )


class ReaderModel(RecurrentModel[Reader]):
    version = 1
    notebook = "reader"

    def extractor(self, inputs: int) -> "Extractor":
        from foldwise.nn.attentive_reader import AttentiveReader

        settings = self.settings
        return AttentiveReader(settings.cell, inputs, settings.hidden, settings.attention == "full")
