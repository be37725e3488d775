"""Jobs on Kaggle's machines, in as many sessions as they need.

A session is noted on disk before it is pushed, so an interrupted wait finds it again.
"""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_json, write_json
from foldwise.core.progress import duration
from foldwise.jobs.job import Job
from foldwise.jobs.parts import place
from foldwise.kaggle import pushing
from foldwise.kaggle.client import SITE, Busy, Client, Refused, Status
from foldwise.kaggle.in_session import CLOCK, ENDING
from foldwise.kaggle.kernel import CPU
from foldwise.kaggle.trainer import Trainer
from foldwise.kaggle.web import polls
from foldwise.runners.shipping import missing_result, receive

OUTPUT_BYTES = 20e9
CHECKPOINT = 6  # in saved models: weights and two moments, each in twice the precision
MAX_JOBS = 32  # Kaggle keeps only so many output files
TIME_USED = 0.8  # of a session; the rest is for starting up and for slower folds
QUEUE_HOURS = 12  # waited beyond a session's own limit, for a free place or in Kaggle's queue
SECONDS_BETWEEN_LINES = 600
# Each refused push leaves an empty kernel in the account, so the pauses between them double.
FIRST_PAUSE, LONGEST_PAUSE = 300, 3600


@dataclass
class Session:
    ref: str
    jobs: list[Job]
    note: Path
    shown: str = ""


def run(jobs: list[Job]) -> None:
    Sessions(jobs).finish()


def session_size(finished: list[Job], waiting: int, places: int, gpus: int, hours: float) -> int:
    """One job a GPU until one has finished; then an even split, as far as time and output allow."""
    if not finished:
        return gpus
    seconds = max(job.seconds for job in finished)
    size = max(sum(file.stat().st_size for file in job.folder.rglob("*")) for job in finished)
    rounds = min(
        math.ceil(waiting / places / gpus),
        TIME_USED * hours * 3600 / max(seconds, 1),
        (OUTPUT_BYTES / size - CHECKPOINT * (gpus + 1)) / gpus,  # one checkpoint is being replaced
        MAX_JOBS / gpus,
    )
    return max(1, int(rounds)) * gpus


