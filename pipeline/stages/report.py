"""`report@N`: `metrics.json`, the page and its plots."""

import json

from pipeline.files import replacing
from pipeline.params import Params
from pipeline.report.evidence import Evidence
from pipeline.report.figures import figures
from pipeline.report.page import write_report


def run(params: Params, name: str) -> None:
    evidence = Evidence(params, name)
    folder, found = evidence.paths.reports, figures(evidence.paths)
    # Not `write_json`: DVC would list its format version among the metrics.
    with replacing(folder / "metrics.json") as draft:
        draft.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
    for alarm in write_report(evidence, found):
        print(f"WARNING: {alarm}")
    interval = "{low:.4f} to {high:.4f}".format(**found["interval"])
    labelled = (part for part in evidence.prepared.parts if part in found)
    others = "".join(f"; {part} {found[part]['score']:.4f}" for part in labelled)
    print(f"{name}: nested CV {found['metric']} {found['cv']:.4f} ({interval}){others}")
    print(f"  submission  {evidence.competition.submission}")
    print(f"  report      {folder / 'index.html'}")
