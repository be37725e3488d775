"""The `quick` preset: n-gram models and LightGBM. It downloads nothing."""

from typing import Any

from foldwise.config.competition import Data
from foldwise.tasks import task_for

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
    task = task_for(data, metric)
    # For pairs, the trees have the similarities to learn, and not just corrections.
    trees = {"trees": 150, "learning_rate": 0.1} if task.is_pair else {"trees": 100}
    found: dict[str, dict[str, Any]] = {
        "linear": {"model": "linear"},
        "gbm": {"model": "gbm", "inputs": ["linear"], **trees, "random_splits": True},
    }
    # Naive Bayes added nothing to binary and multilabel blends under F1 and AUC.
    if not task.is_pair and metric == "log-loss":
        found["bayes"] = {"model": "bayes"}
    found = task.quick_runs(found)
    if "bayes" in found:  # the one cleaning step that helped in CV, and hurt on no competition
        found["bayes"] = found["bayes"] | {"clean": ["special"]}
    features = data.side or task.is_pair
    if len(data.labels) > (STACKED_CLASSES_WITH_FEATURES if features else STACKED_CLASSES):
        found.pop("gbm", None)
    return found


def _gated(label: str) -> dict[str, dict[str, Any]]:
    gate = behind("gbm", label)
    trees = {"model": "gbm", "random_splits": True}
    return {
        "gbm": {**trees, "trees": 50, "learning_rate": 0.2},
        "stance": {**trees, "trees": 100, **gate},
        "linear": {"model": "linear", "strength": 0.1, "bayes": 0.0, "characters": 0, **gate},
    }
