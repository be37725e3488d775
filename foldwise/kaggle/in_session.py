"""What a training kernel does on Kaggle before and after the notebook's own cells."""

import json
import shutil
import threading
import time
from pathlib import Path
from typing import Any

from foldwise.core import deadline
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import write_json
from foldwise.core.workspace import opened
from foldwise.jobs.job import load_plan
from foldwise.kaggle.bootstrap import attached
from foldwise.nn import encoders
from foldwise.runners.shipping import ENCODER, EXECUTED

CLOCK = "clock.json"  # how long the session ran, which tells a time-out from a failure
ENDING = "ending.json"  # from a session that ended itself: whether time was up, and its GPUs
# Time left for the last checkpoint, and for Kaggle's own start: a fraction, up to these seconds.
MARGIN, LONGEST_MARGIN = 0.1, 1800
SHAPE = ("model_type", "vocab_size", "hidden_size", "num_hidden_layers", "dim", "d_model")


def stop_in_time(hours: float, started: float) -> None:
    """Kaggle may not keep the output of a session that it has to stop, so the jobs stop first."""
    limit = hours * 3600
    deadline.set_after(limit - min(MARGIN * limit, LONGEST_MARGIN) - (time.monotonic() - started))


def begin(kaggle: Path, workspace: Path, plan: str, encoder: dict[str, Any] | None) -> str:
    """Returns the plan's path. Jobs write straight into the output, so a failure loses none."""
    (path := workspace / "plan.json").write_text(plan)
    with opened(workspace):
        store = load_plan(path)[0].paths.jobs
    kept = kaggle / "working" / "jobs"
    kept.mkdir(exist_ok=True)
    if store.exists():
        shutil.copytree(store, kept, dirs_exist_ok=True)
        shutil.rmtree(store)
    store.parent.mkdir(parents=True, exist_ok=True)
    store.symlink_to(kept)
    if encoder:
        (workspace / ENCODER).parent.mkdir(exist_ok=True)
        (workspace / ENCODER).symlink_to(_encoder_folder(kaggle, **encoder))
    threading.Thread(target=_keep_time, args=(kaggle / "working" / CLOCK,), daemon=True).start()
    return str(path)


def end(kaggle: Path, gpus: list[str]) -> None:
    write_json(kaggle / "working" / ENDING, {"out_of_time": deadline.passed(), "gpus": gpus})
    # Kaggle saves the notebook as it runs, under a name that it leaves out of the output.
    if (running := kaggle / "working" / "__notebook__.ipynb").exists():
        shutil.copyfile(running, running.with_name(EXECUTED))


def shape_of(config: Path) -> list[Any]:
    values = json.loads(config.read_bytes())
    return [values.get(key) for key in SHAPE]


def _encoder_folder(kaggle: Path, name: str, commit: str | None, shape: list[Any]) -> Path:
    if commit:
        return encoders.files(name, commit)[0].parent
    matching = [
        config.parent for config in attached(kaggle, "config.json") if shape_of(config) == shape
    ]
    matching = [folder for folder in matching if folder.name == Path(name).name] or matching
    if len(matching) != 1:
        raise FoldwiseError(
            f"`kaggle.encoder` holds {len(matching)} encoders shaped like {name}, and must hold "
            "one: name another, or delete the key to upload your own copy"
        )
    return matching[0]


def _keep_time(path: Path) -> None:
    started = time.monotonic()
    while True:
        write_json(path, {"seconds": time.monotonic() - started})
        time.sleep(60)
