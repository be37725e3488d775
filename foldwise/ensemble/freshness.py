"""Whether saved models, the saved blend, the submission and today's code belong together.

`dvc repro` may stop, or be run for one stage, after renewing only a part of them. And code, params
and files may be edited, checked out or damaged at any time.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from foldwise.config.competition import Competition
from foldwise.core import checksums
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, digest_file
from foldwise.core.paths import Paths
from foldwise.core.workspace import located
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.ensemble import replay
from foldwise.ensemble.blend import saved_answers, saved_summary
from foldwise.ensemble.predictor import Predictor
from foldwise.jobs.provenance import meaning, recorded
from foldwise.jobs.results import RunResult
from foldwise.metrics.builtin import metric_named
from foldwise.params import Params


def require_models(params: Params, name: str, keep_loaded: bool = False) -> Predictor:
    """The saved models, if they can be trusted with new rows.

    `keep_loaded` is for a caller that will predict more than once.
    """
    competition, paths = params.competition(name), Paths(name)
    predictor = Predictor(name, params.runs_of(name), memory=None if keep_loaded else 0)
    _require_same_task(competition, paths)
    features = recorded(paths.features).get("features", {})
    for run, settings in predictor.runs.items():
        result = RunResult.of(run, settings)
        _require_same_sources(result.folder)
        trained_on = recorded(result.folder).get("features", {})
        if changed := [n for n, known in trained_on.items() if features.get(n, known) != known]:
            raise replay.changed_features(changed)
        for job in result.answering_jobs(predictor.blend.folds):
            # Before any is opened: LightGBM aborts the whole process on a file that is cut off.
            if files := checksums.damaged(result.job_folder(job), [result.job_model(job)]):
                raise FoldwiseError(
                    f"cannot use {files[0]}, which is damaged: run `dvc repro`, and if that finds "
                    f"nothing to do, `dvc repro --force --downstream train@{run}`"
                )
    _require_same_sources(paths.blend)
    replay.check(predictor)
    return predictor


def require_submission(params: Params, name: str) -> None:
    """Refuse a submission file other than the one that the saved CV score belongs to."""
    competition, paths = params.competition(name), Paths(name)
    submission = located(competition.submission)
    if not competition.data.test:
        raise FoldwiseError(f"{name} has no test rows to submit: name their file under `data.test`")
    if not (submission.is_file() and paths.blend.is_dir()):
        raise FoldwiseError(f"{name} has no submission yet: run `dvc repro`")
    _require_same_task(competition, paths)
    _require_same_sources(paths.blend)
    rows, answers = Prepared(paths.prepared).rows("test"), saved_answers(paths.blend, "test")
    with TemporaryDirectory() as folder:
        expected = Path(folder, submission.name)
        if len(answers) == len(rows):
            layout_of(competition).write(expected, [(rows, answers)])
        if not expected.exists() or digest_file(expected) != digest_file(submission):
            raise FoldwiseError(
                f"{submission} does not hold the saved blend's answers, so the CV score is not "
                "its score: run `dvc repro`"
            )


def _require_same_task(competition: Competition, paths: Paths) -> None:
    data, name = competition.data, paths.competition
    # Release 0.1.0 hashed fewer keys. The order of its targets is in the prepared rows.
    known = (meaning(data), digest(data.task, data.text, data.side, data.labels))
    same_labels = Prepared(paths.prepared).task.labels == layout_of(competition).task.labels
    if recorded(paths.blend).get("meaning") not in known or not same_labels:
        raise FoldwiseError(
            f"{name}'s task, columns, targets, format or labels changed since training: "
            "run `dvc repro`"
        )
    tuned_for = saved_summary(paths.blend)["metric"]
    if tuned_for != metric_named(competition.metric).name:
        raise FoldwiseError(
            f"{name}'s blend is tuned for {tuned_for}, and the metric is {competition.metric} now: "
            "run `dvc repro`"
        )


def _require_same_sources(folder: Path) -> None:
    for source, known in recorded(folder).get("sources", {}).items():
        if not located(source).exists() or digest_file(located(source)) != known:
            raise FoldwiseError(f"{source} changed since {folder} was made: run `dvc repro`")
