"""The steps of `report@N`, which `pipeline/report.py` puts in order."""

import json
from typing import Any

from foldwise.core.files import replacing
from foldwise.data.readers.table import shown
from foldwise.report.evidence import Evidence
from foldwise.report.figures import figures
from foldwise.report.left_out import LeftOut, left_out
from foldwise.report.page import write_report

__all__ = ["Evidence", "left_out", "print_summary", "write_metrics", "write_report"]


def write_metrics(evidence: Evidence, left: LeftOut | None) -> dict[str, Any]:
    folder, found = evidence.paths.reports, figures(evidence, left)
    # Not `write_json`: DVC would list its format version among the metrics.
    with replacing(folder / "metrics.json") as draft:
        draft.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
    return found


def print_summary(
    evidence: Evidence, found: dict[str, Any], left: LeftOut | None, alarms: list[str]
) -> None:
    name, folder = evidence.name, evidence.paths.reports
    for alarm in alarms:
        print(f"WARNING: {alarm}")
    interval = "{low:.4f} to {high:.4f}".format(**found["interval"])
    labelled = (part for part in evidence.prepared.parts if part in found)
    others = "".join(f"; {part} {found[part]['score']:.4f}" for part in labelled)
    print(f"{name}: nested CV {found['metric']} {found['cv']:.4f} ({interval}){others}")
    if left and left.groups:
        print(
            f"  left out    {left.score:.4f} on a new value of {shown(left.column)}, against "
            f"{left.seen:.4f} on a known one; refitted {', '.join(left.runs)}"
        )
        for group in left.groups:
            print(f"              {group.score:.4f} without {shown(group.value)}")
    elif left:
        print(f"  left out    no score for {shown(left.column)}: {left.why_none}")
    if evidence.has_test:
        print(f"  submission  {evidence.competition.submission}")
    print(f"  report      {folder / 'index.html'}")
