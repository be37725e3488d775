"""The keys that every entry under `runs:` has. The rest of an entry belongs to its model."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field
from graphlib import TopologicalSorter
from typing import Any, Literal

from foldwise.config.runners import Dask, Kaggle
from foldwise.core.keys import key

CleaningStep = Literal["lower", "contractions", "special", "misspellings", "digits"]


@dataclass(frozen=True, kw_only=True)
class Run:
    # A key with `hashed=False` cannot change what a model learns, or else `jobs/plan.py` hashes
    # what it stands for, such as another run's predictions in place of that run's name.
    competition: str = key(MISSING, "The competition that the run belongs to.", hashed=False)
    model: str = key(MISSING, "The model's name. A run that is `like` another can leave it out.")
    like: str | None = key(
        None,
        "A run whose keys this one takes, where it gives none itself. With another `model`, it "
        "takes only the keys in this table.",
        hashed=False,
    )
    seeds: tuple[int, ...] = key(
        (0,), "One job per fold and seed; predictions are averaged.", min_length=1, hashed=False
    )
    clean: tuple[CleaningStep, ...] = key((), "Cleaning steps for the run's text.", hashed=False)
    inputs: tuple[str, ...] = key(
        (), "Runs whose predictions the model takes as features.", hashed=False
    )
    gate: tuple[str, ...] = key(
        (), "Runs that decide which rows or sentences the model sees.", hashed=False
    )
    gate_label: str | None = key(None, "Multiclass: the class that is left to the gate.")
    gate_rule: Literal["mean", "or", "and", "majority", "product"] = key(
        "mean",
        "How gates vote. `product` is `mean`, and scales a tagger's probabilities by that mean.",
    )
    gate_threshold: float = key(0.5, "The probability at which a gate opens.", ge=0, le=1)
    teachers: tuple[str, ...] = key(
        (), "Runs whose mean predictions are pseudo-labels for the test rows.", hashed=False
    )
    distil: float = key(0.0, "The teachers' weight in a training row's target.", ge=0, le=1)
    teaches: bool = key(False, "Also predict the run's own training rows, as `distil` needs.")
    view: Literal["whole", "sentences", "sentence-labels"] = key(
        "whole", "Spans: tag whole texts, tag each sentence, or classify each sentence."
    )
    oversample: bool = key(False, "Repeat training rows of rarer classes until classes balance.")
    augment: int = key(0, "EDA copies made of each training row of a rarer class.", ge=0)
    synonyms: str | None = key(None, "Word vectors whose neighbours are EDA's synonyms.", file=True)
    keep_models: bool = key(
        True, "False keeps predictions only, so `predict` cannot use the run.", hashed=False
    )
    runner: Literal["local", "kaggle", "dask"] = key("local", "Where the jobs run.", hashed=False)
    kaggle: Kaggle = key(Kaggle(), "For `runner: kaggle`.", hashed=False)
    dask: Dask = key(Dask(), "For `runner: dask`.", hashed=False)
    # The entry's other keys, as an instance of the model's config.
    settings: Any = field(default=None, metadata={"hashed": False})

    @property
    def feeds(self) -> tuple[str, ...]:
        """The runs that it needs in order to predict a row."""
        return self.inputs + self.gate

    @property
    def parents(self) -> tuple[str, ...]:
        return self.feeds + self.teachers

    @property
    def uses_features(self) -> bool:
        return bool(getattr(self.settings, "features", False))

    @property
    def chooses_epoch(self) -> bool:
        """Whether the competition's metric takes part in training."""
        return bool(getattr(self.settings, "choose_epoch", 0))


def parents_first(runs: Mapping[str, Run]) -> dict[str, Run]:
    """The runs by their depth in the stack, then by name. The blend's weights depend on this order.

    Raises `graphlib.CycleError` if runs feed on each other.
    """
    parents = {name: [p for p in run.parents if p in runs] for name, run in runs.items()}
    depth: dict[str, int] = {}
    for name in TopologicalSorter(parents).static_order():
        depth[name] = 1 + max((depth[parent] for parent in parents[name]), default=0)
    return {name: runs[name] for name in sorted(runs, key=lambda name: (depth[name], name))}
