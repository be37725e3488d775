"""How close in meaning a pair's texts are, by a sentence encoder that is not trained further."""

from dataclasses import MISSING, asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.files import digest, digest_file, read_arrays, write_arrays
from foldwise.core.keys import key
from foldwise.core.task import Task, Unit
from foldwise.models.base import Model
from foldwise.models.lbfgs import Design, regress
from foldwise.models.neural import WEIGHTS
from foldwise.models.transformer import Transformer, TransformerModel
from foldwise.nn.embedded import embedded_by
from foldwise.tasks.binary import Binary
from foldwise.text.tokens import distinct_texts

if TYPE_CHECKING:
    from foldwise.nn.encoder import Encoder
    from foldwise.nn.objective import Objective

PAIRS = 1000  # enough to fit on, as each output has only an intercept and a slope
CHUNK = 50_000  # pairs whose vectors are in memory at once
PRIOR_STD = 10.0  # of the slopes: wide, since cosines differ only by tenths
FILE = "cosine.safetensors"


@dataclass(frozen=True, kw_only=True)
class Cosine:
    encoder: str = key(MISSING, "A sentence encoder's name or folder.", file=True, hub=True)
    max_length: int = key(128, "Tokens read from the start of each text.", ge=16)


class _Embedder(TransformerModel):
    """An encoder without a head. It predicts the mean of a text's token states, at unit length."""

    def _open(self, source: str, pretrained: bool) -> "Encoder":
        from torch import nn

        encoder = super()._open(source, pretrained)
        encoder.head = nn.Sequential()
        return encoder

    def objective(self) -> "Objective":
        from foldwise.nn.objective import UnitVectors

        return UnitVectors(self.task, self.settings)

    def load(self, folder: Path) -> None:
        super().load(folder)
        files = [digest_file(folder / name) for name in (WEIGHTS, "config.json", "tokenizer.json")]
        self.identity = digest(files, self.settings.max_length, str(self.learner.device))

    def vectors(self, texts: pd.Series) -> Predictions:
        def embed(some: pd.Series) -> Predictions:
            return self.predict(Dataset(self.task, some.to_frame(self.task.text_columns[0])))

        return embedded_by(self.identity).vectors(texts, embed, bool(self.encoder.fused))


class CosineModel(Model[Cosine]):
    """A regression on the cosine alone. Each distinct text is read once for all folds."""

    version = 2
    units = (Unit.ROW,)
    pairs_only = True
    neural = True

    def __init__(self, task: Task, settings: Cosine, seed: int) -> None:
        super().__init__(task, settings, seed)
        # Spelt out, so that a new default of `Transformer` cannot change this model.
        keys = Transformer(
            **asdict(settings), long_text="head", pooling="mean", head="linear", layers=None
        )
        self.embedder = _Embedder(Binary(""), keys, seed)

    def _cosines(self, rows: Dataset) -> Predictions:
        texts, (left, right) = distinct_texts(*rows.texts)
        vectors = self.embedder.vectors(texts)
        return (vectors[left] * vectors[right]).sum(axis=1, keepdims=True)

    def fit(self, rows: Dataset, scratch: Path) -> None:
        import torch

        torch.manual_seed(0)  # or an unused pooler would make each fold's encoder differ
        self.embedder.assemble(self.embedder.new_network(rows))
        with TemporaryDirectory() as folder:  # as saved, it gives the vectors that `predict` needs
            self.embedder.save(Path(folder))
            self.embedder.load(Path(folder))
        sample = rows.take(np.random.default_rng(self.seed).permutation(len(rows))[:PAIRS])
        cosines = self._cosines(sample)
        centre, prior_std = (
            cosines.mean(axis=0),
            np.full((1, self.task.width), PRIOR_STD, np.float32),
        )
        design = Design([[csr_array(cosines - centre)]])
        intercept, slope, _ = regress(self.task.link, design, sample.targets, prior_std, 50)
        self.coefficients = {"start": intercept - centre * slope, "slope": slope}

    def predict(self, rows: Dataset) -> Predictions:
        index = np.arange(len(rows))
        chunks = (rows.take(index[at : at + CHUNK]) for at in range(0, len(rows), CHUNK))
        cosines = np.concatenate([*map(self._cosines, chunks)])
        return self.task.link.predictions(
            self.coefficients["start"] + cosines * self.coefficients["slope"]
        )

    def save(self, folder: Path) -> None:
        self.embedder.save(folder)
        write_arrays(folder / FILE, self.coefficients)

    def load(self, folder: Path) -> None:
        self.embedder.load(folder)
        self.coefficients = read_arrays(folder / FILE)
