"""Whether a run's keys suit its task and the runs that it feeds on.

A model's own rules are in its `problem`. These are the rules of what a run puts around a model.
"""

from collections.abc import Iterator

from foldwise.config.run import Run
from foldwise.core.errors import nearest
from foldwise.core.task import Task
from foldwise.models import model_named
from foldwise.tasks.sentence_task import sentence_task


def problems(run: Run, task: Task, runs: dict[str, Run], has_test_rows: bool) -> Iterator[str]:
    """`runs` are the competition's. Later rules assume that the earlier ones hold."""
    for parent in run.parents:
        if parent not in runs:
            yield f"it feeds on '{parent}', which is no run here; {nearest(parent, runs)}"
    if len(set(run.seeds)) < len(run.seeds) or min(run.seeds) < 0:
        yield "seeds must differ and be >= 0"
    if run.view != "whole" and not task.can_split_sentences:
        yield "`view` is for span tasks: delete it"
    viewed = sentence_task(task) if run.view == "sentence-labels" else task
    yield from _model(run, viewed)
    yield from _text(run, viewed)
    yield from _teachers(run, runs, has_test_rows)
    if run.gate:
        yield from _gate(run, task)


def _model(run: Run, task: Task) -> Iterator[str]:
    model = model_named(run.model)
    if problem := model.problem(run.settings, task):
        yield problem
    if run.inputs and not model.stacks:
        yield f"{run.model} takes no `inputs`: use `model: gbm`"


def _text(run: Run, task: Task) -> Iterator[str]:
    """Cleaning and resampling."""
    if (run.view != "whole" or run.augment) and run.uses_features:
        yield "hand-crafted features describe the original texts: delete `view` and `augment`"
    if run.clean and task.per_character:
        yield "cleaning would shift offsets: delete `clean`"
    if (run.oversample or run.augment) and not task.can_resample:
        yield f"a {task.kind} task has no classes to balance: delete `oversample` and `augment`"
    if run.augment and not run.synonyms:
        yield "`augment` needs word vectors under `synonyms`"


def _teachers(run: Run, runs: dict[str, Run], has_test_rows: bool) -> Iterator[str]:
    if run.teachers and run.chooses_epoch:
        yield "`choose_epoch` does not go with `teachers`: delete one"
    if run.teachers and run.uses_features:
        yield "a run on hand-crafted features takes no `teachers`"
    if run.teachers and not has_test_rows:
        yield "`teachers` label the test rows, and there is no `data.test`: delete them"
    if run.distil and not run.teachers:
        yield "`distil` needs `teachers`"
    must_teach = run.feeds * run.teaches + run.teachers * bool(run.distil)
    if names := [name for name in must_teach if not runs[name].teaches]:
        yield f"set `teaches: true` on {', '.join(names)}"
    # Their test predictions average all folds, whose models saw the student's held-out rows.
    if any(_is_imported(name, runs) for name in run.teachers):
        yield "imported predictions would leak into its targets: take them out of `teachers`"


def _is_imported(name: str, runs: dict[str, Run]) -> bool:
    parents = (parent for parent in runs[name].parents if parent in runs)
    return runs[name].model == "imported" or any(_is_imported(parent, runs) for parent in parents)


def _gate(run: Run, task: Task) -> Iterator[str]:
    if not task.can_gate:
        yield "a gate needs a multiclass or span task: delete `gate`"
    if task.can_split_sentences and run.view != "sentences":
        yield "a gate over spans needs `view: sentences`"
    if task.has_classes and run.gate_label not in task.labels:
        yield f"`gate_label` is {run.gate_label!r}; {nearest(str(run.gate_label), task.labels)}"
