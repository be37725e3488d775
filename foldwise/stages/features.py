"""`features@N`: hand-crafted features for every part of a competition."""

from foldwise.core import threads
from foldwise.core.files import replacing_folder
from foldwise.core.paths import Paths
from foldwise.data.prepared import Prepared
from foldwise.features.featurizer import Featurizer
from foldwise.jobs import provenance
from foldwise.params import Params


def run(params: Params, name: str) -> None:
    params.competition(name)
    paths = Paths(name)
    prepared = Prepared(paths.prepared)
    train = prepared.rows("train").unlabelled()
    featurizer = Featurizer.fit(train)
    with replacing_folder(paths.features) as folder:
        featurizer.save(folder / paths.featurizer.name)
        features = featurizer.held_out(train, threads.count_for(paths.prepared))
        features.save(folder, "train")
        digests = provenance.feature_digests(features)
        provenance.record(folder, [], features=digests, code=provenance.feature_code())
        del features  # the largest thing in memory
        for part in prepared.parts:
            if part != "train":
                featurizer.transform(prepared.rows(part).unlabelled()).save(folder, part)
