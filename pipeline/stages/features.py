"""`features@N`: hand-crafted features for every part of a competition."""

from pipeline import threads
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
        featurizer.held_out(train, threads.count_for(paths.prepared)).save(folder, "train")
        for part in prepared.parts:
            if part != "train":
                featurizer.transform(prepared.rows(part).unlabelled()).save(folder, part)
