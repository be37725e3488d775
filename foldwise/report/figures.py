"""The contents of `metrics.json`. It holds no timings, so that a rerun leaves it as it was."""

from typing import Any

from foldwise.ensemble.blend import saved_answers
from foldwise.metrics.builtin import companions, metric_named
from foldwise.metrics.definition import as_array, truth_of
from foldwise.report.evidence import Evidence
from foldwise.report.left_out import LeftOut


def figures(e: Evidence, left: LeftOut | None) -> dict[str, Any]:
    summary, prepared, paths = e.summary, e.prepared, e.paths
    low, high = summary["interval"]
    found = {
        "metric": summary["metric"],
        "cv": summary["cv"],
        "interval": {"low": low, "high": high},
        **{f"cv-{name}": value for name, value in summary["companions"].items()},
    }
    if left and left.groups:
        found["left-out"] = {
            "column": left.column,
            "score": left.score,
            "seen": left.seen,
            "values": {group.value: group.score for group in left.groups},
            "runs": ", ".join(left.runs),
        }
    # The only place where the labels of test or dev rows are read.
    for part in (part for part in prepared.parts if part != "train"):
        rows = prepared.rows(part)
        copied = part == "test" and e.checks.dummy and e.checks.overlap > len(rows) / 2
        if rows.y is not None and not copied:
            answers, at = as_array(saved_answers(paths.blend, part)), rows.labelled
            outcome = truth_of(rows)[at], answers[at], rows.task
            score = metric_named(summary["metric"]).measure(*outcome)
            found[part] = {"score": score, **companions(*outcome)}
    return _rounded({**found, "runs": summary["runs"], "weights": summary["weights"]})


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(inner) for name, inner in value.items()}
    return float(f"{value:.6g}") if isinstance(value, float) else value
