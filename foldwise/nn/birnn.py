"""The networks of `model: birnn`: two texts encoded as one sequence, or separately."""

import torch
from torch import Tensor

from foldwise.nn.config import Cell
from foldwise.nn.rnn import BiRNN
from foldwise.nn.word_network import Extractor, Texts


class Concatenated(Extractor):
    reading = "joined"

    def __init__(self, cell: Cell, inputs: int, hidden: int, max_length: int) -> None:
        super().__init__()
        self.size = 2 * hidden
        self.rnn = BiRNN(cell, inputs, hidden)
        self.rnn.remember(max_length)  # one text must last while the other is read

    def forward(self, texts: Texts) -> tuple[Tensor, None]:
        return self.rnn(*texts.main).final, None


class Separate(Extractor):
    def __init__(
        self, cell: Cell, inputs: int, hidden: int, max_length: int, conditional: bool
    ) -> None:
        super().__init__()
        self.size, self.conditional = 4 * hidden, conditional
        self.reading = "apart" if self.conditional else "shared"
        self.lead = BiRNN(cell, inputs, hidden)
        self.main = BiRNN(cell, inputs, hidden)
        if self.conditional:
            self.main.remember(max_length)

    def forward(self, texts: Texts) -> tuple[Tensor, None]:
        lead = self.lead(*texts.lead).final
        main = self.main(*texts.main, lead if self.conditional else None).final
        return torch.cat([lead, main.index_select(0, texts.owner)], 1), None
