"""`features@N`: hand-crafted features for every part of a competition."""

from pipeline import provenance, threads
from pipeline.featurizer import Featurizer
from pipeline.files import replacing_folder
from pipeline.params import Params
from pipeline.paths import Paths
from pipeline.rows import Prepared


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
