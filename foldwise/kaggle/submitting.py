"""Submissions, and the table of their CV scores against the leaderboard's."""

from datetime import UTC, datetime

import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.sheets import write_sheet
from foldwise.core.workspace import located
from foldwise.kaggle.client import SITE, Client
from foldwise.kaggle.pushing import failure
from foldwise.kaggle.web import polls

COLUMNS = ["date", "competition", "metric", "cv", "public", "status", "message"]
WAIT = 24 * 3600  # seconds; a code competition runs the kernel again before it scores


class Leaderboard:
    """It lies outside `work/` and `reports/`, since it cannot be made again: git tracks it."""

    def __init__(self, name: str) -> None:
        self.path = located(f"leaderboard/{name}.csv")
        self.table = pd.DataFrame(columns=COLUMNS, dtype=object).rename_axis("ref")
        if self.path.exists():
            try:
                saved = pd.read_csv(self.path, index_col="ref", dtype={"competition": str})
                self.table = saved[list(dict.fromkeys([*COLUMNS, *saved.columns]))].astype(object)
            except (ValueError, KeyError) as error:
                raise FoldwiseError(
                    f"{self.path} is no longer the table that was written ({error}): "
                    "restore it with git, or move it away"
                ) from error

    @property
    def competition(self) -> str | None:
        """Where the last submission went."""
        return str(self.table["competition"].iloc[-1]) if len(self.table) else None

    def add(self, ref: int, **values: object) -> None:
        if ref not in self.table.index:
            self._record(
                ref, date=f"{datetime.now(UTC):%Y-%m-%d %H:%M}", status="pending", **values
            )

    def _record(self, ref: int, **values: object) -> None:
        for column, value in values.items():
            self.table.loc[ref, column] = value
        write_sheet(self.table.reset_index(), self.path)

    def update(self, client: Client, ref: int) -> str | None:
        """Record a submission's current status and score. Returns Kaggle's error, if any."""
        reply = client.submission(ref)
        public = float(reply.public_score) if reply.public_score else None
        self._record(ref, status=reply.status.name.lower(), public=public)
        return (reply.error_description or "no reason") if reply.status.name == "ERROR" else None

    def pending(self) -> list[int]:
        return list(self.table.index[self.table["status"] == "pending"])

    def __str__(self) -> str:
        return self.table[COLUMNS].to_string(index=False, na_rep="")


def wait_for_kernel(client: Client, ref: str) -> None:
    """Kaggle takes only a version that has run and has written its file."""
    for waited in polls(WAIT):
        status = client.status(ref)
        if status and status.state == "COMPLETE":
            return
        if status and not status.active:
            raise failure(client, ref)
        if not waited:
            print(f"Waiting for {SITE}/code/{ref} to run", flush=True)
    raise FoldwiseError(f"{ref} has not ended: run this again to go on waiting")


def wait_for_score(client: Client, board: Leaderboard, ref: int) -> None:
    for waited in polls(WAIT):
        if error := board.update(client, ref):
            raise FoldwiseError(f"Kaggle could not score submission {ref}: {error}")
        if ref not in board.pending():
            return
        if not waited:
            print("Waiting for the score; after Ctrl-C, the same command goes on", flush=True)
    raise FoldwiseError(f"submission {ref} has no score yet: run this again to go on waiting")
