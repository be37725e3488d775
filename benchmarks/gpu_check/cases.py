"""What is checked and timed. This module loads no library, so a result file can always list it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

NOT_MEASURED = "not measured"
Result = dict[str, Any]  # `status`, often a `reason`, and figures


@dataclass(frozen=True)
class Setup:
    folder: Path  # temporary, for the encoders that are made
    encoder: str | None
    rows: Path | None
    text: str
    target: str


@dataclass(frozen=True)
class Check:
    """A short training on the GPU. Its plain version is the same on the CPU, eager and in fp32."""

    model: str
    precision: str
    keys: dict[str, Any] = field(default_factory=dict)
    kind: str = "binary"  # or "pairs" or "spans"
    resumes: bool = False  # it is stopped halfway, and held to the same training in one go


@dataclass(frozen=True)
class Race:
    """Fine-tuning beside `Trainer`."""

    batch_size: int
    words: int  # in the median text
    max_length: int
    goal: float  # times as fast as `Trainer`


CHECKS = {
    "graphs": Check("transformer", "fp32"),
    "fp16": Check("transformer", "fp16"),
    "bf16": Check("transformer", "bf16"),
    "crf": Check("transformer", "fp32", {"crf": True}, "spans"),
    "crf-fp16": Check("transformer", "fp16", {"crf": True}, "spans"),
    "lstm-gru": Check("lstm-gru", "auto"),
    "birnn": Check("birnn", "auto", kind="pairs"),
    "reader": Check("reader", "auto", kind="pairs"),
    "bimpm": Check("bimpm", "auto", {"perspectives": 4}, "pairs"),
    "resuming": Check("transformer", "fp32", resumes=True),
    "resuming-fp16": Check("transformer", "fp16", resumes=True),
}
RACES = {
    "short-32": Race(32, 13, 128, goal=5),
    "short-256": Race(256, 13, 128, goal=3),
    "long": Race(16, 400, 512, goal=2),
}
