"""Progress as plain lines, which read the same in a terminal, a notebook and Kaggle's log."""

import time

SECONDS_BETWEEN_LINES = 15


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds < 90 else ("min", 60) if seconds < 5400 else ("h", 3600)
    return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"


class Progress:
    def __init__(self, what: str, total: int, done: int = 0) -> None:
        self.what, self.total, self.first = what, total, done
        self.started = self.shown = time.monotonic()

    def show(self, done: int, detail: str = "") -> None:
        now = time.monotonic()
        if now - self.shown < SECONDS_BETWEEN_LINES:
            return
        self.shown = now
        left = (now - self.started) * (self.total - done) / (done - self.first)
        print(f"  {self.what} {done}/{self.total}{detail}, {duration(left)} left", flush=True)
