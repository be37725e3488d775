"""From a text competition's files to a submission, with a CV score that holds."""

import os

# PyTorch reads this once, as it loads. Without huge pages, a CPU spends up to a quarter of a
# training step on page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
