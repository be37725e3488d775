"""A run's out-of-fold predictions at a git revision, found through `dvc.lock` and DVC's cache."""

import io
import subprocess
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from safetensors import SafetensorError

from foldwise import params
from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import Paths
from foldwise.core.workspace import relative, root
from foldwise.jobs.results import RunResult
from foldwise.params import document


def _git(*words: str) -> str | None:
    """What the command prints, or None if it fails or there is no git."""
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(
            ["git", *words], cwd=root(), stderr=subprocess.DEVNULL, encoding="utf-8"
        )
    return None


def commit_of(revision: str) -> str | None:
    found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
    found = found and _git("rev-parse", "--verify", "--quiet", f"{found.strip()}^{{commit}}")
    return found.strip() if found else None


class Revision:
    """One competition's results, as the `dvc.lock` of a commit records them."""

    def __init__(self, name: str, competition: str) -> None:
        if (commit := commit_of(name)) is None:
            raise FoldwiseError(f"git knows no revision '{name}' in this workspace")
        self.name, self.commit, self.paths = name, commit, Paths(competition)
        self._stages = self._yaml("dvc.lock").get("stages") or {}

    def _yaml(self, file: str) -> dict[str, Any]:
        text = _git("show", f"{self.commit}:./{file}") or ""
        return document.parse(text, f"{self.name}:{file}") or {}

    @cached_property
    def runs(self) -> list[str]:
        """Those that have results. They need not be in today's params."""
        folder = f"{relative(self.paths.runs)}/"
        paths = [out["path"] for stage in self._stages.values() for out in stage.get("outs", ())]
        found = [path.removeprefix(folder) for path in paths if path.startswith(folder)]
        if not found:
            raise FoldwiseError(
                f"{self.name} has no results of {self.paths.competition} that this release can "
                "read: run `dvc repro` and commit dvc.lock before the change that you want to test"
            )
        return found

    def predictions(self, run: str, rows: Dataset) -> Predictions:
        """For today's training rows, which must be the rows, labels and folds of the revision."""
        self._require_committed_keys(run)
        if what := self._difference(rows):
            raise FoldwiseError(
                f"{self.name} has other {what} than the workspace has now, so its predictions "
                "cannot be paired with today's"
            )
        return self._arrays(relative(RunResult(self.paths.runs / run).predictions_file))["train"]

    def _require_committed_keys(self, run: str) -> None:
        """A commit may hold new params beside the lock file of older ones."""
        locked = self._stages.get(f"train@{run}", {}).get("params", {}).get(str(params.FILE), {})
        committed = self._yaml(str(params.FILE)).get("runs") or {}
        trained = locked.get("runs") or {k.removeprefix("runs."): v for k, v in locked.items()}
        if run in trained and trained[run] != committed.get(run):
            raise FoldwiseError(
                f"at {self.name}, {run} was not trained with the keys in that commit's "
                "params.yaml: choose a revision that was committed after `dvc repro`"
            )

    def _difference(self, rows: Dataset) -> str | None:
        prepared = relative(self.paths.prepared)
        frame = pd.read_parquet(io.BytesIO(self._read(f"{prepared}/train.parquet")))
        if frame["id"].tolist() != rows.frame["id"].tolist():
            return "training rows"
        if not np.array_equal(self._arrays(f"{prepared}/train.safetensors")["y"], rows.targets):
            return "labels"
        return None if np.array_equal(frame["fold"], rows.frame["fold"]) else "folds"

    def _arrays(self, path: str) -> dict[str, Predictions]:
        try:
            return safetensors.numpy.load(self._read(path))
        except SafetensorError as error:
            raise FoldwiseError(f"{path} of {self.name} is damaged in DVC's cache") from error

    @cached_property
    def _files(self) -> Any:
        from dvc.api import DVCFileSystem

        return DVCFileSystem(str(root().resolve()), rev=self.commit)

    def _read(self, path: str) -> bytes:
        try:
            return bytes(self._files.read_bytes(path))
        except ImportError as error:
            raise FoldwiseError("comparing with a revision needs DVC: `pip install dvc`") from error
        except Exception as error:  # DVC's libraries have no common class of errors
            raise FoldwiseError(
                f"{path} of {self.name} is not in DVC's cache ({type(error).__name__}): "
                "`dvc fetch --all-commits` brings it back if it was pushed; otherwise check out "
                f"{self.commit[:7]} and run `dvc repro` there"
            ) from error
