"""Cleaning, the CRF and the recurrent models, each beside the usual way of doing the same."""

import re
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from benchmarks.grown import ROWS as QUORA_ROWS
from benchmarks.grown import splice
from benchmarks.harness import Row, Setup
from benchmarks.workspaces import prepared
from foldwise.cleaning import wordlists
from foldwise.core.dataset import Dataset, Index
from foldwise.metrics.builtin import column_auc
from foldwise.models import model_named
from foldwise.nn.crf import CRF
from foldwise.nn.device import Device
from foldwise.nn.rnn import BiRNN, Encoded
from foldwise.nn.word_examples import WordExamples

Work = Callable[[], float | None]
VECTORS = "glove.6B.50d.txt.gz"


def cleaning(ours: bool, setup: Setup) -> Work:
    """Both sides are given the same mined misspellings."""
    from foldwise.cleaning.cleaner import Cleaner
    from foldwise.cleaning.steps import STEPS
    from foldwise.data.cleaning_maps import read_maps

    with zipfile.ZipFile(setup.data / "quora.zip") as files:
        sample = pd.read_csv(files.open("train.csv"), keep_default_na=False)
    texts = splice(sample, int(QUORA_ROWS["train"] * setup.scale), 0)["question_text"].astype(str)
    cleaner = Cleaner.fit(sample["question_text"], STEPS, True, read_maps())
    forms = {**cleaner.maps.contractions, **cleaner.maps.misspellings}
    plain = str.maketrans(wordlists.characters(english=True))
    piece, digit = re.compile(r"\w+(?:'\w+)*|\S"), re.compile(r"\d")

    def by_row(text: str) -> str:
        """One pass of look-ups, which is much quicker than the common `replace` for each entry."""
        text = text if text.isascii() else text.translate(plain)
        words = " ".join([forms.get(word, word) for word in piece.findall(text.lower())])
        return digit.sub("#", words.replace("'", " ' "))

    def work() -> None:
        cleaner.apply(texts) if ours else texts.apply(by_row)

    return work


def crf(decoding: bool, ours: bool, setup: Setup) -> Work:
    torch.manual_seed(0)
    device = Device.choose("fp32")
    emissions = torch.randn(32, 256, 3, device=device.kind, requires_grad=True)
    tags = torch.randint(3, (32, 256), device=device.kind)
    mask = (torch.arange(256) < torch.randint(128, 257, (32, 1))).to(device.kind)
    if ours:
        layer = CRF(3).to(device.kind)
    else:
        import torchcrf

        layer = torchcrf.CRF(3, batch_first=True).to(device.kind)

    def once() -> None:
        if decoding:
            with torch.no_grad():
                layer.decode(emissions, mask)
        else:
            (layer.loss if ours else layer)(emissions, tags, mask).sum().backward()

    def work() -> None:
        for _ in range(max(1, int(100 * setup.scale))):
            once()
        if device.gpu:
            torch.cuda.synchronize()

    once()
    return work


class StockRNN(nn.Module):
    """PyTorch's own bidirectional layer, which reads the padding too."""

    def __init__(self, ours: BiRNN) -> None:
        super().__init__()
        one = ours.directions[0]
        kind: Any = type(one)
        self.rnn = kind(one.input_size, one.hidden_size, batch_first=True, bidirectional=True)
        nn.utils.vector_to_parameters(
            nn.utils.parameters_to_vector(ours.parameters()), self.rnn.parameters()
        )

    def forward(self, inputs: Tensor, lengths: Tensor) -> Encoded:
        return Encoded(self.rnn(inputs)[0], lengths)


class PaddedExamples(WordExamples):
    """Random batches, with every text padded to its limit and encoded for each of its rows."""

    def ids(self, index: Index, *texts: Any) -> tuple[Index, Index]:
        ids, lengths = super().ids(index, *texts)
        limit = self.settings.max_length if texts[-1] is self.main else self.settings.lead_length
        return np.pad(ids, ((0, 0), (0, limit - ids.shape[1]))), lengths

    def training_batches(
        self, index: Index, size: int, random: np.random.Generator, by_length: bool = True
    ) -> list[Index]:
        return np.split(random.permutation(index), np.arange(size, len(index), size))


def _padded(model: Any) -> Any:
    class Padded(model):
        def extractor(self, inputs: int) -> Any:
            network = super().extractor(inputs)
            for name, layer in list(network.named_children()):
                if isinstance(layer, BiRNN):
                    setattr(network, name, StockRNN(layer))
            return network

        def encode(self, rows: Dataset) -> WordExamples:
            return PaddedExamples(rows, self.settings, "apart" if rows.task.is_pair else "joined")

    return Padded


def epoch(name: str, competition: str, count: int, ours: bool, setup: Setup) -> Work:
    """The score is the mean AUC over the classes, on held-out rows."""
    rows = prepared(setup.data, competition).rows("train")
    # Whole main texts are drawn, so that they repeat as often as in the full data.
    texts = pd.factorize(rows.texts[-1])[0]
    rank = np.random.default_rng(0).permutation(len(rows))[texts]

    def some(index: Index, fraction: float) -> Dataset:
        return rows.take(index[np.argsort(rank[index])[: int(count * setup.scale * fraction)]])

    train, held = some(rows.trained_in(0), 1), some(rows.validated_in(0), 0.25)
    settings = model_named(name).config(epochs=1, vectors=(str(setup.data / VECTORS),))
    kind = model_named(name)
    model: Any = (kind if ours else _padded(kind))(rows.task, settings, 0)
    model.new_network(rows)  # reads the vectors, untimed
    torch.optim.AdamW([torch.zeros(1)])  # the first optimiser spends seconds on imports

    def work() -> float:
        with tempfile.TemporaryDirectory() as scratch:
            model.fit(train, Path(scratch))
        columns = zip(held.targets.T > 0.5, model.predict(held).T, strict=True)
        return float(
            np.mean([column_auc(true, predicted) for true, predicted in columns if true.any()])
        )

    return work


def _row(name: str, work: str, peer: str, side: Callable[..., Work], *given: object) -> Row:
    return Row(name, work, peer, partial(side, *given, True), partial(side, *given, False))


PADDED = "batches padded as in the paper"
ROWS = [
    _row("cleaning", "Five cleaning steps, 1.3 million questions", "`pandas.apply`", cleaning),
    _row("crf-loss", "CRF loss and gradient, 32 × 256 × 3, 100 times", "pytorch-crf", crf, False),
    _row("crf-decode", "CRF decoding, the same", "pytorch-crf", crf, True),
    _row("reader", "Attentive Reader, 8,000 pairs", PADDED, epoch, "reader", "fnc-1", 8000),
    _row("lstm-gru", "LSTM + GRU, 12,000 questions", PADDED, epoch, "lstm-gru", "quora", 12000),
]
