"""Fine-tuning beside `Trainer`, on the same rows, for as many steps as the time allows.

Each side loads the encoder, tokenises and trains every weight for one epoch. The goals are for the
steps after the first few, in which we capture and check the graphs, as real training is far longer
than there is time for here. The whole time is reported too.
"""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks import tuned_trainer
from benchmarks.gpu_check import inputs
from benchmarks.gpu_check.cases import NOT_MEASURED, Race, Result, Setup
from benchmarks.gpu_check.training import train
from foldwise.core import deadline
from foldwise.core.dataset import Dataset, Predictions
from foldwise.nn.device import Device

UNTIMED_STEPS, MOST_STEPS, MOST_ROWS = 8, 1000, 100_000
HELD_OUT, LEARNING_RATE = 256, 3e-5


def _now() -> float:
    """Once the GPU has done all that is queued."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


class Clock:
    """It is told of each step's end, and waits for the GPU only after the `first` and `last`."""

    def __init__(self, first: int, last: int) -> None:
        self.first, self.last, self.steps = first, last, 0
        self.times: dict[int, float] = {}

    def tick(self) -> None:
        self.steps += 1
        if self.steps in (self.first, self.last):
            self.times[self.steps] = _now()

    @property
    def step_seconds(self) -> float:
        if self.steps != self.last:
            raise RuntimeError(f"{self.steps} steps were seen, and {self.last} expected")
        return (self.times[self.last] - self.times[self.first]) / (self.last - self.first)


# A side trains, and returns how to predict with the result, and any fallback to a slower path.
Outcome = tuple[Callable[[Dataset], Predictions], str | None]
Side = Callable[[Race, str, Dataset, str, Clock], Outcome]


def _ours(race: Race, encoder: str, rows: Dataset, scratch: str, clock: Clock) -> Outcome:
    keys = {"encoder": encoder, "epochs": 1, "learning_rate": LEARNING_RATE, "long_text": "head"}
    keys |= {"batch_size": race.batch_size, "max_length": race.max_length}
    # The training loop looks at the deadline after each step. `Trainer` saves no checkpoint either.
    with mock.patch.object(deadline, "passed", clock.tick):
        trained = train("transformer", keys | {"checkpoint_seconds": 1e9}, rows, Path(scratch))
    precision = Device.choose("auto").precision
    return trained.model.predict, trained.fallback(precision, clock.last)


