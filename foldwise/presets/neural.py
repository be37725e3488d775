"""The pretrained encoders that `small` and `best` add to `quick`."""

from typing import Any

from foldwise.config.competition import Data
from foldwise.presets import Entries
from foldwise.presets.quick import behind, gate_label

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BASE_ENCODERS = {"roberta": "FacebookAI/roberta-base", "modernbert": "answerdotai/ModernBERT-base"}
MULTILINGUAL_BASE_ENCODERS = {"xlm-roberta": "FacebookAI/xlm-roberta-base"}

Keys = dict[str, Any]


def _minilm(data: Data) -> str:
    return MINILM if data.english else MULTILINGUAL_MINILM


def _stronger_trees(data: Data) -> Entries:
    """For `quick`'s gate, whose own features miss related texts in unlike words."""
    return {
        "gbm": {"trees": 150, "learning_rate": 0.08, "inputs": ["cosine"]},
        "stance": {"seeds": [0, 1, 2]},
        "cosine": {"model": "cosine", "encoder": _minilm(data)},
    }


def _by_sentence(name: str, run: Keys) -> Entries:
    """Whether a sentence holds a span, times where in it the span would lie."""
    run = run | {"batch_size": 16, "max_length": 128}
    gate = {"gate": [f"{name}-gate"], "gate_rule": "product", "gate_threshold": 0.15}
    return {
        f"{name}-gate": run | {"view": "sentence-labels", "oversample": True, "epochs": 1},
        f"{name}-tagger": run | {"view": "sentences", "crf": True, **gate},
    }


def _dropout(data: Data) -> Keys:
    """A regression's values shift once dropout is turned off for scoring, so it has none."""
    return {"encoder_dropout": False, "dropout": 0.0} if data.task == "regression" else {}


def small(data: Data, metric: str, rows: int) -> Entries:
    run: Keys = {
        "model": "transformer",
        "encoder": _minilm(data),
        "learning_rate": 1e-4,
        "epochs": 2 if rows > 1000 else 3,
        "batch_size": 32 if rows > 5000 else 8,
        "max_length": 128 if rows > 5000 else 256,
        "train_embeddings": False,  # over half of MiniLM's weights, and a seventh of a CPU's step
        **_dropout(data),
    }
    frozen = {"frozen_layers": 2}  # of six, for three quarters of the time
    if data.task == "spans":
        run |= {"epochs": 3, "batch_size": 8, "max_length": 192}
        return {"minilm": run} | _by_sentence("minilm", run | frozen)
    if len(data.text) == 2:
        run |= {"max_length": 96, "long_text": "best-sentences"}
        if rows > 20_000:
            run |= {"epochs": 1, "batch_size": 16}
        if label := gate_label(data, metric):
            return _stronger_trees(data) | {"minilm": run | behind("gbm", label)}
    elif data.task == "binary" and rows > 20_000:
        run["undersample"] = 0.4
    else:
        run |= frozen
        if data.task == "substring" and rows > 20_000:
            run |= {"epochs": 1, "batch_size": 16}
    return {"minilm": run}


def best(data: Data, metric: str, rows: int) -> Entries:
    """Spans and pairs have one seed, which leaves time for their longer texts and extra runs."""
    one_seed = rows >= 200_000 or data.task == "spans" or len(data.text) == 2
    run: Keys = {
        "seeds": [0] if one_seed else [0, 1],
        "learning_rate": 3e-5,
        "layer_decay": 0.95,
        "epochs": 2 if rows > 5000 else 3,
        "batch_size": 32 if rows > 5000 else 16,
        "max_length": 256,
        **_dropout(data),
    }
    if data.task == "spans":
        run |= {"epochs": 3, "batch_size": 8}
    elif len(data.text) == 2:
        run["long_text"] = "best-sentences"
    encoders = BASE_ENCODERS if data.english else MULTILINGUAL_BASE_ENCODERS
    runs = {name: {"model": "transformer", "encoder": e, **run} for name, e in encoders.items()}
    first, *others = encoders
    if data.task == "spans":
        for name in encoders:
            runs |= _by_sentence(name, runs[name])
    elif label := gate_label(data, metric):
        # The first encoder learns all classes, and is the others' gate.
        runs[first]["undersample"] = 0.3
        for name in others:
            runs[name] |= {"epochs": 3, **behind(first, label)}
        runs |= _stronger_trees(data) if len(data.text) == 2 else {}
    return runs
