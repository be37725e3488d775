"""The state of unfinished training, from which it resumes as if never stopped."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from foldwise.core.files import replacing
from foldwise.nn.step import Step


@dataclass
class State:
    steps: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    epoch_scores: list[float] = field(default_factory=list)
    final_weights: dict[str, Tensor] = field(default_factory=dict)  # the best epoch's, or a mean


def weights_of(module: torch.nn.Module) -> dict[str, Tensor]:
    """A copy on the CPU, in which tied weights no longer share memory."""
    return {k: v.to("cpu", copy=True).contiguous() for k, v in module.state_dict().items()}


def save(path: Path, step: Step, state: State) -> None:
    sections = {
        "weights": weights_of(step.learner),
        "best": state.final_weights,
        "loop": {"totals": step.totals},
        "random": step.learner.device.random_state(),
        **step.optimizer.state_dict()["state"],
    }
    tensors = {f"{s}/{name}": v for s, section in sections.items() for name, v in section.items()}
    facts = [state.steps, state.history, state.epoch_scores, step.scaler.state_dict()]
    about = {"device": step.setup, "precision": step.learner.device.precision}
    with replacing(path) as draft:
        save_file(tensors, draft, {"facts": json.dumps(facts), **about})


def restore(path: Path, step: Step) -> State:
    if not path.exists():
        return State()
    with safe_open(path, "pt") as file:
        about = file.metadata()
    if about["device"] != step.setup:  # its batches and loss scale would be other ones
        print(f"  starting afresh, as the checkpoint is from {about['device']}", flush=True)
        return State()
    if about["precision"] != step.learner.device.precision:
        step.use_fp32()
    steps, history, epoch_scores, scaler = json.loads(about["facts"])
    sections: dict[str, dict[str, Tensor]] = {}
    for key, tensor in load_file(path).items():
        section, name = key.split("/")
        sections.setdefault(section, {})[name] = tensor.clone()
    step.learner.load_state_dict(sections["weights"])
    moments = {int(name): section for name, section in sections.items() if name.isdigit()}
    step.optimizer.load_state_dict({**step.optimizer.state_dict(), "state": moments})
    step.scaler.load_state_dict(scaler)
    step.totals.copy_(sections["loop"]["totals"])
    step.learner.device.set_random_state(sections["random"])
    print(f"  going on from the checkpoint at step {steps}", flush=True)
    return State(steps, history, epoch_scores, sections.get("best", {}))
