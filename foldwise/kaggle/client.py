"""The official client, with time-outs, retries and plain messages.

It reports most refusals in its replies and not as exceptions, so every reply is read here.
"""

import io
import json
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import requests

from foldwise.core.errors import FoldwiseError
from foldwise.kaggle.web import describe, is_transient, polls, retrying, status_of, time_limited

T = TypeVar("T")

SITE = "https://www.kaggle.com"
LOG_IN = f"run `kaggle auth login`, or set KAGGLE_API_TOKEN to a token from {SITE}/settings/api"
ACTIVE = ("QUEUED", "RUNNING", "CANCEL_REQUESTED")
VISIBLE = r"^(?!(.*/)?\.)"  # a killed session leaves hidden drafts of large files
DATASET_WAIT = 3600  # seconds


class Denied(FoldwiseError):
    """403 or 404. Kaggle answers with either for a private thing that does not exist."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Refused(FoldwiseError):
    """A push that certainly started no useful session."""


class Busy(Refused):
    """The account already runs as many sessions as it may."""


class NameUnusable(Refused):
    """An earlier push to this name was refused, and Kaggle takes no other."""


@dataclass(frozen=True)
class Status:
    state: str  # QUEUED, RUNNING, COMPLETE, ERROR, CANCEL_REQUESTED or CANCEL_ACKNOWLEDGED
    failure: str

    @property
    def active(self) -> bool:
        return self.state in ACTIVE


def slug(name: str, code: str) -> str:
    """A dataset's or kernel's name. It is its own title too, and has at most 50 characters."""
    words = re.sub(r"[^a-z0-9]+", "-", f"foldwise-{name}".lower())
    return f"{words[:37].rstrip('-')}-{code[:12]}"


def _log_in() -> Any:
    # Importing the client logs in. With these variables set it would print the credentials.
    chatty = {
        key: os.environ.pop(key) for key in ("VERBOSE", "VERBOSE_OUTPUT") if key in os.environ
    }
    try:
        with redirect_stdout(io.StringIO()):
            from kaggle.api.kaggle_api_extended import KaggleApi

            api = KaggleApi()
            api.authenticate()
    except SystemExit:
        raise FoldwiseError(f"there are no valid Kaggle credentials here: {LOG_IN}") from None
    finally:
        os.environ.update(chatty)
    return api


def _refusal(message: str) -> Refused | None:
    """Recognise, by Kaggle's wording, the refusals that the caller can recover from."""
    kinds = {"session count": Busy, "notebook not found": NameUnusable}
    return next((kind(message) for words, kind in kinds.items() if words in message.lower()), None)


def _remedy(status: int | None) -> str:
    if status is None:
        return "check the network and run this again"
    if status == 401:
        return LOG_IN
    if is_transient(status):
        return "try again later"
    return "Kaggle turned down the request itself, so put right what it names before you repeat it"


