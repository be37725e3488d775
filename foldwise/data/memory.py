"""Whether a competition's targets and predictions, a number per row and class, fit in memory."""

import os
import resource
from collections.abc import Mapping
from pathlib import Path

from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError

BASE_BYTES = 500_000_000  # Python, its libraries and the texts
# For each row and class, at the peak of `quick`: in the report for training rows, and for the
# others when the folds' predictions are averaged.
TRAIN_BYTES, OTHER_BYTES = 90, 60
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available() -> int:
    """The machine's memory in bytes, or a container's or `ulimit -v`'s limit if that is less."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    texts = (path.read_text().strip() for path in map(Path, CONTAINER_LIMITS) if path.exists())
    limits += [int(text) for text in texts if text.isdigit()]
    return min(limit for limit in limits if limit > 0)


def check(parts: Mapping[str, Dataset], subsample: int | None = None) -> None:
    """Refuse rows and classes that cannot fit, and say how many would."""
    task = parts["train"].task
    if task.per_character:
        return
    train = min(len(parts["train"]), subsample or len(parts["train"]))
    others = sum(len(rows) for part, rows in parts.items() if part != "train")
    per_class = max(train * TRAIN_BYTES, others * OTHER_BYTES)
    needed, memory = BASE_BYTES + task.width * per_class, available()
    if needed <= memory:
        return
    spare = max(memory - BASE_BYTES, 0)
    steps = []
    if others * OTHER_BYTES * task.width > spare:
        steps.append("add a smaller test file and answer the rest in parts with `foldwise predict`")
    elif rows := spare // (task.width * TRAIN_BYTES):
        steps.append(f"pass --subsample {rows}")
    if (classes := spare // per_class) >= 2:
        steps.append(f"merge or drop rare classes until {classes:,} are left")
    raise FoldwiseError(
        f"{train:,} training and {others:,} other rows by {task.width:,} classes need about "
        f"{needed / 1e9:.1f} GB of memory, and this machine has {memory / 1e9:.1f} GB: "
        + ", or ".join([*steps, "use a larger machine"])
    )
