"""The network of `model: lstm-gru`."""

import torch
from torch import Tensor, nn

from foldwise.nn.rnn import BiRNN
from foldwise.nn.word_network import Extractor, Texts, attend, masked


class Stacked(Extractor):
    """A pair is read as one text."""

    reading = "joined"

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.size = 8 * hidden
        self.lstm, self.gru = BiRNN("lstm", inputs, hidden), BiRNN("gru", 2 * hidden, hidden)
        self.lstm_attention, self.gru_attention = nn.Linear(2 * hidden, 1), nn.Linear(2 * hidden, 1)

    def forward(self, texts: Texts) -> tuple[Tensor, Tensor]:
        lower = self.lstm(*texts.main)
        upper = self.gru(lower.states, lower.lengths)
        first, _ = attend(lower, self.lstm_attention(lower.states)[..., 0].tanh())
        second, weights = attend(upper, self.gru_attention(upper.states)[..., 0].tanh())
        mean, _ = attend(upper, torch.zeros_like(weights))
        peak = masked(upper.states, upper.mask[..., None]).max(1).values
        return torch.cat([first, second, mean, peak], 1), weights