class Sessions:
    def __init__(self, jobs: list[Job]) -> None:
        self.jobs, self.name, self.settings = jobs, jobs[0].name, jobs[0].run.kaggle
        self.folder = jobs[0].paths.work / "kaggle"
        self.client = Client()
        self.trainer = Trainer(jobs[0])
        self.running: list[Session] = []
        self.failures: list[FoldwiseError] = []
        self.pause = 0.0  # seconds, after the last push that found no free place

    def finish(self) -> None:
        self._attach()
        while self.running or (self._waiting() and not self.failures):
            self._until_one_ends()
        if self.failures:
            raise self.failures[0]

    def _waiting(self) -> list[Job]:
        placed = {job.hash for session in self.running for job in session.jobs}
        return [job for job in self.jobs if not job.done and job.hash not in placed]

    def _attach(self) -> None:
        for note in sorted(self.folder.glob("foldwise-*.json")):
            noted = read_json(note)
            jobs = [job for job in self._waiting() if [job.hash, job.scoring] in noted["jobs"]]
            if not jobs:
                continue
            if self.client.status(noted["ref"]):
                print(f"{self.name}: going back to {SITE}/code/{noted['ref']}", flush=True)
                self.running.append(Session(noted["ref"], jobs, note))
            else:  # interrupted before the push, or deleted on Kaggle
                note.unlink()

    def _until_one_ends(self) -> None:
        next_push = 0.0
        for waited in polls((self.settings.hours + QUEUE_HOURS) * 3600):
            if waited >= next_push:
                self._start()
                # When a session of our own ends, its place is taken at once.
                next_push = math.inf if self.running and self.pause else waited + self.pause
            for session in self.running:
                status = self.client.status(session.ref)
                if status and not status.active:
                    self._collect(session, status)
                    return
                self._show(session, status, waited)
            if self.failures and not self.running:
                return
        raise FoldwiseError(
            f"{self.name}: no session has ended in {duration(waited)}: look at {SITE}/work/code, "
            "and run `dvc repro` to go on waiting"
        )

    def _show(self, session: Session, status: Status | None, waited: float) -> None:
        state = status.state.lower() if status else "starting"
        if (line := f"{state} {waited // SECONDS_BETWEEN_LINES}") != session.shown:
            session.shown = line
            folds = ", ".join(dict.fromkeys(place(job.fold) for job in session.jobs))
            done = sum(job.done for job in self.jobs)
            print(
                f"{self.name}, {folds}: {state} ({done} of {len(self.jobs)} jobs finished)",
                flush=True,
            )

    def _start(self) -> None:
        settings = self.settings
        while (
            (waiting := self._waiting())
            and len(self.running) < settings.sessions
            and not self.failures
        ):
            finished = [job for job in self.jobs if job.done]
            gpus = 2 if self.trainer.machine == "NvidiaTeslaT4" else 1
            size = session_size(finished, len(waiting), settings.sessions, gpus, settings.hours)
            try:
                self.running.append(self._push(waiting[: settings.jobs or size]))
                self.pause = 0
            except Busy as error:
                if not self.pause:
                    print(f"{error} Waiting for a session to end.", flush=True)
                self.pause = min(2 * self.pause or FIRST_PAUSE, LONGEST_PAUSE)
                return
            except (
                FoldwiseError
            ) as error:  # sessions that are under way are still worth waiting for
                self.failures.append(error)

    def _push(self, jobs: list[Job]) -> Session:
        kernel = self.trainer.kernel(jobs)
        note = self.folder / f"{kernel.slug()}.json"

        def write_note(ref: str) -> None:
            write_json(note, {"ref": ref, "jobs": [[job.hash, job.scoring] for job in jobs]})

        try:
            ref, _ = pushing.start(self.client, kernel, self.folder, before_push=write_note)
        except Refused:
            note.unlink()
            raise
        return Session(ref, jobs, note)

    def _collect(self, session: Session, status: Status) -> None:
        print(f"{self.name}: downloading the output of {session.ref}", flush=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            self.client.output(session.ref, output := Path(folder))
            progressed = receive(session.jobs, output)
            seconds = read_json(output / CLOCK)["seconds"] if (output / CLOCK).exists() else 0
            ending = read_json(output / ENDING) if (output / ENDING).exists() else {}
        without_gpu = self.trainer.machine != CPU and ending.get("gpus") == []
        if without_gpu:
            print(f"{self.name}: {session.ref} was given no GPU, and used its CPU", flush=True)
        if unfinished := [job for job in session.jobs if not job.done]:
            stopped = (
                status.state != "COMPLETE" and seconds > TIME_USED * self.settings.hours * 3600
            )
            if not (stopped or ending.get("out_of_time")):
                self.failures.append(self._failure(session.ref, status, unfinished[0]))
            elif without_gpu or not progressed:
                self.failures.append(self._too_slow(session.ref, without_gpu))
            else:
                print(f"{self.name}: out of time; a new session resumes from there", flush=True)
        self.running.remove(session)
        session.note.unlink(missing_ok=True)

    def _failure(self, ref: str, status: Status, job: Job) -> FoldwiseError:
        if status.state == "COMPLETE":
            return missing_result(f"the output of {ref}", job)
        return pushing.failure(self.client, ref)

    def _too_slow(self, ref: str, without_gpu: bool) -> FoldwiseError:
        """Another session like this one would end the same way."""
        if without_gpu:
            return FoldwiseError(
                f"{SITE}/code/{ref} ran out of time without the GPU that it asked for: check that "
                "your account may use one, or set `kaggle.machine: cpu`; its progress is kept"
            )
        return FoldwiseError(
            f"{SITE}/code/{ref} ran out of time with no progress to keep: raise `kaggle.hours` "
            f"(now {self.settings.hours:g}, at most 12), or make the run smaller"
        )
