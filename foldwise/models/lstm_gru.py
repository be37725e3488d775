"""A BiLSTM under a BiGRU, with attention on both and two poolings (Wang and Ranganathan)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from foldwise.core.keys import changed
from foldwise.models.recurrent import RecurrentModel
from foldwise.nn.config import Recurrent

if TYPE_CHECKING:
    from foldwise.nn.word_network import Extractor


@dataclass(frozen=True, kw_only=True)
class LstmGru(Recurrent):
    epochs: int = changed(Recurrent, "epochs", 5)
    batch_size: int = changed(Recurrent, "batch_size", 64)
    hidden: int = changed(Recurrent, "hidden", 128)
    classifier_hidden: int = changed(Recurrent, "classifier_hidden", 16)
    max_length: int = changed(Recurrent, "max_length", 72)


class LstmGruModel(RecurrentModel[LstmGru]):
    version = 1
    notebook = "lstm_gru"

    def extractor(self, inputs: int) -> "Extractor":
        from foldwise.nn.lstm_gru import Stacked

        return Stacked(inputs, self.settings.hidden)
