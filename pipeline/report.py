"""`report@N`: write `metrics.json`, the plots, and a page with advice and error analysis."""

from foldwise.params import Params
from foldwise.stages import report


def run(params: Params, name: str) -> None:
    evidence = report.Evidence(params, name)
    # With `validation.leave_out`, the cheap runs are refitted without each value of that column.
    left_out = report.left_out(evidence)
    # Labelled test and dev rows are scored here, and feed nothing.
    metrics = report.write_metrics(evidence, left_out)
    alarms = report.write_report(evidence, metrics, left_out)
    report.print_summary(evidence, metrics, left_out, alarms)
