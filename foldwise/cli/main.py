"""The `foldwise` command's process: Ctrl-C, cut-off bytecode and garbage collection."""

import gc
import importlib
import signal
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from pathlib import Path
from types import CodeType, FrameType


def _mend_bytecode() -> None:
    """On a full disk, Python keeps a cut-off `.pyc`, and then fails on it at every import."""
    load = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        try:
            return load(self, fullname)
        except (EOFError, ValueError):
            Path(cache_from_source(self.path)).unlink(missing_ok=True)
            return load(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _interrupt(number: int, frame: FrameType | None) -> None:
    """A second Ctrl-C ends the process at once, which loses no more than the first."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise KeyboardInterrupt


def main() -> int:
    _mend_bytecode()
    handled = signal.getsignal(signal.SIGINT) is signal.default_int_handler  # not in the background
    if handled:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        status = _hand_over()
    except (Exception, KeyboardInterrupt):
        # Compiled libraries turn Ctrl-C into errors of their own, which hide the cause.
        if not handled or signal.getsignal(signal.SIGINT) is _interrupt:
            raise
        print("foldwise: interrupted; finished work is kept", file=sys.stderr)
        status = 130
    if handled:  # while Python shuts down and waits for its threads
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return status


def _hand_over() -> int:
    # Each stage is a short process, which would spend a tenth of itself looking for garbage
    # among the objects that its libraries make, while they load and when it ends.
    gc.set_threshold(100_000)
    status: int = importlib.import_module("foldwise.cli.commands").main()
    gc.freeze()
    return status
