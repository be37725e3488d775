"""What `foldwise add` tells the user that it understood."""

from collections.abc import Iterable, Sequence

from foldwise.config.competition import Competition
from foldwise.core.dataset import Dataset
from foldwise.data.folds import Split
from foldwise.data.layouts import layout_of
from foldwise.data.readers.table import shown

GROUPS = {"fnc-1": "stories", "propaganda": "articles"}


def _listed(names: Iterable[str]) -> str:
    items = [name if name.isprintable() and len(name) < 80 else shown(name) for name in names]
    return ", ".join(items[:12]) + (f" and {len(items) - 12} more" if len(items) > 12 else "")


def _labels(rows: Dataset) -> str:
    task = rows.task
    if not task.is_classification:
        return ""
    counts = zip(task.labels, task.label_counts(rows), strict=True)
    listed = _listed(f"{label} ({count:,})" for label, count in counts)
    return listed + ("; the last is positive" if task.width < len(task.labels) else "")


def _folds(competition: Competition, split: Split) -> str:
    validation = competition.validation
    text = f"{len(split.folds)} folds"
    if validation.column:
        text += f" from {_listed([validation.column])}"
    if validation.holdout:
        text = f"a hold-out of {validation.holdout:.0%} of the groups"
    elif validation.only_fold is not None:
        text += f", of which only fold {validation.only_fold} is used"
    return text + (f", on {len(split.rows):,} rows" if validation.subsample else "")


def summary(
    name: str,
    competition: Competition,
    parts: dict[str, Dataset],
    split: Split,
    runs: Sequence[str],
    notes: Sequence[str],
) -> str:
    data, group, frame = competition.data, competition.validation.group, split.rows.frame
    answers = layout_of(competition).description
    rows = (f"{len(rows):,} {part} ({getattr(data, part)})" for part, rows in parts.items())
    copies = "copies and near copies" if competition.validation.near_copies else "duplicate texts"
    grouping = _listed([group or GROUPS.get(data.layout, copies)])
    submission = "; ".join(filter(None, [competition.submission, _listed(data.header), answers]))
    lines = [
        ("layout", data.layout),
        ("task", data.task),
        ("rows", _listed(rows)),
        ("extra", _listed(data.extra)),
        ("id", _listed([data.id or "row numbers"]) if data.layout == "table" else ""),
        ("text", _listed(data.text)),
        ("side", _listed(data.side)),
        ("target", _listed(data.target)),
        ("starts at", _listed(filter(None, [data.answer_start]))),
        ("labels", _labels(parts["train"])),
        ("language", "English" if data.english else "not English, or not only"),
        ("metric", competition.metric),
        ("grouping", f"by {grouping}: {frame['group'].nunique():,} groups"),
        ("validation", _folds(competition, split)),
        ("leave out", _listed(filter(None, [competition.validation.leave_out]))),
        ("submission", submission if "test" in parts else ""),
        ("runs", _listed(runs)),
        *(("note", note) for note in notes),
    ]
    if cut := int((frame[frame["fold"] >= 0].groupby("group")["fold"].nunique() > 1).sum()):
        lines.append(("note", f"your folds split {cut:,} groups, so the CV score may be too high"))
    told = [f"  {title:<11}{text}" for title, text in lines if text]
    return "\n".join([f"Added {name} to params.yaml:", *told])
