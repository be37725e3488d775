"""A trained competition, as a notebook sees it."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise import params
from foldwise.api.answering import Answerer
from foldwise.api.frames import scratch_folder
from foldwise.api.predictions import predictions_frame
from foldwise.api.session import inside
from foldwise.api.typed import submission_frame
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest_file
from foldwise.core.paths import Paths
from foldwise.core.workspace import located
from foldwise.data.layouts import layout_of
from foldwise.ensemble import freshness
from foldwise.ensemble.blend import saved_summary
from foldwise.jobs.results import RunResult


@dataclass(frozen=True, repr=False)
class Report:
    path: Path
    html: str

    def __repr__(self) -> str:
        return f"Report({str(self.path)!r})"

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the page's styles do not reach the notebook."""
        # Links within the page would otherwise lead to the notebook's own address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 50em; border: 0"
        return f'<iframe sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe>'


class Result:
    """What `foldwise.fit` and `foldwise.load` return.

    `cv` is the nested CV score in `metric`, and `interval` its bootstrap interval. `runs` has a
    row for each run, with its own CV score, its weight in the blend and its training time.
    """

    def __init__(self, name: str, workspace: Path, just_trained: bool = False) -> None:
        self.name, self.workspace = name, workspace
        self._hashed: tuple[object, list[str]] = None, []
        with inside(workspace):
            settings, blend = params.load(), Paths(name).blend
            self.submission_path = located(settings.competition(name).submission)
            if not blend.is_dir():
                raise FoldwiseError(f"{name} is not trained yet: run `foldwise run {name}`")
            summary, self._blend = saved_summary(blend), self._blend_hash()
            # With these rows, `oof` goes on working while the user edits params and features.
            self._rows = digest_file(Paths(name).prepared) if just_trained else None
            self.runs: pd.DataFrame = _runs_frame(settings, summary)
        self.metric: str = summary["metric"]
        self.cv: float = summary["cv"]
        self.interval: tuple[float, float] = tuple(summary["interval"])
        self._answerer = Answerer(name)

    def __repr__(self) -> str:
        return f"<{self.name} in {self.workspace}: nested CV {self.metric} {self.cv:.4f}>"

    def _blend_hash(self) -> list[str]:
        """The files are read again only if their size, times or identity changed."""
        folder = Paths(self.name).blend
        files = sorted([*folder.glob("*.safetensors"), *folder.glob("blend.json")])
        facts = [file.stat() for file in files]
        stamps = [(f.st_ino, f.st_size, f.st_mtime_ns, f.st_ctime_ns) for f in facts]
        if stamps != self._hashed[0]:
            self._hashed = stamps, [digest_file(file) for file in files]
        return self._hashed[1]

    @contextmanager
    def _opened(self) -> Iterator[None]:
        with inside(self.workspace):
            if self._blend_hash() != self._blend:
                raise FoldwiseError(
                    f"{self.name} was trained again, so this result's CV score is not that of its "
                    f"files: call foldwise.load({self.name!r}, {str(self.workspace)!r})"
                )
            yield

    def oof(self, run: str | None = None) -> pd.DataFrame:
        """Id, fold, target and out-of-fold predictions: the blend's, or those of one run."""
        return self.predictions(run, "train")

    def predictions(self, run: str | None = None, part: str = "test") -> pd.DataFrame:
        """The predictions for the test or dev rows, before they are turned into answers."""
        with self._opened():
            same_rows = self._rows == digest_file(Paths(self.name).prepared)
            return predictions_frame(params.load(), self.name, run, part, same_rows)

    def submission(self) -> pd.DataFrame:
        """The rows of the file at `submission_path`."""
        with self._opened():
            settings = params.load()
            freshness.require_submission(settings, self.name)
            competition = settings.competition(self.name)
            return submission_frame(located(competition.submission), layout_of(competition))

    def predict(self, rows: Any) -> pd.DataFrame:
        """Answer new rows, in the submission's format. The models stay loaded for the next call.

        `rows` is a DataFrame with the test set's columns, a list of texts, or the path of a file.
        """
        with scratch_folder() as folder, self._opened():
            return self._answerer.answers(rows, folder)

    def report(self) -> Report:
        """The report, which shows in a notebook's cell. Its `path` opens in a browser."""
        with self._opened():
            path = Paths(self.name).reports / "index.html"
            if not path.is_file():
                raise FoldwiseError(f"{self.name} has no report: run `foldwise run {self.name}`")
            return Report(path, path.read_text(encoding="utf-8"))


def _runs_frame(settings: params.Params, summary: dict[str, Any]) -> pd.DataFrame:
    rows = {}
    for run in (run for run in summary["runs"] if run in settings.runs):
        result = RunResult.of(run, settings.run(run))
        jobs = result.jobs if result.manifest.exists() else []
        seconds = sum(job["seconds"] for job in jobs)
        rows[run] = settings.run(run).model, summary["runs"][run], summary["weights"][run], seconds
    columns = ["model", "cv", "weight", "seconds"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("run")
