"""The network of `model: bimpm`: each text's words are matched against the other text.

A perspective is a cosine under learnt weights W. Since (W a) . (W b) = (a b) . W^2, every one of
them is a matrix product, and no (words, perspectives, size) tensor is made for the long text.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from foldwise.nn.config import Cell, Matching
from foldwise.nn.rnn import BiRNN, Encoded
from foldwise.nn.word_network import Extractor, Texts, masked


def _inverse_norms(states: Tensor, squares: Tensor) -> Tensor:
    return (states.square() @ squares.T + 1e-8).rsqrt()


def cosines(own: Tensor, other: Tensor, squares: Tensor) -> Tensor:
    """(B, T, perspectives) between vectors in the same place."""
    return (own * other) @ squares.T * _inverse_norms(own, squares) * _inverse_norms(other, squares)


def best_cosines(lead: Encoded, main: Encoded, squares: Tensor) -> tuple[Tensor, Tensor]:
    """For each word of either text and each perspective, the best match in the other text."""
    lengths = zip(lead.lengths.tolist(), main.lengths.tolist(), strict=True)
    norms = (_inverse_norms(text.states, squares) for text in (lead, main))
    sides: tuple[list[Tensor], list[Tensor]] = [], []
    # Row by row, since one row's cosines fit in a CPU's cache and then need no padding.
    for (m, n), first, second, first_norms, second_norms in zip(
        lengths, lead.states, main.states, *norms, strict=True
    ):
        weighted = first[:m, None] * squares * first_norms[:m, :, None]
        every = weighted @ second[:n].T * second_norms[:n].T  # (lead, perspectives, main)
        sides[0].append(functional.pad(every.max(2).values, (0, 0, 0, len(first) - m)))
        sides[1].append(functional.pad(every.max(0).values.T, (0, 0, 0, len(second) - n)))
    return torch.stack(sides[0]), torch.stack(sides[1])


def counterpart(kind: Matching, own: Encoded, other: Encoded) -> Tensor:
    """What each of a text's words is compared with."""
    if kind == "full":
        return other.final[:, None]
    alike = functional.normalize(own.states, dim=2) @ functional.normalize(other.states, dim=2).mT
    if kind == "attentive":  # the sum is not divided by its weights: a cosine ignores scale
        return (alike * other.mask[:, None]) @ other.states
    closest = masked(alike, other.mask[:, None]).argmax(2, keepdim=True)
    return other.states.gather(1, closest.expand(-1, -1, other.states.shape[2]))


class Matcher(Extractor):
    def __init__(
        self, cell: Cell, inputs: int, hidden: int, kinds: tuple[Matching, ...], perspectives: int
    ) -> None:
        super().__init__()
        self.kinds = kinds
        self.size, matches = 4 * hidden, len(self.kinds) * perspectives
        self.readers = nn.ModuleList(BiRNN(cell, inputs, hidden) for _ in range(2))
        # Both texts' readers set out alike, so that a word matches itself from the first step.
        self.readers[1].load_state_dict(self.readers[0].state_dict())
        self.aggregators = nn.ModuleList(BiRNN(cell, matches, hidden) for _ in range(2))
        shape = len(self.kinds), perspectives, 2 * hidden
        self.perspectives = nn.Parameter(0.1 * torch.randn(shape))

    def forward(self, texts: Texts) -> tuple[Tensor, None]:
        lead, main = self.readers[0](*texts.lead), self.readers[1](*texts.main).take(texts.owner)
        matches = []
        for kind, squares in zip(self.kinds, self.perspectives.square(), strict=True):
            if kind == "max-pooling":
                matches.append(best_cosines(lead, main, squares))
            else:
                ahead = cosines(lead.states, counterpart(kind, lead, main), squares)
                matches.append(
                    (ahead, cosines(main.states, counterpart(kind, main, lead), squares))
                )
        sides = zip(self.aggregators, zip(*matches, strict=True), (lead, main), strict=True)
        finals = [rnn(torch.cat(side, 2), text.lengths).final for rnn, side, text in sides]
        return torch.cat(finals, 1), None
