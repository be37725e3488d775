"""`foldwise compare`: whether one run, or blend of runs, really beats another."""

from argparse import Namespace
from functools import cache

from foldwise import params
from foldwise.config.blend import Blending
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.paths import Paths
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.ensemble.nested import Nested, parts_of, validated
from foldwise.ensemble.submitted import after_submission
from foldwise.jobs.plan import plan
from foldwise.jobs.results import RunResult
from foldwise.metrics.builtin import metric_named
from foldwise.metrics.interval import bounds, draws
from foldwise.tasks.sample import Sample


def run(args: Namespace) -> None:
    settings = params.load()
    space, runs = settings.competition(args.name).blend.space, settings.runs_of(args.name)

    @cache  # a run may be in several blends, and planning it hashes all its rows and code
    def named(typed: str) -> str:
        name = typed if typed in runs else f"{args.name}-{typed}"
        if name not in runs:
            raise FoldwiseError(f"{args.name} has no run '{typed}'; {nearest(name, runs)}")
        result = RunResult.of(name, runs[name])
        if not result.manifest.exists():
            raise FoldwiseError(f"{name} is not trained yet: run `dvc repro train@{name}`")
        stored = {(job["hash"], job["scoring"]) for job in result.jobs}
        if not stored.issuperset((job.hash, job.scoring) for job in plan(settings, name)):
            raise FoldwiseError(
                f"{name}'s params, data or code changed: run `dvc repro train@{name}`"
            )
        return name

    typed = [args.first, *args.others]
    blends = [sorted(set(map(named, blend.split("+")))) for blend in typed]
    prepared = Prepared(Paths(args.name).prepared)
    train, metric = prepared.rows("train"), metric_named(prepared.task.metric)
    metric = after_submission(metric, layout_of(settings.competition(args.name)).as_submitted)
    index = validated(train, prepared.scored)
    scores = {
        name: RunResult.of(name, runs[name]).predictions["train"][train.units(index)]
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
