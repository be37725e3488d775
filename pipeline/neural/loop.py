"""The training loop of every neural model, and the loop that scores with one."""

import math
import time
from collections.abc import Callable
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import torch

from pipeline.errors import UserError
from pipeline.neural import checkpoint
from pipeline.neural.batches import Examples, scoring_batches
from pipeline.neural.step import Learner, Step
from pipeline.progress import Progress
from pipeline.rows import Index, Scores
from pipeline.settings.neural import Training

CURVE_POINTS = 50
SNAPSHOTS = 8  # of the weights, under `average`
# Tokens in a scoring batch: on a CPU few enough to stay in its cache, on a GPU enough to fill it.
SCORING_TOKENS = {"cpu": 2048, "cuda": 32768}


def rate(settings: Training, step: int, steps: int) -> float:
    """The share of the peak learning rate at a step."""
    rise = round(settings.warmup * steps)
    if step < rise:
        return (step + 1) / rise
    return 1.0 if settings.schedule == "constant" else (steps - step) / (steps - rise)


def train(
    step: Step,
    examples: Examples,
    epochs: list[list[Index]],
    scratch: Path,
    judge: Callable[[], float] | None = None,
) -> checkpoint.State:
    """Take each epoch's batches in turn. With a `judge`, end on the epoch that it rates highest."""
    settings, learner, saved = step.settings, step.learner, scratch / "checkpoint.safetensors"
    batches, epoch_ends = list(chain(*epochs)), set(accumulate(map(len, epochs)))
    state = checkpoint.restore(saved, step)
    progress = Progress("step", len(batches), state.steps)
    interval = math.ceil(len(batches) / CURVE_POINTS)
    shares = 1 - np.linspace(0, settings.average, SNAPSHOTS if settings.average else 0)
    snapshots = np.unique(np.ceil(shares * len(batches))).tolist()
    saved_at = time.monotonic()
    learner.train()
    for batch in batches[state.steps :]:
        step(examples, batch, rate(settings, state.steps, len(batches)))
        state.steps += 1
        if state.steps % interval == 0:  # reading the loss waits for the GPU, so not every step
            loss = step.loss.item() / interval
            step.loss.zero_()
            if not math.isfinite(loss):
                raise UserError(
                    f"training diverged by step {state.steps} (loss {loss}): "
                    "lower `learning_rate`, or set `precision: fp32`"
                )
            state.history.append({"step": state.steps, "loss": round(loss, 5)})
        progress.show(state.steps, "".join(f", loss {h['loss']:.3f}" for h in state.history[-1:]))
        if judge and state.steps in epoch_ends:
            state.epoch_scores.append(judge())
            learner.train()
            if state.epoch_scores[-1] == max(state.epoch_scores):
                state.final_weights = checkpoint.weights_of(learner)
        if state.steps in snapshots:
            share = 1 / (1 + snapshots.index(state.steps))
            for name, now in checkpoint.weights_of(learner).items():
                mean = state.final_weights.setdefault(name, now)
                mean += share * (now - mean).nan_to_num() if now.is_floating_point() else 0
        if time.monotonic() - saved_at >= settings.checkpoint_seconds:
            checkpoint.save(saved, step, state)
            saved_at = time.monotonic()
    if state.final_weights:
        learner.load_state_dict(state.final_weights)
    return state


@torch.no_grad()
def score(learner: Learner, examples: Examples, tokens: int | None = None) -> Scores:
    learner.eval()
    tokens = tokens or SCORING_TOKENS[learner.device.kind]
    batches = list(scoring_batches(examples.lengths, tokens))
    progress = Progress("scoring batch", len(batches))
    outputs = []
    try:
        for index in batches:
            batch = learner.tensors(examples.batch(index))
            outputs.append(learner.objective.scores(learner(batch), batch))
            progress.show(len(outputs))
    except torch.OutOfMemoryError:
        if tokens <= examples.lengths.max():
            raise
    else:
        pairs = zip(batches, outputs, strict=True)
        return examples.collect([(index, output.cpu().numpy()) for index, output in pairs])
    return score(learner, examples, tokens // 2)
