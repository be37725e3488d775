"""The `quick` preset: a linear n-gram model and LightGBM. It downloads nothing."""

from typing import Any

from pipeline.settings.competition import Data


def gate_label(data: Data, metric: str) -> str | None:
    """The class that hand-crafted features decide, leaving the others to runs behind a gate."""
    return "unrelated" if metric == "fnc" and "unrelated" in data.labels else None


def runs(data: Data, metric: str) -> dict[str, dict[str, Any]]:
    if label := gate_label(data, metric):
        gate = {"gate": ["gbm"], "gate_label": label}
        return {
            "gbm": {"model": "gbm", "trees": 60, "learning_rate": 0.15},
            "linear": {"model": "linear", "strength": 0.05, "steps": 25, **gate},
        }
    linear = {"strength": 0.1, "steps": 25} if data.task in ("spans", "substring") else {}
    return {"linear": {"model": "linear", **linear}, "gbm": {"model": "gbm", "inputs": ["linear"]}}
