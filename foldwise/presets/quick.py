"""The `quick` preset: n-gram models and LightGBM. It downloads nothing."""

from typing import Any

from foldwise.config.competition import Data

# LightGBM grows a tree per class in each round, and each tree looks at every class's input.
# Where only the trees can read similarities or numbers, they are worth more of that time.
STACKED_CLASSES, STACKED_CLASSES_WITH_FEATURES = 32, 100


def gate_label(data: Data, metric: str) -> str | None:
    """The class that hand-crafted features decide, leaving the others to runs behind a gate."""
    return "unrelated" if metric == "fnc" and "unrelated" in data.labels else None


def behind(gate: str, label: str) -> dict[str, Any]:
    """The gate opens early, since a right answer behind it earns four times as much."""
    return {"gate": [gate], "gate_label": label, "gate_threshold": 0.1}


def runs(data: Data, metric: str) -> dict[str, dict[str, Any]]:
    if label := gate_label(data, metric):
        return _gated(label)
    linear: dict[str, Any] = {}
    gbm: dict[str, Any] = {"trees": 100, "random_splits": True}
    if data.task in ("spans", "substring"):
        # Tokens are many, and neighbours say much the same, so each one may count for little.
        linear = {"strength": 0.05, "steps": 20}
        gbm = {"trees": 40, "learning_rate": 0.1, "min_leaf": 300}
        if data.task == "substring":  # a single answer's place has more pattern to learn
            gbm = {"trees": 60, "learning_rate": 0.2, "leaves": 31, "min_leaf": 100}
    elif len(data.text) == 2:  # the trees have the similarities to learn, not just corrections
        gbm = {"trees": 150, "learning_rate": 0.1, "random_splits": True}
    elif data.task == "multiclass":  # the evidence is shared out among more weights
        linear = {"strength": 4.0}
    found = {
        "linear": {"model": "linear", **linear},
        "gbm": {"model": "gbm", "inputs": ["linear"], **gbm},
    }
    features = data.side or len(data.text) == 2
    if len(data.labels) > (STACKED_CLASSES_WITH_FEATURES if features else STACKED_CLASSES):
        del found["gbm"]
    # It added nothing to binary and multilabel blends under F1 and AUC.
    if len(data.text) == 1 and (data.task == "multiclass" or metric == "log-loss"):
        found["bayes"] = {"model": "bayes"}
    return found


def _gated(label: str) -> dict[str, dict[str, Any]]:
    gate = behind("gbm", label)
    trees = {"model": "gbm", "random_splits": True}
    return {
        "gbm": {**trees, "trees": 50, "learning_rate": 0.2},
        "stance": {**trees, "trees": 100, **gate},
        "linear": {"model": "linear", "strength": 0.1, "bayes": 0.0, "characters": 0, **gate},
    }
