"""The `paper` preset: every system of the paper on that kind of task, at the paper's settings.

docs/papers.md says how unclear passages were read.
"""

from typing import Any, get_args

from foldwise.config.competition import Data
from foldwise.config.run import CleaningStep
from foldwise.core.task import Unit
from foldwise.nn.config import Matching
from foldwise.presets import Entries
from foldwise.presets.quick import gate_label
from foldwise.tasks import task_named

ENCODERS = {
    "bert": "google-bert/bert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "xlnet": "xlnet/xlnet-base-cased",
    "albert": "albert/albert-base-v2",
}
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"
GLOVE = "glove.6B.50d"
# Paragram's publisher has no lasting address. Add `embeddings.zip::paragram_300_sl999` from Kaggle.
QUORA_VECTORS = "glove.840B.300d"


def _tags_characters(data: Data) -> bool:
    return task_named(data.task).unit is Unit.CHARACTER


def validation(data: Data) -> dict[str, Any]:
    if data.layout == "fnc-1":
        return {"group": "Body ID", "holdout": 0.1}  # 169 of the 1,683 bodies
    return {"holdout": 0.1 if len(data.text) == 2 or _tags_characters(data) else 0.2}


def runs(data: Data, metric: str) -> Entries:
    if _tags_characters(data):
        return _propaganda(data)
    return _stance(data, metric) if len(data.text) == 2 else _quora(data)


def _encoder(data: Data, name: str) -> dict[str, Any]:
    encoder = ENCODERS[name] if data.english else MULTILINGUAL_BERT
    return {"model": "transformer", "encoder": encoder, "pooling": "cls", "long_text": "head"}


def _vectors(data: Data, source: str) -> dict[str, Any]:
    return {"vectors": [source] if data.english else []}


def _stance(data: Data, metric: str) -> Entries:
    def neural(model: str, **keys: Any) -> dict[str, Any]:
        # The bodies left by the hold-out are split 8:1 to choose the epoch.
        entry = {"model": model, **keys, **_vectors(data, GLOVE), "choose_epoch": 0.111}
        label = gate_label(data, metric)
        return entry | ({"conditional_label": label, "conditional_weight": 1.0} if label else {})

    trees = {"trees": 200, "learning_rate": 0.1, "leaves": 8, "row_share": 1, "feature_share": 1}
    return {
        "baseline": {"model": "gbm", "families": ["baseline"], **trees},
        **{
            encoding: neural("birnn", encoding=encoding)
            for encoding in ("unconditional", "conditional", "concatenated")
        },
        "reader-simple": neural("reader", attention="simple"),
        "reader-full": neural("reader", attention="full"),
        "bimpm": neural("bimpm", matchings=["max-pooling"]),
        "bimpm-all": neural("bimpm", matchings=list(get_args(Matching))),
        "reader-features": neural("reader", attention="full", features=True),
    }


def _quora(data: Data) -> Entries:
    def bert(head: str) -> dict[str, Any]:
        keys = {"head": head, "epochs": 5, "batch_size": 16, "learning_rate": 1e-4}
        return _encoder(data, "bert") | keys

    systems = {
        "lstm-gru": {"model": "lstm-gru", **_vectors(data, QUORA_VECTORS)},
        "bert": bert("linear"),
        "bert-cnn": bert("cnn"),
        "bert-linear": bert("hidden"),
    }
    # "Five epochs or until convergence": the best of five.
    return {
        name: entry | {"clean": list(get_args(CleaningStep)), "choose_epoch": 0.1}
        for name, entry in systems.items()
    }


def _propaganda(data: Data) -> Entries:
    tagger = _encoder(data, "bert") | {
        "crf": True,
        "epochs": 10,
        "batch_size": 64,
        "learning_rate": 1e-5,
        "dropout": 0.5,
    }
    if not task_named(data.task).can_gate:  # every row has an answer, which leaves nothing to gate
        return {"bert-crf": tagger}
    classifier = {"view": "sentence-labels", "oversample": True}
    classifier |= {"epochs": 2, "batch_size": 8, "learning_rate": 4e-5}
    names = list(ENCODERS) if data.english else ["bert"]
    gates = {f"gate-{name}": _encoder(data, name) | classifier for name in names}
    tagger["view"] = "sentences"
    if not data.english:
        return gates | {"bert-crf": tagger | {"gate": list(gates)}}
    # A gate acts only at prediction, so these four share one trained tagger.
    pair = ["gate-xlnet", "gate-roberta"]
    ensembles = {"or": pair, "and": pair, "majority": list(gates), "mean": list(gates)}
    return gates | {
        "bert-crf-ungated": tagger | {"oversample": True},
        **{
            f"bert-crf-{rule}": tagger | {"gate": members, "gate_rule": rule}
            for rule, members in ensembles.items()
        },
    }
