"""The training loop of every neural model, and the loop that predicts with one."""

import math
import time
from collections.abc import Callable
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import torch

from foldwise.core import deadline
from foldwise.core.dataset import Index, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.progress import Progress
from foldwise.nn import checkpoint
from foldwise.nn.batches import Examples, prediction_batches
from foldwise.nn.config import Training
from foldwise.nn.step import LOSS_SCALE, Learner, Step

CURVE_POINTS = 50
SCALE_STEPS = 20  # steps between checks of the loss scale, at most
SNAPSHOTS = 8  # copies of the weights that `average` takes the mean of
# Tokens in a batch at prediction: few enough to stay in a CPU's cache, or enough to fill a GPU.
PREDICTION_TOKENS = {"cpu": 2048, "cuda": 32768}


def rate(settings: Training, step: int, steps: int) -> float:
    """The fraction of the peak learning rate at a step."""
    warmup_steps = round(settings.warmup * steps)
    if step < warmup_steps:
        return (step + 1) / warmup_steps
    return 1.0 if settings.schedule == "constant" else (steps - step) / (steps - warmup_steps)


def _record_loss(step: Step, state: checkpoint.State) -> None:
    """The mean since the last point of the curve, without steps that the fp16 scaler skipped."""
    total, count = step.totals.tolist()
    step.totals.zero_()
    if not math.isfinite(total):
        advice = "" if step.learner.device.precision == "fp32" else ", or set `precision: fp32`"
        raise FoldwiseError(
            f"training diverged by step {state.steps} (loss {total}): lower `learning_rate`{advice}"
        )
    if count:
        state.history.append({"step": state.steps, "loss": round(total / count, 5)})


def _leave_fp16_if_it_keeps_overflowing(step: Step, steps: int) -> None:
    """Each skipped step halves the loss scale. That cannot cure activations that overflow, and
    the scale would sink until all gradients round to zero. A short run can spare fewer steps.
    """
    halvings = min(8, max(2, steps // 10))
    if step.scaler.is_enabled() and step.scaler.get_scale() <= LOSS_SCALE / 2**halvings:
        print("  fp16 keeps overflowing: going on in fp32", flush=True)
        step.use_fp32()


def train(
    step: Step,
    examples: Examples,
    epochs: list[list[Index]],
    scratch: Path,
    validate: Callable[[], float] | None = None,
) -> checkpoint.State:
    """Take each epoch's batches in turn. With `validate`, end on the best-scoring epoch."""
    settings, learner, saved = step.settings, step.learner, scratch / "checkpoint.safetensors"
    batches, epoch_ends = list(chain(*epochs)), set(accumulate(map(len, epochs)))
    state = checkpoint.restore(saved, step)
    progress = Progress("step", len(batches), state.steps)
    interval = math.ceil(len(batches) / CURVE_POINTS)
    fractions = 1 - np.linspace(0, settings.average, SNAPSHOTS if settings.average else 0)
    snapshots = np.unique(np.ceil(fractions * len(batches))).tolist()
    saved_at = time.monotonic()
    print(f"  training on {step}", flush=True)
    learner.train()
    for batch in batches[state.steps :]:
        step(examples, batch, rate(settings, state.steps, len(batches)))
        state.steps += 1
        if state.steps % interval == 0:  # reading the loss waits for the GPU, so not every step
            _record_loss(step, state)
        if state.steps % min(interval, SCALE_STEPS) == 0:
            _leave_fp16_if_it_keeps_overflowing(step, len(batches))
        progress.show(state.steps, "".join(f", loss {h['loss']:.3f}" for h in state.history[-1:]))
        if validate and state.steps in epoch_ends:
            state.epoch_scores.append(validate())
            learner.train()
            if state.epoch_scores[-1] == max(state.epoch_scores):
                state.final_weights = checkpoint.weights_of(learner)
        if state.steps in snapshots:
            fraction = 1 / (1 + snapshots.index(state.steps))
            for name, now in checkpoint.weights_of(learner).items():
                mean = state.final_weights.setdefault(name, now)
                mean += fraction * (now - mean).nan_to_num() if now.is_floating_point() else 0
        stopping = deadline.passed()
        if stopping or time.monotonic() - saved_at >= settings.checkpoint_seconds:
            checkpoint.save(saved, step, state)
            saved_at = time.monotonic()
        if stopping:
            raise deadline.OutOfTime(
                f"stopped at step {state.steps} of {len(batches)}, with a checkpoint"
            )
    if state.final_weights:
        learner.load_state_dict(state.final_weights)
    return state


@torch.no_grad()
def predict(learner: Learner, examples: Examples, tokens: int | None = None) -> Predictions:
    learner.eval()
    tokens = tokens or PREDICTION_TOKENS[learner.device.kind]
    batches = list(prediction_batches(examples.lengths, tokens))
    progress = Progress("prediction batch", len(batches))
    outputs, finite = [], []

    def predict_batch(index: Index, fp32: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
        """Predictions, and whose logits are finite: a sigmoid would hide an infinite one."""
        if deadline.passed():
            raise deadline.OutOfTime("stopped while predicting")
        batch = learner.tensors(examples.batch(index))
        logits = learner(batch, fp32=True) if fp32 else learner(batch)
        return learner.objective.predictions(logits, batch), logits.flatten(1).isfinite().all(1)

    try:
        for index in batches:
            predictions, is_finite = predict_batch(index)
            outputs.append(predictions)
            finite.append(is_finite)
            progress.show(len(outputs))
        if learner.device.precision == "fp16":  # afterwards, since each check waits for the GPU
            for index, predictions, is_finite in zip(batches, outputs, finite, strict=True):
                if not is_finite.all():
                    predictions[~is_finite] = predict_batch(index, fp32=True)[0][~is_finite]
    except torch.OutOfMemoryError:
        if tokens <= examples.lengths.max():
            raise
    else:
        pairs = zip(batches, outputs, strict=True)
        return examples.collect([(index, output.cpu().numpy()) for index, output in pairs])
    return predict(learner, examples, tokens // 2)
