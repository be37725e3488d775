"""An inference kernel for code competitions: the saved models and blend, with no network or pip."""

import json
from dataclasses import asdict, replace

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import FORMAT, read_arrays
from foldwise.core.paths import Paths
from foldwise.core.progress import duration
from foldwise.core.workspace import relative
from foldwise.data.prepared import Prepared
from foldwise.ensemble import freshness
from foldwise.jobs import parts
from foldwise.jobs.results import RunResult
from foldwise.kaggle.infer import SETUP
from foldwise.kaggle.kernel import Kernel, machine_check, machine_for, unpack_attached_code
from foldwise.kaggle.source_files import kernel_code, source_in_kernel
from foldwise.params import Params
from foldwise.runners.bundle import Bundle, files_in
from foldwise.runners.shipping import bundle_named_file, renaming_files

CLOSING = """
from foldwise.kaggle import infer

infer.main(KAGGLE, workspace)
"""


class Export:
    def __init__(self, params: Params, name: str) -> None:
        self.name, self.competition, self.paths = name, params.competition(name), Paths(name)
        predictor = freshness.require_models(params, name)
        self.runs, self.folds = predictor.runs, predictor.blend.folds
        if imported := [run for run, settings in self.runs.items() if settings.model == "imported"]:
            raise FoldwiseError(
                f"the blend uses {imported[0]}, which has predictions but no model for hidden "
                "rows: delete the run, and run `dvc repro`"
            )
        self.results = {run: RunResult.of(run, settings) for run, settings in self.runs.items()}

    def kernel(self, slug: str, machine: str | None) -> Kernel:
        """Each run has its own bundle, so that a new blend uploads only its new members."""
        source = source_in_kernel(self.name, self.competition)
        code, source_files = kernel_code(self.runs.values(), self.competition, source)
        setup = {
            "format": FORMAT,
            "name": self.name,
            "competition": asdict(replace(self.competition, source=source)),
            "source_files": source_files,
            "runs": {name: asdict(run) for name, run in self.runs.items()},
        }
        featurized = any(run.uses_features for run in self.runs.values())
        saved = [self.paths.blend / "blend.json"] + [self.paths.featurizer] * featurized
        bundles = [
            code,
            Bundle(f"{self.name}-blend", files_in(saved) | {SETUP: json.dumps(setup).encode()}),
        ]
        each = (one for name in self.runs for one in self._bundles_of(name))
        bundles += {one.hash: one for one in each}.values()  # runs may share word vectors
        machine = machine or machine_for(self.runs.values())
        return Kernel(
            name=f"infer-{self.name}",
            file_name="kernel.py",
            source=unpack_attached_code(bundles)
            + machine_check(self.runs.values(), machine)
            + CLOSING,
            bundles=bundles,
            machine=machine,
            competitions=(slug,),
        )

    def _bundles_of(self, name: str) -> list[Bundle]:
        """A run's fold models, and the files that its model's keys name, such as word vectors."""
        result, named = self.results[name], []
        models = [result.job_model(job) for job in result.answering_jobs(self.folds)]

        def move(source: str, is_encoder: bool) -> str:
            if is_encoder:  # each fold model holds its own copy
                return source
            there, bundle = bundle_named_file(source)
            named.append(bundle)
            return there

        manifest = json.loads(result.manifest.read_bytes())
        manifest["run"]["settings"] = asdict(renaming_files(result.run.settings, move))
        files = files_in(models) | {relative(result.manifest): json.dumps(manifest).encode()}
        return [Bundle(name, files), *named]

    def estimate(self) -> str:
        """From the time that each job took to predict its own rows."""
        rows = dict(prepared := Prepared(self.paths.prepared))
        per_row = 0.0
        for result in self.results.values():
            for job in result.answering_jobs(self.folds):
                stored = read_arrays(result.job_predictions(job))
                predicted = sum(
                    len(
                        parts.index_of(part, rows[parts.source(part)], job["fold"], prepared.scored)
                    )
                    for part in stored
                    if parts.source(part) in rows
                )
                per_row += float(stored["seconds"][0]) / predicted
        count = len(rows["test"])
        return (
            f"Its models take about {duration(per_row * count)} for your {count:,} test rows, and "
            f"{duration(per_row * 100_000)} for 100,000, on machines like those that trained them"
        )
