"""Finding a kernel a name on Kaggle, and starting it there.

A name is a hash of the kernel and an attempt's number, and is pushed to once. So a push whose reply
was lost can be told from one that never arrived, and no output is ever an earlier version's.
"""

import json
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.kaggle.client import SITE, Client, NameUnusable, Refused, slug
from foldwise.kaggle.kernel import Kernel

MAX_UNUSABLE = 20  # unusable names in one call; more suggests that the cause lies elsewhere
LOG_LINES = 25


def start(
    client: Client,
    kernel: Kernel,
    scratch: Path,
    finished: bool = False,
    before_push: Callable[[str], None] = lambda ref: None,
) -> tuple[str, int]:
    """Returns the kernel's ref and version. A running one is reused, as is a `finished` one.

    A refused push leaves an empty kernel, which has no status and takes no later push. Such names
    are marked in `scratch`; without the mark, one more push finds that out again.
    """
    unusable = 0
    for attempt in count():
        ref = f"{client.user}/{kernel.slug(attempt)}"
        mark = scratch / "refused" / ref
        if mark.exists():
            continue
        status = client.status(ref)
        if status and not (status.active or (finished and status.state == "COMPLETE")):
            continue
        before_push(ref)
        try:
            version = 1 if status else _push(client, kernel, ref, scratch)
            break
        except Refused as error:
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
            unusable += 1
            if not isinstance(error, NameUnusable) or unusable == MAX_UNUSABLE:
                raise
    return ref, version


def _push(client: Client, kernel: Kernel, ref: str, scratch: Path) -> int:
    """Upload what Kaggle lacks, and push. Returns the version."""
    uploaded = [
        client.dataset(slug(bundle.label, bundle.hash), bundle.write_into, scratch)
        for bundle in kernel.bundles
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, kernel.file_name).write_text(kernel.source, encoding="utf-8")
        Path(folder, "kernel-metadata.json").write_text(json.dumps(kernel.metadata(ref, uploaded)))
        seconds = round(kernel.hours * 3600) if kernel.hours else None
        version = client.push(Path(folder), ref, seconds)
    print(f"Started {SITE}/code/{ref}", flush=True)
    return version


def failure(client: Client, ref: str) -> FoldwiseError:
    status = client.status(ref)
    ending = " ".join([status.state, status.failure]).strip() if status else "no status"
    tail = "".join(f"\n    {line}" for line in client.log(ref).splitlines()[-LOG_LINES:])
    return FoldwiseError(
        f"{SITE}/code/{ref} ended with {ending}; its log ends:{tail or ' (empty)'}"
    )
