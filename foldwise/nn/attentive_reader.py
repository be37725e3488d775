"""The network of `model: reader`: one text attends over the words of the other."""

import torch
from torch import Tensor, nn

from foldwise.nn.config import Cell
from foldwise.nn.rnn import BiRNN
from foldwise.nn.word_network import Extractor, Texts, attend, masked


class AttentiveReader(Extractor):
    """Without a lead, the query is one learnt vector."""

    def __init__(self, cell: Cell, inputs: int, hidden: int, full: bool) -> None:
        super().__init__()
        self.size, self.full = 4 * hidden, full
        self.lead = BiRNN(cell, inputs, hidden)
        self.main = BiRNN(cell, inputs, hidden)
        self.bilinear = nn.Linear(2 * hidden, 2 * hidden, bias=False)
        # Equal readers and an identity, so that a word matches itself from the first step.
        self.main.load_state_dict(self.lead.state_dict())
        nn.init.eye_(self.bilinear.weight)

    def forward(self, texts: Texts) -> tuple[Tensor, Tensor]:
        lead, main = self.lead(*texts.lead), self.main(*texts.main).take(texts.owner)
        final = lead.final
        logits = self.bilinear(lead.states if self.full else final[:, None]) @ main.states.mT
        if self.full:
            logits = masked(logits, lead.mask[..., None])
        summary, weights = attend(main, logits.max(1).values)
        return torch.cat([summary, final], 1), weights
