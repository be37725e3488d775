"""A model over word vectors. A subclass only builds its `Extractor`."""

from abc import abstractmethod
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, read_json, write_json
from foldwise.core.task import Unit
from foldwise.models.neural import NeuralModel
from foldwise.nn.config import Recurrent
from foldwise.nn.lexicon import lexicon
from foldwise.nn.word_examples import WordExamples

if TYPE_CHECKING:
    from foldwise.nn.word_network import Extractor, WordNetwork

Settings = TypeVar("Settings", bound=Recurrent)
SETUP = "words.json"
PROBES = 100  # common words whose vectors are checked on loading against those of training
SHOWN = 4  # examples of attention for the report


class RecurrentModel(NeuralModel[Settings]):
    """Fixed vectors are not saved: they are read from `vectors`, so that new words get theirs."""

    units = (Unit.ROW,)
    prediction_tokens = 16384  # each time step has a fixed cost, which large batches spread

    @abstractmethod
    def extractor(self, inputs: int) -> "Extractor":
        """The architecture, for word vectors of size `inputs`."""

    def _build(self, trained: list[str], features: int) -> "WordNetwork":
        from foldwise.nn.word_network import WordNetwork

        settings = self.settings
        size = lexicon(settings.vectors, settings.combine).size
        self.trained = {word: place for place, word in enumerate(trained, 1)}
        self.network = WordNetwork(
            self.extractor(size),
            (len(trained) + 1, size) if trained else None,
            features,
            settings.classifier_hidden,
            settings.dropout,
            self.task.width,
        )
        return self.network

    def new_network(self, rows: Dataset) -> "WordNetwork":
        settings, examples = self.settings, WordExamples(rows, self.settings, "apart")
        counts: Counter[str] = Counter()
        for word, count in examples.counts.items():
            counts[word.lower()] += count
        self.probes = [word for word, _ in counts.most_common(PROBES)]
        self.notes["truncated"] = float(np.mean(examples.lead.cut + examples.main.cut > 0))
        if settings.vectors:
            self.notes["coverage"] = examples.coverage()["text"]
        trains = settings.train_vectors or not settings.vectors
        trained = [word for word, count in counts.items() if count > 1] if trains else []
        self.names: list[str] | None = list(rows.feature_matrix.names) if settings.features else []
        network = self._build(trained, len(self.names))
        if network.features is not None:
            network.features.fit(rows.feature_matrix.values)
        return network

    def _fingerprint(self) -> str:
        words = lexicon(self.settings.vectors, self.settings.combine)
        places = words.index(self.probes)
        return digest(words.table[places].tolist())

    def save_setup(self, folder: Path) -> None:
        features = 0 if self.network.features is None else len(self.network.features.mean)
        setup = {"trained": list(self.trained), "features": features, "probes": self.probes}
        write_json(
            folder / SETUP, {**setup, "names": self.names, "fingerprint": self._fingerprint()}
        )

    def saved_network(self, folder: Path) -> "WordNetwork":
        setup = read_json(folder / SETUP)
        self.probes, self.names = setup["probes"], setup.get("names")
        if self._fingerprint() != setup["fingerprint"]:
            raise FoldwiseError(
                f"{', '.join(self.settings.vectors)}: these are not the word vectors that the "
                "model was trained with. Put the original back, or train the run again"
            )
        return self._build(setup["trained"], setup["features"])

    def encode(self, rows: Dataset) -> WordExamples:
        if self.settings.features:
            # 0.1.0 saved no names, and had every family but this one.
            first = [name for name in rows.feature_matrix.names if not name.startswith("wording:")]
            rows = replace(rows, features=rows.feature_matrix.named(self.names or first))
        examples = WordExamples(rows, self.settings, self.network.extractor.reading)
        examples.train_words(self.trained)
        return examples

    def describe(self, examples: WordExamples) -> dict[str, Any]:
        """Attention on a few rows with different targets: the lead, and weights over the words."""
        import torch

        rows = examples.rows
        index = np.unique(rows.targets[examples.row], return_index=True, axis=0)[1][-SHOWN:]
        self.learner.eval()
        with torch.no_grad():
            weights = self.network.extract(self.learner.tensors(examples.batch(index)))[1]
        if weights is None:
            return {}
        sequences, owner = examples.sequences(index)
        ids, lengths = (part[owner] for part in sequences["main"])
        shown = [
            {
                "text": rows.text.iat[row],
                "tokens": [examples.words[word] for word in sequence[:length]],
                "weights": [round(weight, 5) for weight in attention[:length].tolist()],
            }
            for row, sequence, length, attention in zip(
                examples.row[index], ids, lengths, weights, strict=True
            )
        ]
        return {"attention": shown}