class Client:
    def __init__(self) -> None:
        self._reached = False
        self._api = self._call("log in", _log_in)
        self._reached = False  # logging in with a key asks nobody
        self.user = str(self._api.get_config_value("username"))

    def _call(self, doing: str, call: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                return call()
            except ValueError as error:  # how the client passes on a kernel's 401 or 403
                if isinstance(error.__context__, requests.HTTPError):
                    raise error.__context__ from None
                raise

        try:
            with time_limited():
                result = retrying(attempt, reached=self._reached)
        except requests.RequestException as error:
            status, problem = status_of(error), f"could not {doing} on Kaggle ({describe(error)})"
            self._reached |= status is not None
            if status in (403, 404):
                raise Denied(problem, status) from None
            raise FoldwiseError(f"{problem}: {_remedy(status)}") from None
        except ValueError as error:
            raise FoldwiseError(f"could not {doing} on Kaggle: {error}") from None
        self._reached = True
        return result

    def _in_competition(self, competition: str, doing: str, call: Callable[[], T]) -> T:
        try:
            return self._call(f"{doing} '{competition}'", call)
        except Denied as error:
            rules = f"accept the rules at {SITE}/competitions/{competition}/rules"
            name = f"check the name, which is what follows {SITE}/competitions/"
            raise FoldwiseError(f"{error}: {rules if error.status == 403 else name}") from None

    def download(self, competition: str, folder: Path) -> None:
        self._in_competition(
            competition,
            "download",
            lambda: self._api.competition_download_files(competition, str(folder), quiet=False),
        )

    def about(self, competition: str) -> Any:
        """Has `evaluation_metric` and `is_kernels_submissions_only`; None if Kaggle won't say."""
        from kagglesdk.competitions.types.competition_api_service import ApiGetCompetitionRequest

        def get() -> Any:
            request = ApiGetCompetitionRequest()
            request.competition_name = competition
            with self._api.build_kaggle_client() as kaggle:
                return kaggle.competitions.competition_api_client.get_competition(request)

        try:
            return self._call(f"look up '{competition}'", get)
        except Denied:
            return None

    def _dataset_state(self, ref: str) -> str | None:
        try:
            return str(
                self._call(f"check the dataset {ref}", lambda: self._api.dataset_status(ref))
            )
        except Denied:
            return None

    def dataset(self, name: str, fill: Callable[[Path], object], scratch: Path) -> str:
        """A private dataset, ready to attach. `fill` writes its files, unless it exists already.

        Names hold a hash of the content, so a kernel can never start on an older version.
        """
        ref = f"{self.user}/{name}"
        if self._dataset_state(ref) in (None, "deleted"):
            scratch.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                fill(Path(folder))
                about = {"id": ref, "title": name, "licenses": [{"name": "other"}]}
                Path(folder, "dataset-metadata.json").write_text(json.dumps(about))
                reply = self._call(
                    f"upload the dataset {ref}",
                    lambda: self._api.dataset_create_new(folder, public=False),
                )
            # "Already in use" is no refusal: an attempt whose reply was lost went through.
            if reply.error and self._dataset_state(ref) is None:
                raise FoldwiseError(f"Kaggle refused the dataset {ref}: {reply.error}")
        for waited in polls(DATASET_WAIT):
            state = self._dataset_state(ref)
            if state == "ready":
                return ref
            if state in ("failed", "deleted"):
                raise FoldwiseError(
                    f"Kaggle could not process the dataset {ref}: "
                    f"delete it at {SITE}/datasets/{ref} and run this again"
                )
            if not waited:
                print(f"Waiting for Kaggle to process the dataset {ref}", flush=True)
        raise FoldwiseError(
            f"the dataset {ref} is still not ready: run this again to go on waiting"
        )

    def status(self, ref: str) -> Status | None:
        """None for a kernel that has never run."""
        try:
            reply = self._call(f"check the kernel {ref}", lambda: self._api.kernels_status(ref))
        except Denied:
            return None
        state = reply.status.name
        return None if state == "NEW_SCRIPT" else Status(state, reply.failure_message or "")

    def push(self, folder: Path, ref: str, seconds: int | None = None) -> int:
        """Start the kernel in `folder`, which has not run before. Returns its version."""
        sent = False

        def once() -> Any:
            nonlocal sent
            if sent and self.status(ref):  # the last attempt arrived, and only its reply was lost
                return None
            sent = True
            return self._api.kernels_push(str(folder), timeout=seconds)

        try:
            reply = self._call(f"push the kernel {ref}", once)
        except FoldwiseError as error:  # the reason for a refusal may come as an HTTP error too
            raise _refusal(str(error)) or error from None
        if reply is None:
            return 1
        if reply.error:
            message = f"Kaggle refused the kernel {ref}: {reply.error}"
            raise _refusal(message) or Refused(message)
        kinds = ("dataset", "competition", "kernel", "model")
        if invalid := [s for k in kinds for s in getattr(reply, f"invalid_{k}_sources") or []]:
            raise Refused(
                f"Kaggle could not attach {', '.join(invalid)} to {ref}: "
                "check the name, and accept its rules or licence on Kaggle"
            )
        return int(reply.version_number or 1)

    def output(self, ref: str, folder: Path, pattern: str = VISIBLE) -> None:
        # Without `force` the client keeps a local file that is newer and no smaller.
        self._call(
            f"download the output of {ref}",
            lambda: self._api.kernels_output(ref, str(folder), pattern, force=True),
        )

    def log(self, ref: str) -> str:
        log = str(self._call(f"read the log of {ref}", lambda: self._api.kernels_logs(ref)))
        try:
            return "".join(event["data"] for event in json.loads(log))
        except (ValueError, KeyError, TypeError):  # a killed session's log breaks off
            return log

    def _submitted(self, competition: str, mark: str) -> list[Any]:
        latest = self._in_competition(
            competition,
            "list your submissions to",
            lambda: self._api.competition_submissions(competition),
        )
        return [entry for entry in latest or [] if mark in entry.description]

    def submit(
        self, competition: str, file: Path, message: str, mark: str, kernel: tuple[str, int] | None
    ) -> int:
        """Send a file, or a kernel version's output of that name, unless a message has `mark`."""
        failed = {
            entry.ref
            for entry in self._submitted(competition, mark)
            if entry.status.name == "ERROR"
        }

        def once() -> Any:
            for entry in self._submitted(competition, mark):
                if entry.ref not in failed:
                    print("Kaggle has this submission already")
                    return entry
            if kernel:
                return self._api.competition_submit_code(file.name, message, competition, *kernel)
            return self._api.competition_submit(str(file), message, competition)

        reply = self._in_competition(competition, "submit to", once)
        if not reply.ref:
            raise FoldwiseError(f"Kaggle did not take the submission: {reply.message}")
        return int(reply.ref)

    def submission(self, ref: int) -> Any:
        """Has `status`, `public_score` and `error_description`."""
        return self._call(f"check submission {ref}", lambda: self._api.get_submission(ref))
