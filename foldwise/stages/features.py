"""The steps of `features@N`: hand-crafted features for every part of a competition."""

from foldwise.core import threads
from foldwise.core.dataset import Dataset
from foldwise.core.files import replacing_folder
from foldwise.core.paths import Paths
from foldwise.data.prepared import Prepared
from foldwise.features.featurizer import Featurizer
from foldwise.jobs import provenance


def training_rows(name: str) -> Dataset:
    """Without their labels, so that no feature can leak them."""
    return Prepared(Paths(name).prepared).rows("train").unlabelled()


def compute_and_save(name: str, featurizer: Featurizer, train: Dataset) -> None:
    """Write `work/N/features`: the featurizer, and its features for every part."""
    paths = Paths(name)
    prepared = Prepared(paths.prepared)
    with replacing_folder(paths.features) as folder:
        featurizer.save(folder / paths.featurizer.name)
        features = featurizer.held_out(train, threads.count_for(paths.prepared, train.task.width))
        features.save(folder, "train")
        digests = provenance.feature_digests(features)
        provenance.record(folder, [], features=digests, code=provenance.feature_code())
        del features  # the largest thing in memory
        for part in prepared.parts:
            if part != "train":
                featurizer.transform(prepared.rows(part).unlabelled()).save(folder, part)
