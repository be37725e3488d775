"""Where a competition's files lie in the open workspace. `dvc.yaml` names the same paths."""

from dataclasses import dataclass
from pathlib import Path

from foldwise.core.workspace import root

CUSTOM_FEATURES = Path("features", "custom.py")
CUSTOM_METRICS = Path("pipeline", "scoring", "custom.py")
UNFINISHED_ADD = Path(".draft-add")  # git and DVC ignore the name
WORK = Path("work")
WATCHED = WORK / ".watched"  # what the `watch` stage writes; no competition's name has a dot


@dataclass(frozen=True)
class Paths:
    competition: str

    @property
    def work(self) -> Path:
        return root() / WORK / self.competition

    @property
    def prepared(self) -> Path:
        return self.work / "prepared"

    @property
    def preprocessed(self) -> Path:
        return self.work / "preprocessed"

    @property
    def features(self) -> Path:
        return self.work / "features"

    @property
    def featurizer(self) -> Path:
        return self.features / "featurizer"

    @property
    def runs(self) -> Path:
        """A folder for each run, with its predictions and its fold models."""
        return self.work / "runs"

    @property
    def jobs(self) -> Path:
        """Every job by its hash, finished or not. DVC does not know this folder."""
        return self.work / "jobs"

    @property
    def blend(self) -> Path:
        return self.work / "blend"

    @property
    def reports(self) -> Path:
        return root() / "reports" / self.competition
