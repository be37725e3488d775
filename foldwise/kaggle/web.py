"""Requests that neither hang nor give up on a transient failure."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import requests
from requests.adapters import HTTPAdapter

T = TypeVar("T")

TIMEOUT = (20.0, 180.0)  # seconds to connect, and of silence after that
ATTEMPTS = 7  # with doubling pauses, about two minutes


@contextmanager
def time_limited() -> Iterator[None]:
    """Give a time-out to requests that name none. Kaggle's client has no option for one."""
    send = HTTPAdapter.send

    def limited(adapter: HTTPAdapter, request: Any, **options: Any) -> requests.Response:
        return send(adapter, request, **{**options, "timeout": options.get("timeout") or TIMEOUT})

    HTTPAdapter.send = limited  # type: ignore[assignment, method-assign]
    try:
        yield
    finally:
        HTTPAdapter.send = send  # type: ignore[method-assign]


def status_of(error: requests.RequestException) -> int | None:
    """The HTTP status, or None where no answer came."""
    return None if error.response is None else error.response.status_code


def is_transient(status: int) -> bool:
    """Whether the same request may succeed later. Other failures are the request's own."""
    return status in (408, 429) or status >= 500


def describe(error: requests.RequestException) -> str:
    """The cause, without the address: a signed address is a credential."""
    if error.response is None:
        return "no answer in time" if isinstance(error, requests.Timeout) else "no connection"
    try:
        reply = error.response.json()
        inner = reply.get("error", reply)
        reason = inner if isinstance(inner, str) else inner["message"]
    except (ValueError, KeyError, TypeError, AttributeError):
        plain = error.response.headers.get("Content-Type", "").startswith("text/plain")
        reason = (plain and error.response.text[:300]) or error.response.reason
    return f"HTTP {error.response.status_code}, {' '.join(str(reason).split())}"


def retrying(call: Callable[[], T], *, reached: bool = False) -> T:
    """Repeat `call` after a 408, a 429, a 5xx or a lost connection, with growing pauses.

    A host that was never `reached` gets one more try only: the machine is probably offline.
    """
    for attempt in range(1, ATTEMPTS):
        try:
            return call()
        except requests.RequestException as error:
            status = status_of(error)
            if not ((reached or attempt == 1) if status is None else is_transient(status)):
                raise
            asked = "" if error.response is None else error.response.headers.get("Retry-After", "")
            pause = min(int(asked), 600) if asked.isdecimal() else 2**attempt
            print(f"{describe(error)}: trying again in {pause} s", file=sys.stderr)
            time.sleep(pause)
    return call()


def polls(seconds: float) -> Iterator[float]:
    """The time waited so far, ever less often, up to `seconds`.

    Only the pauses are counted, so a laptop that slept does not wake to a time-out.
    """
    waited, pause = 0.0, 2.0
    yield waited
    while waited < seconds:
        time.sleep(pause)
        waited, pause = waited + pause, min(pause * 1.5, 60)
        yield waited
