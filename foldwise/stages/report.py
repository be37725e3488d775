"""`report@N`: `metrics.json`, the page and its plots."""

import json

from foldwise.core.files import replacing
from foldwise.data.readers.table import shown
from foldwise.params import Params
from foldwise.report.evidence import Evidence
from foldwise.report.figures import figures
from foldwise.report.left_out import left_out
from foldwise.report.page import write_report


def run(params: Params, name: str) -> None:
    evidence = Evidence(params, name)
    left = left_out(evidence)
    folder, found = evidence.paths.reports, figures(evidence, left)
    # Not `write_json`: DVC would list its format version among the metrics.
    with replacing(folder / "metrics.json") as draft:
        draft.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
    for alarm in write_report(evidence, found, left):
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
