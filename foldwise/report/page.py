"""Gathers the report's parts into `index.html`, which has no script and loads nothing."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from foldwise.core.files import replacing
from foldwise.core.links import SIGMOID
from foldwise.core.progress import duration
from foldwise.core.sheets import write_sheet
from foldwise.core.workspace import located
from foldwise.report import advice, cleaning, curves, highlights, mistakes, runs
from foldwise.report.charts import Axis
from foldwise.report.evidence import Evidence
from foldwise.report.left_out import LeftOut
from foldwise.report.plots import write_plots
from foldwise.report.slices import slices
from foldwise.tasks.decisions import Labels
from foldwise.tasks.decoding import SpanDecoder
from foldwise.tasks.logits import from_logits


def write_report(e: Evidence, figures: dict[str, Any], left: LeftOut | None) -> list[str]:
    """Write the page, its sheet and the plots. Returns the alarms."""
    folder, errors, found = e.paths.reports, mistakes.Mistakes(e), e.checks
    charts, alarms = curves.charts(e), list(advice.alarms(e, found))
    doubtful, confident = errors.doubtful(mistakes.SAVED), errors.confident()
    shown = [case for cases in confident.values() for case in cases]
    parts: dict[str, Any] = {
        "runs": runs.table(e),
        "correlations": runs.correlations(e),
        "classes": curves.classes(e),
        "slices": slices(e),
        "doubtful": errors.doubtful_count,
    }
    folds = np.concatenate([e.summary["folds"], *e.summary["run_folds"].values()])
    page = _render(
        **parts,
        e=e,
        figures=figures,
        left=left,
        submission=Path(os.path.relpath(located(e.competition.submission), folder)).as_posix(),
        decision=_decision(e),
        alarms=alarms,
        steps=list(advice.next_steps(e, **parts)),
        fold_axis=Axis(folds[np.isfinite(folds)], 6, 134),
        charts=charts.values(),
        confusion=curves.confusion(e),
        learning=runs.learning(e),
        importance=runs.importance(e),
        confident=confident,
        disagreements=errors.disagreements(),
        doubts=[case for case in errors.doubtful(20, varied=True) if case not in shown][
            : mistakes.SHOWN
        ],
        saved=len(doubtful),
        passages=highlights.passages(e),
        attention=highlights.attention(e),
        cleaning=cleaning.section(e.paths),
        checks=found,
        shifted=(found.adversarial or 0) > advice.SHIFTED,
    )
    write_sheet(mistakes.sheet(doubtful, e), folder / "wrong-labels.csv")
    write_plots(e, charts, folder / "plots")
    with replacing(folder / "index.html") as draft:
        draft.write_text(page, encoding="utf-8")
    return alarms


def _decision(e: Evidence) -> str:
    """The decision step, in words."""
    step = e.blend.decision
    if isinstance(step, SpanDecoder):
        peak, edge = from_logits(SIGMOID, step.threshold - np.array([0, step.reach]))
        rules = [
            (True, f"Spans start from words above {peak:.2f}"),
            (step.reach, f"extend over those above {edge:.2f}"),
            (step.gap, f"bridge gaps of {step.gap} word{'s' * (step.gap > 1)}"),
            (not step.cross_lines, "stay on one line"),
            (step.min_length, f"have {step.min_length} characters or more"),
        ]
        return ", ".join(rule for applies, rule in rules if applies) + "."
    if not isinstance(step, Labels):
        return ""
    offsets = np.array(step.offsets)
    exclusive = e.task.link.exclusive
    values = offsets if exclusive else from_logits(SIGMOID, -offsets)
    if len(values) == 1:
        return f"The threshold is {values[0]:.2f}."
    each = ", ".join(
        f"{_clip(e.columns[c])}\N{NO-BREAK SPACE}{_number(values[c], '.2f')}"
        for c in sorted(e.commonest[:12])
    )
    return f"{'Offsets to the logits' if exclusive else 'Thresholds'}: {each}."


def _clip(text: object, length: int = 40) -> str:
    """All of the user's strings pass through here, which is what bounds the page's size."""
    return str(text)[:length] + "…" * (len(str(text)) > length)


def _number(value: float | None, form: str = ".4f") -> str:
    if value is None or not math.isfinite(value):
        return "–"
    text = format(value, ",.0f" if abs(value) >= 1000 else form)
    return text.replace("-", "−" if text.strip("-0.%") else "")  # no minus before a zero


def _render(**context: Any) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"clip": _clip, "number": _number, "duration": duration}
    return templates.get_template("page.html").render(context)
