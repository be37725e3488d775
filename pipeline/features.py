"""`features@N`: hand-crafted features for LightGBM, with yours from `features/custom.py`."""

from foldwise.features.featurizer import Featurizer
from foldwise.params import Params
from foldwise.stages import features


def run(params: Params, name: str) -> None:
    train = features.training_rows(name)
    # The featurizer learns how rare each word is. Each fold's features use the other folds' counts,
    # so training rows hold unseen words just as test rows do.
    featurizer = Featurizer.fit(train)
    features.compute_and_save(name, featurizer, train)
