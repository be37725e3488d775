"""The stages of `dvc repro`, and what they share."""

import os

# PyTorch reads this once, as it loads. Without huge pages, a CPU spends up to a quarter of a
# training step on page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
