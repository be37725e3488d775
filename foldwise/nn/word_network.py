"""What the recurrent networks share: word vectors in, and a small classifier out."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from foldwise.core.dataset import Predictions
from foldwise.nn.batches import Batch
from foldwise.nn.rnn import Encoded
from foldwise.nn.word_examples import Reading

Text = tuple[Tensor, Tensor]  # (B, T, size) word vectors and (B,) lengths


@dataclass(frozen=True)
class Texts:
    main: Text
    lead: Text  # where the two are joined, the same as `main`
    owner: Tensor  # (B,) which of the main texts is each row's


class Extractor(nn.Module):
    """One architecture: from a batch's texts to a vector of `size` for each row."""

    size: int
    reading: Reading = "shared"

    @abstractmethod
    def forward(self, texts: Texts) -> tuple[Tensor, Tensor | None]:
        """(B, size) vectors, and (B, T) weights over the main text if it has attention."""


def masked(values: Tensor, mask: Tensor) -> Tensor:
    """Set padding so low that it cannot win a maximum or count in a softmax."""
    return values.masked_fill(~mask, torch.finfo(values.dtype).min)


def attend(text: Encoded, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The states averaged by the softmax of (B, T) logits, and those weights."""
    weights = masked(logits, text.mask).softmax(1)
    return (weights[:, None] @ text.states)[:, 0], weights


class Standardised(nn.Module):
    """Hand-crafted features on one scale. Counts have long tails, hence the asinh."""

    mean: Tensor
    spread: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit(self, values: Predictions) -> None:
        squashed = torch.tensor(values).nan_to_num_().asinh_()
        self.mean.copy_(squashed.mean(0))
        # A feature that never varies in training has no learnt weight, so it must stay zero.
        spread = squashed.std(0, correction=0)
        self.spread.copy_(spread.masked_fill(spread < 1e-6, torch.inf))

    def forward(self, values: Tensor) -> Tensor:
        return ((values.nan_to_num().asinh() - self.mean) / self.spread).clamp(-5, 5)


class WordNetwork(nn.Module):
    """Trained vectors are the fixed ones plus a learnt change, which is zero for a new word."""

    def __init__(
        self,
        extractor: Extractor,
        changes: tuple[int, int] | None,
        features: int,
        hidden: int,
        dropout: float,
        outputs: int,
    ) -> None:
        super().__init__()
        self.extractor = extractor
        self.changes = None
        if changes:
            self.changes = nn.Embedding.from_pretrained(torch.zeros(changes), False, padding_idx=0)
        self.features = Standardised(features) if features else None
        self.classifier = nn.Sequential(
            nn.Linear(extractor.size + features, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, outputs),
        )

    def extract(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        def text(name: str) -> Text:
            vectors = batch[name]
            if self.changes is not None:
                vectors = vectors + self.changes(batch[f"{name}_trained"])
            return vectors, batch[f"{name}_lengths"]

        main = text("main")
        return self.extractor(
            Texts(main, text("lead") if "lead" in batch else main, batch["owner"])
        )

    def forward(self, batch: Batch) -> Tensor:
        vector = self.extract(batch)[0]
        if self.features is not None:
            vector = torch.cat([vector, self.features(batch["features"])], 1)
        return self.classifier(vector)
