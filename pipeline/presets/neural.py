"""The fine-tuned encoders that `small` and `best` add to `quick`."""

from typing import Any

from pipeline.presets import Entries
from pipeline.presets.quick import gate_label
from pipeline.settings.competition import Data

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BASE_ENCODERS = {"roberta": "FacebookAI/roberta-base", "modernbert": "answerdotai/ModernBERT-base"}
MULTILINGUAL_BASE_ENCODERS = {"xlm-roberta": "FacebookAI/xlm-roberta-base"}


def _gated(data: Data, metric: str) -> dict[str, Any]:
    """Where LightGBM can decide one class, the encoder learns only the others."""
    label = gate_label(data, metric)
    return {"gate": ["gbm"], "gate_label": label, "gate_threshold": 0.1} if label else {}


def _dropout(data: Data) -> dict[str, Any]:
    """A regression's values shift once dropout is turned off for scoring, so it has none."""
    return {"encoder_dropout": False, "dropout": 0.0} if data.task == "regression" else {}


def small(data: Data, metric: str, rows: int) -> Entries:
    run: dict[str, Any] = {
        "model": "transformer",
        "encoder": MINILM if data.english else MULTILINGUAL_MINILM,
        "learning_rate": 1e-4,
        "epochs": 2 if rows > 1000 else 3,
        "batch_size": 32 if rows > 5000 else 8,
        "max_length": 128 if rows > 5000 else 256,
        "train_embeddings": False,  # over half of MiniLM's weights, and a seventh of a CPU's step
        **_dropout(data),
    }
    if data.task == "spans":
        run |= {"epochs": 3, "batch_size": 8, "max_length": 192}
    elif len(data.text) == 2:
        run |= {"max_length": 96, "long_text": "best-sentences", **_gated(data, metric)}
        if rows > 20_000:
            run |= {"epochs": 1, "batch_size": 16}
    elif data.task == "binary" and rows > 20_000:
        run["undersample"] = 0.4
    else:
        run["frozen_layers"] = 2  # of six, for three quarters of the time
        if data.task == "substring" and rows > 20_000:
            run |= {"epochs": 1, "batch_size": 16}
    return {"minilm": run}


def best(data: Data, metric: str, rows: int) -> Entries:
    run: dict[str, Any] = {
        "seeds": [0, 1] if rows < 200_000 else [0],
        "learning_rate": 3e-5,
        "layer_decay": 0.95,
        "epochs": 2 if rows > 5000 else 3,
        "batch_size": 32 if rows > 5000 else 16,
        "max_length": 256,
        **_dropout(data),
    }
    if data.task == "spans":
        run |= {"epochs": 3, "batch_size": 8, "overlap": 0.5}
    elif len(data.text) == 2:
        run |= {"max_length": 384, "long_text": "best-sentences", **_gated(data, metric)}
    encoders = BASE_ENCODERS if data.english else MULTILINGUAL_BASE_ENCODERS
    return {name: {"model": "transformer", "encoder": e, **run} for name, e in encoders.items()}
