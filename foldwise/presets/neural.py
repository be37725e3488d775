"""The pretrained encoders that `small` and `best` add to `quick`."""

from foldwise.config.competition import Data
from foldwise.core.task import Keys
from foldwise.presets import Entries
from foldwise.presets.quick import behind, gate_label
from foldwise.tasks import task_for

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BASE_ENCODERS = {"roberta": "FacebookAI/roberta-base", "modernbert": "answerdotai/ModernBERT-base"}
MULTILINGUAL_BASE_ENCODERS = {"xlm-roberta": "FacebookAI/xlm-roberta-base"}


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


def small(data: Data, metric: str, rows: int) -> Entries:
    task = task_for(data, metric)
    run: Keys = {
        "model": "transformer",
        "encoder": _minilm(data),
        "learning_rate": 1e-4,
        "epochs": 2 if rows > 1000 else 3,
        "batch_size": 32 if rows > 5000 else 8,
        "max_length": 128 if rows > 5000 else 256,
        "train_embeddings": False,  # over half of MiniLM's weights, and a seventh of a CPU's step
    }
    frozen = {"frozen_layers": 2}  # of six, for three quarters of the time
    if task.is_pair:
        run |= {"max_length": 96, "long_text": "best-sentences"}
        run |= {"epochs": 1, "batch_size": 16} if rows > 20_000 else {}
    else:
        run |= frozen
    run = task.encoder_keys("small", run, rows)
    if task.can_split_sentences:
        return {"minilm": run} | _by_sentence("minilm", run | frozen)
    if task.is_pair and (label := gate_label(data, metric)):
        return _stronger_trees(data) | {"minilm": run | behind("gbm", label)}
    return {"minilm": run}


def best(data: Data, metric: str, rows: int) -> Entries:
    """Pairs have one seed, which leaves time for their longer texts and extra runs."""
    task = task_for(data, metric)
    one_seed = rows >= 200_000 or task.is_pair
    run: Keys = {
        "seeds": [0] if one_seed else [0, 1],
        "learning_rate": 3e-5,
        "layer_decay": 0.95,
        "epochs": 2 if rows > 5000 else 3,
        "batch_size": 32 if rows > 5000 else 16,
        "max_length": 256,
    }
    if task.is_pair:
        run["long_text"] = "best-sentences"
    run = task.encoder_keys("best", run, rows)
    encoders = BASE_ENCODERS if data.english else MULTILINGUAL_BASE_ENCODERS
    runs = {name: {"model": "transformer", "encoder": e, **run} for name, e in encoders.items()}
    first, *others = encoders
    if task.can_split_sentences:
        for name in encoders:
            runs |= _by_sentence(name, runs[name])
    elif label := gate_label(data, metric):
        # The first encoder learns all classes, and is the others' gate.
        runs[first]["undersample"] = 0.3
        for name in others:
            runs[name] |= {"epochs": 3, **behind(first, label)}
        runs |= _stronger_trees(data) if task.is_pair else {}
    return runs
