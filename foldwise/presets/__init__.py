"""Presets only write params: a competition's `validation`, and its entries under `runs:`."""

from typing import Any

from foldwise.config.competition import Data

PRESETS = ("quick", "small", "best", "paper")
LINKS = ("inputs", "gate", "teachers")  # keys that name other runs

Entries = dict[str, dict[str, Any]]  # by short name, without `competition`


def entries(
    name: str, preset: str, data: Data, metric: str, rows: int
) -> tuple[dict[str, Any], Entries]:
    """The validation keys and the complete runs, for a competition with `rows` training rows."""
    from foldwise.presets import neural, paper, quick

    if preset == "paper":
        return paper.validation(data), complete(name, paper.runs(data, metric))
    runs = quick.runs(data, metric)
    if preset != "quick":
        more = (neural.small if preset == "small" else neural.best)(data, metric, rows)
        runs |= {run: runs.get(run, {}) | keys for run, keys in more.items()}
    return {"folds": 3 if preset == "small" else 5}, complete(name, runs)


def complete(competition: str, runs: Entries) -> Entries:
    """Entries under their full names."""
    return {
        f"{competition}-{run}": {
            "competition": competition,
            "model": entry["model"],
            **entry,
            **{k: [f"{competition}-{p}" for p in entry[k]] for k in LINKS if k in entry},
        }
        for run, entry in runs.items()
    }
