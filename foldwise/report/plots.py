"""The blend's curves as files for `dvc plots`. A file's name says what y and x are."""

from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.files import replacing_folder
from foldwise.report.charts import Chart
from foldwise.report.evidence import Evidence


def write_plots(e: Evidence, charts: dict[str, Chart], target: Path) -> None:
    """Columns are numbered as in `data.labels`, since a label may not be fit for a file's name."""
    folds = np.array(e.summary["folds"])
    tables = {"score-by-fold": (np.arange(len(folds), dtype=float), folds)}
    for name, chart in charts.items():
        if chart.scatter:
            continue
        for line in chart.lines[: None if e.task.width > 1 else 1]:
            suffix = f"-{e.columns.index(line.name)}" if e.task.width > 1 else ""
            tables[name + suffix] = (line.x, line.y)
    with replacing_folder(target) as folder:
        for name, (x, y) in tables.items():
            frame = pd.DataFrame({"x": x, "y": y}).dropna()
            if len(frame):
                frame.to_csv(folder / f"{name}.csv", index=False, float_format="%.5g")
