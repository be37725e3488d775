"""One kernel that trains and predicts, for competitions that allow nothing to be attached."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from pprint import pformat

from foldwise.config.run import Run
from foldwise.config.runners import Dask, Kaggle
from foldwise.core.errors import FoldwiseError
from foldwise.core.progress import duration
from foldwise.core.workspace import located
from foldwise.jobs.results import RunResult
from foldwise.kaggle.infer import output_name
from foldwise.kaggle.kernel import Kernel, machine_check, machine_for, unpack_embedded_code
from foldwise.kaggle.source_files import kernel_code, source_in_kernel
from foldwise.params import Params
from foldwise.runners.code import refuse_credentials
from foldwise.runners.shipping import with_files
from foldwise.text.vectors import MEMBER

MAX_EMBEDDED = 500_000  # bytes; a larger file in the source folder must be one of Kaggle's
CLOSING = """
from foldwise.stages import retrain

retrain.main(KAGGLE, workspace, SETUP)
"""


class Standalone:
    """It needs no local training: all that it holds is code and params."""

    def __init__(self, params: Params, name: str) -> None:
        self.name, self.competition = name, params.competition(name)
        self.runs = self._needed(params.runs_of(name))

    def _needed(self, runs: dict[str, Run]) -> dict[str, Run]:
        """The runs that the blend may choose from, and all that they feed on or learn from."""
        blend = self.competition.blend
        needed = {name for name in blend.chosen or runs if name not in blend.exclude}
        for name, run in reversed(runs.items()):
            if name in needed:
                needed.update(run.parents)
        if not needed & runs.keys():
            raise FoldwiseError(f"{self.name} has no run left to blend: correct its `blend`")
        return {name: run for name, run in runs.items() if name in needed}

    def kernel(self, slug: str, machine: str | None) -> Kernel:
        machine = machine or machine_for(self.runs.values())
        source = source_in_kernel(self.name, self.competition)
        code, source_files = kernel_code(self.runs.values(), self.competition, source, MAX_EMBEDDED)
        setup = pformat(self._setup(source, source_files), width=100, sort_dicts=False)
        refuse_credentials("params.yaml", setup)
        files = {
            name: file.read_bytes() if isinstance(file, Path) else file
            for name, file in code.files.items()
        }
        check = machine_check(self.runs.values(), machine, also=["numba", "pydantic"])
        return Kernel(
            name=f"train-{self.name}",
            file_name="kernel.py",
            source=f"SETUP = {setup}\n\n{unpack_embedded_code(files)}{check}{CLOSING}",
            bundles=[],
            machine=machine,
            competitions=(slug,),
        )

    def _setup(self, source: str, source_files: list[str]) -> dict[str, object]:
        blend = self.competition.blend
        weights = blend.weights and {run: w for run, w in blend.weights.items() if run in self.runs}
        exclude = tuple(run for run in blend.exclude if run in self.runs)
        competition = replace(
            self.competition,
            source=source,
            submission=output_name(self.competition),
            blend=replace(blend, exclude=exclude, weights=weights),
        )
        runs = {name: asdict(self._run_there(name, run)) for name, run in self.runs.items()}
        return {
            "name": self.name,
            "competition": asdict(competition),
            "runs": runs,
            "source_files": source_files,
        }

    def _run_there(self, name: str, run: Run) -> Run:
        if run.model == "imported":
            raise self._refusal(name, "has predictions but no model for hidden rows")
        run = replace(run, runner="local", kaggle=Kaggle(), dask=Dask())
        return with_files(run, partial(self._within_source, name))

    def _within_source(self, run: str, value: str, is_encoder: bool) -> str:
        """A file that a run names, relative to the competition's source folder."""
        file, separator, member = value.partition(MEMBER)
        path, source = located(file), located(self.competition.source)
        for one, other in [
            (path.absolute(), source.absolute()),
            (path.resolve(), source.resolve()),
        ]:
            if path.exists() and one.is_relative_to(other) and ".." not in one.parts:
                return f"{one.relative_to(other).as_posix()}{separator}{member}"
        what = "the encoder" if is_encoder else "the word vectors"
        raise self._refusal(run, f"needs {what} '{value}' from outside {self.competition.source}")

    def _refusal(self, run: str, cause: str) -> FoldwiseError:
        return FoldwiseError(
            f"{run} {cause}, and a --train kernel has only the competition's own files. Delete the "
            f"run, or list it and the runs that feed on it under `blend.exclude`"
        )

    def estimate(self) -> str:
        """From the time that the runs' jobs took, where they have all been trained."""
        manifests = [RunResult.of(name, run).manifest for name, run in self.runs.items()]
        if not all(manifest.exists() for manifest in manifests):
            return "Run `dvc repro` and export again to see how long its jobs take"
        jobs = [job for manifest in manifests for job in json.loads(manifest.read_bytes())["jobs"]]
        total = duration(sum(job["seconds"] for job in jobs))
        return (
            f"Its {len(jobs)} jobs last took {total} in all; "
            "the competition's time limit must also cover the features and the hidden test rows"
        )
