"""`foldwise compare`: whether one run, or blend of runs, really beats another."""

from argparse import Namespace
from collections.abc import Collection

import numpy as np

from foldwise import params
from foldwise.cli.revisions import Revision, commit_of
from foldwise.config.blend import Blending
from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.paths import Paths
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.ensemble.nested import Nested, parts_of, validated
from foldwise.ensemble.submitted import after_submission
from foldwise.jobs import provenance
from foldwise.jobs.plan import plan
from foldwise.jobs.results import RunResult
from foldwise.metrics.builtin import metric_named
from foldwise.metrics.interval import bounds, draws
from foldwise.tasks.sample import Sample

Member = tuple[str, str]  # a run, and its git revision or "" for the workspace as it is now


def run(args: Namespace) -> None:
    settings, typed = params.load(), [args.first, *args.others]
    competition, results = settings.competition(args.name), _Results(settings, args.name)
    blends = [sorted({results.member(*each) for each in members(blend)}) for blend in typed]
    prepared = Prepared(Paths(args.name).prepared)
    if not prepared.folder.is_dir():
        raise FoldwiseError(f"{args.name} is not prepared yet: run `dvc repro prepare@{args.name}`")
    train, metric = prepared.rows("train"), metric_named(prepared.task.metric)
    metric = after_submission(metric, layout_of(competition).as_submitted)
    index = validated(train, prepared.scored)
    predictions: dict[str, Predictions] = {}
    for member in sorted(set().union(*blends)):
        values = results.predictions(member, train)[train.units(index)]
        if np.isnan(values).any():
            raise FoldwiseError(f"{_label(member)} did not predict every fold that is scored now")
        predictions[_label(member)] = values
    rows = train.take(index)
    sample, groups = Sample.of(rows, predictions), rows.frame["group"].to_numpy()
    nested = Nested(sample, parts_of(rows), metric, Blending(space=competition.blend.space))
    estimates = [
        nested.estimate(list(map(_label, blend)))
        if len(members(label)) > 1
        else nested.alone(_label(blend[0]))
        for label, blend in zip(typed, blends, strict=True)
    ]
    drawn = [draws(metric, sample.truth, e.answers, rows.task, groups) for e in estimates]
    width = max(map(len, typed))
    print(f"{typed[0]:<{width}}  {metric.name} {estimates[0].score:.4f}")
    for label, estimate, own in zip(typed[1:], estimates[1:], drawn[1:], strict=True):
        change, (low, high) = estimate.score - estimates[0].score, bounds(own - drawn[0])
        verdict = "better" if change * metric.sign > 0 else "worse"
        print(
            f"{label:<{width}}  {metric.name} {estimate.score:.4f}  {change:+.4f} "
            f"({low:+.4f} to {high:+.4f})  {'within noise' if low <= 0 <= high else verdict}"
        )


def members(blend: str) -> list[Member]:
    """A revision holds for the runs after it: in `a+HEAD:b+c`, both b and c are HEAD's."""
    revision, _, rest = blend.rpartition(":")
    if "+" in revision and commit_of(revision):  # a tag such as v1.0+gpu
        return [(name, revision) for name in rest.split("+")]
    found, revision = [], ""
    for piece in blend.split("+"):
        prefix, colon, name = piece.rpartition(":")
        revision = prefix if colon else revision
        found.append((name, revision))
    return found


def _label(member: Member) -> str:
    name, revision = member
    return f"{revision}:{name}" if revision else name


class _Results:
    """A competition's runs, now and at git revisions."""

    def __init__(self, settings: params.Params, competition: str) -> None:
        self.settings, self.competition = settings, competition
        self.revisions: dict[str, Revision] = {}
        self.current: set[str] = set()

    def member(self, typed: str, revision: str) -> Member:
        """With the run's full name. What is typed may lack the competition's."""
        runs: Collection[str] = self.settings.runs_of(self.competition)
        if revision:
            if revision not in self.revisions:
                self.revisions[revision] = Revision(revision, self.competition)
            runs = self.revisions[revision].runs
        name = typed if typed in runs else f"{self.competition}-{typed}"
        if name not in runs:
            when = f" at {revision}" if revision else ""
            raise FoldwiseError(
                f"{self.competition} has no run '{typed}'{when}; {nearest(name, runs)}"
            )
        if not revision:
            self._require_current_features(name)
            self._require_current(name)
        return name, revision

    def _require_current_features(self, name: str) -> None:
        """Jobs are hashed by the stored features, which an edit to their code has yet to reach."""
        runs = map(self.settings.run, [*self.settings.ancestors(name), name])
        code = provenance.recorded(Paths(self.competition).features).get("code")
        if any(run.uses_features for run in runs) and code not in (None, provenance.feature_code()):
            raise FoldwiseError(f"the features' code changed: run `dvc repro train@{name}`")

    def _require_current(self, name: str) -> None:
        if name in self.current:  # a run may be in several blends, and planning hashes its rows
            return
        for each in [*self.settings.ancestors(name), name]:
            result = RunResult.of(each, self.settings.run(each))
            if not result.manifest.exists():
                raise FoldwiseError(f"{each} is not trained yet: run `dvc repro train@{name}`")
            stored = {(job["hash"], job["scoring"]) for job in result.jobs}
            if not stored.issuperset((job.hash, job.scoring) for job in plan(self.settings, each)):
                raise FoldwiseError(
                    f"{each}'s params, data or code changed: run `dvc repro train@{name}`"
                )
            self.current.add(each)

    def predictions(self, member: Member, train: Dataset) -> Predictions:
        name, revision = member
        if revision:
            return self.revisions[revision].predictions(name, train)
        return RunResult.of(name, self.settings.run(name)).predictions["train"]
