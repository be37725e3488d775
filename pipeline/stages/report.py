"""`report@N`: the figures in `metrics.json`."""

from pipeline.files import write_json
from pipeline.params import Params
from pipeline.paths import Paths
from pipeline.report.figures import figures


def run(params: Params, name: str) -> None:
    paths = Paths(name)
    found = figures(paths)
    write_json(paths.reports / "metrics.json", found)
    print(f"{name}: nested CV {found['metric']} {found['cv']:.4f}")
    print(f"  submission  {params.competition(name).submission}")
    print(f"  report      {paths.reports / 'metrics.json'}")
