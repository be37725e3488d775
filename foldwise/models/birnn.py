"""Bidirectional encoders whose final states are classified (Zeng, Zhou and Xu, section 3.1)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from foldwise.core.keys import changed, key
from foldwise.models.recurrent import RecurrentModel
from foldwise.nn.config import Recurrent, Stance

if TYPE_CHECKING:
    from foldwise.nn.word_network import Extractor


@dataclass(frozen=True, kw_only=True)
class BiRnn(Stance):
    hidden: int = changed(Recurrent, "hidden", 200)
    classifier_hidden: int = changed(Recurrent, "classifier_hidden", 100)
    encoding: Literal["unconditional", "conditional", "concatenated"] = key(
        "concatenated", "Two texts read apart, the second from the first's state, or as one."
    )


class BiRnnModel(RecurrentModel[BiRnn]):
    version = 1
    notebook = "birnn"

    def extractor(self, inputs: int) -> "Extractor":
        from foldwise.nn.birnn import Concatenated, Separate

        settings = self.settings
        shape = settings.cell, inputs, settings.hidden, settings.max_length
        if settings.encoding == "concatenated":
            return Concatenated(*shape)
        return Separate(*shape, conditional=settings.encoding == "conditional")