def _trainer(race: Race, encoder: str, rows: Dataset, scratch: str, clock: Clock) -> Outcome:
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, num_labels=2, dtype=torch.float32
    )

    def tokenised(some: Dataset) -> list[dict[str, Any]]:
        encoded = tokenizer(some.text.tolist(), truncation=True, max_length=race.max_length)
        return [dict(zip(encoded, row, strict=True)) for row in zip(*encoded.values(), strict=True)]

    pairs = zip(tokenised(rows), rows.classes.tolist(), strict=True)
    pad = transformers.DataCollatorWithPadding(tokenizer, pad_to_multiple_of=8)
    arguments = tuned_trainer.arguments(scratch, race.batch_size, LEARNING_RATE)
    trainer = transformers.Trainer(network, arguments, pad, [x | {"labels": y} for x, y in pairs])
    trainer.remove_callback(transformers.PrinterCallback)

    class Ticking(transformers.TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            clock.tick()

    trainer.add_callback(Ticking())
    trainer.train()

    @torch.no_grad()
    def predict(some: Dataset) -> Predictions:
        examples, network = tokenised(some), trainer.model.eval()
        batches = (pad(examples[at : at + 16]) for at in range(0, len(examples), 16))
        logits = torch.cat([network(**batch.to(network.device)).logits for batch in batches])
        return logits.float().softmax(1)[:, 1:].cpu().numpy()

    return predict, None


@dataclass(frozen=True)
class Timing:
    seconds: float  # with loading and tokenising
    step_seconds: float
    gigabytes: float
    auc: float | None
    fallback: str | None


def _auc(rows: Dataset, predictions: Predictions) -> float | None:
    positive = rows.classes == 1
    if positive.all() or not positive.any() or not np.isfinite(predictions).all():
        return None
    ranks = pd.Series(predictions[:, 0]).rank()[positive]
    return round(float((ranks.mean() - (positive.sum() + 1) / 2) / (~positive).sum()), 4)


def _time(
    side: Side, race: Race, encoder: str, rows: Dataset, held: Dataset, clock: Clock
) -> Timing:
    gc.collect()
    if on_gpu := torch.cuda.is_available():
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    with TemporaryDirectory() as scratch:
        started = _now()
        predict, fallback = side(race, encoder, rows, scratch, clock)
        seconds = _now() - started
    gigabytes = torch.cuda.max_memory_reserved() / 1e9 if on_gpu else 0.0
    auc = _auc(held, predict(held.unlabelled()))
    return Timing(seconds, clock.step_seconds, gigabytes, auc, fallback)


def _rows(race: Race, setup: Setup, count: int, held_out: bool = False) -> Dataset:
    if setup.rows is None:
        vocabulary = (inputs.BASE if torch.cuda.is_available() else inputs.SMALL)[0]
        return inputs.made_up("binary", count, race.words, vocabulary, int(held_out))
    table = inputs.table(setup.rows, setup.text, setup.target)
    cut = min(HELD_OUT, len(table) // 5)
    return inputs.drawn_from(table[:cut] if held_out else table[cut:], count, race.words)


def run(race: Race, encoder: str, setup: Setup, seconds: float) -> Result:
    """A short trial loads the kernels, and shows how many steps fit into `seconds`."""
    end, on_gpu = time.monotonic() + seconds, torch.cuda.is_available()
    sides = {"ours": _ours} | ({"trainer": _trainer} if find_spec("accelerate") else {})
    untimed = UNTIMED_STEPS if on_gpu else 1
    held = _rows(race, setup, HELD_OUT if on_gpu else 16, held_out=True)

    def trial(steps: int) -> dict[str, Timing]:
        rows = _rows(race, setup, steps * race.batch_size)
        return {
            name: _time(side, race, encoder, rows, held, Clock(untimed, steps))
            for name, side in sides.items()
        }

    started, steps = time.monotonic(), 2 * untimed
    timings = trial(steps)
    spare = end - time.monotonic() - (time.monotonic() - started)  # after another such trial
    # The margin is for tokenising, and for `Trainer`'s steps, whose lengths vary.
    more = int(0.6 * spare / sum(timing.step_seconds for timing in timings.values()))
    if on_gpu and more > steps:
        steps = min(steps + more, MOST_STEPS, MOST_ROWS // race.batch_size)
        timings = trial(steps)
    result: Result = {"status": "timed", "figures": {"steps": steps, **_figures(race, timings)}}
    if "trainer" not in sides:
        result["reason"] = "`Trainer` needs `accelerate`, which is not installed"
    if fallback := timings["ours"].fallback:
        result |= {"status": "failed", "reason": fallback}
    return result


def _figures(race: Race, timings: dict[str, Timing]) -> dict[str, Any]:
    figures: dict[str, Any] = {
        name: {
            "seconds": round(timing.seconds, 2),
            "rows_per_second": round(race.batch_size / timing.step_seconds, 1),
            "peak_gigabytes": round(timing.gigabytes, 2),
            "held_out_auc": timing.auc,
        }
        for name, timing in timings.items()
    }
    if "trainer" not in timings:
        return figures | dict.fromkeys(["trainer", "times", "goal_met"], NOT_MEASURED)
    ours, theirs = timings["ours"], timings["trainer"]
    times = round(theirs.step_seconds / ours.step_seconds, 2)
    whole = round(theirs.seconds / ours.seconds, 2)
    return figures | {"times": times, "times_with_start_up": whole, "goal_met": times >= race.goal}
