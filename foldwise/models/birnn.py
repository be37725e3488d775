"""Bidirectional encoders whose final states are classified (Zeng, Zhou and Xu, section 3.1)."""

import torch
from torch import Tensor

from foldwise.config.recurrent import BiRnn
from foldwise.models.recurrent import RecurrentModel
from foldwise.nn.rnn import BiRNN
from foldwise.nn.word_network import Extractor, Texts


class Concatenated(Extractor):
    reading = "joined"

    def __init__(self, inputs: int, settings: BiRnn) -> None:
        super().__init__()
        self.size = 2 * settings.hidden
        self.rnn = BiRNN(settings.cell, inputs, settings.hidden)
        self.rnn.remember(settings.max_length)  # one text must last while the other is read

    def forward(self, texts: Texts) -> tuple[Tensor, None]:
        return self.rnn(*texts.main).final, None


class Separate(Extractor):
    def __init__(self, inputs: int, settings: BiRnn) -> None:
        super().__init__()
        self.size, self.conditional = 4 * settings.hidden, settings.encoding == "conditional"
        self.reading = "apart" if self.conditional else "shared"
        self.lead = BiRNN(settings.cell, inputs, settings.hidden)
        self.main = BiRNN(settings.cell, inputs, settings.hidden)
        if self.conditional:
            self.main.remember(settings.max_length)

    def forward(self, texts: Texts) -> tuple[Tensor, None]:
        lead = self.lead(*texts.lead).final
        main = self.main(*texts.main, lead if self.conditional else None).final
        return torch.cat([lead, main.index_select(0, texts.owner)], 1), None


class BiRnnModel(RecurrentModel[BiRnn]):
    def extractor(self, inputs: int) -> Extractor:
        kind = Concatenated if self.settings.encoding == "concatenated" else Separate
        return kind(inputs, self.settings)
