"""What a `--train` kernel does on Kaggle: the competition's files in, a submission out."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from foldwise.config.competition import Competition, Data
from foldwise.core.files import replacing, write_json
from foldwise.core.paths import Paths
from foldwise.core.workspace import located, opened
from foldwise.ensemble.blend import saved_summary
from foldwise.kaggle import source_files
from foldwise.kaggle.infer import CV, output_name
from foldwise.kaggle.mounted import Mounted
from foldwise.models.stored import rebuild, run_from_json
from foldwise.params import Params
from foldwise.runners.shipping import with_files
from foldwise.stages import everything


def main(kaggle: Path, workspace: Path, setup: dict[str, Any]) -> None:
    with opened(workspace):
        _run_stages(kaggle, setup)


def _run_stages(kaggle: Path, setup: dict[str, Any]) -> None:
    """The files that the runs in `setup` name are relative to the competition's source."""
    competition: Competition = rebuild(Competition, setup["competition"])
    name, source = setup["name"], competition.source
    mounted = Mounted(kaggle, located(source))
    competition = replace(competition, data=_found(competition.data, mounted))
    source_files.restore(mounted, setup["source_files"])
    runs = {
        run: with_files(run_from_json(keys), lambda file, _: f"{source}/{mounted.require(file)}")
        for run, keys in setup["runs"].items()
    }
    everything.run(Params({name: competition}, runs), name, with_report=False)
    with replacing(kaggle / "working" / output_name(competition)) as draft:
        shutil.copyfile(located(competition.submission), draft)
    summary = saved_summary(Paths(name).blend)
    write_json(kaggle / "working" / CV, {"metric": summary["metric"], "cv": summary["cv"]})


def _found(data: Data, mounted: Mounted) -> Data:
    """Dev rows feed nothing and the sample only orders the rows, so these two may be missing."""
    return replace(
        data,
        train=mounted.require(data.train),
        train_labels=data.train_labels and mounted.require(data.train_labels),
        test=data.test and mounted.require(data.test),
        extra=tuple(map(mounted.require, data.extra)),
        sample=data.sample and mounted.find(data.sample),
        dev=data.dev and mounted.find(data.dev),
    )
