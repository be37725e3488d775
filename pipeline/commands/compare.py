"""`foldwise compare`: whether one run, or blend of runs, really beats another."""

from argparse import Namespace
from functools import cache

from pipeline import params
from pipeline.competitions import layout_of
from pipeline.errors import UserError, nearest
from pipeline.jobs.plan import plan
from pipeline.paths import Paths
from pipeline.results import RunResult
from pipeline.rows import Prepared
from pipeline.scoring.interval import bounds, draws
from pipeline.scoring.metrics import metric_named
from pipeline.scoring.nested import Nested, parts_of, validated
from pipeline.scoring.sample import Sample
from pipeline.scoring.submitted import after_submission
from pipeline.settings.blend import Blending


def run(args: Namespace) -> None:
    settings = params.load()
    space, runs = settings.competition(args.name).blend.space, settings.runs_of(args.name)

    @cache  # a run may be in several blends, and planning it hashes all its rows and code
    def named(typed: str) -> str:
        name = typed if typed in runs else f"{args.name}-{typed}"
        if name not in runs:
            raise UserError(f"{args.name} has no run '{typed}'; {nearest(name, runs)}")
        result = RunResult.of(name, runs[name])
        if not result.manifest.exists():
            raise UserError(f"{name} is not trained yet: run `dvc repro train@{name}`")
        stored = {(job["hash"], job["scoring"]) for job in result.jobs}
        if not stored.issuperset((job.hash, job.scoring) for job in plan(settings, name)):
            raise UserError(f"{name}'s params, data or code changed: run `dvc repro train@{name}`")
        return name

    typed = [args.first, *args.others]
    blends = [sorted(set(map(named, blend.split("+")))) for blend in typed]
    prepared = Prepared(Paths(args.name).prepared)
    train, metric = prepared.rows("train"), metric_named(prepared.task.metric)
    metric = after_submission(metric, layout_of(settings.competition(args.name)).as_submitted)
    index = validated(train, prepared.scored)
    scores = {
        name: RunResult.of(name, runs[name]).scores["train"][train.units(index)]
        for name in sorted(set().union(*blends))
    }
    rows = train.take(index)
    sample, groups = Sample.of(rows, scores), rows.frame["group"].to_numpy()
    nested = Nested(sample, parts_of(rows), metric, Blending(space=space))
    estimates = [
        nested.estimate(blend) if "+" in label else nested.alone(blend[0])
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
