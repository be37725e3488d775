"""A stored job is verified before it is reused, and done again if it is damaged."""

import stat
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

from foldwise.core import checksums
from foldwise.core.files import remove
from foldwise.jobs.job import Job


def discard_damaged(job: Job) -> bool:
    """Whether there was damage. A sound model stays, and only has to make its predictions again."""
    model = [job.model_folder] if job.model_folder.exists() else []
    present = [file for file in (job.about_file, job.predictions_file) if file.exists()]
    damaged = checksums.damaged(job.folder, model + present)
    for file in filter(Path.exists, damaged):
        # DVC's cache holds a link to the same file, and checks it only if it is writable.
        with suppress(PermissionError):
            file.chmod(file.stat().st_mode | stat.S_IWUSR)
    if damaged:
        print(f"{job}: {damaged[0]} is damaged, and is made again")
        remove(job.predictions_file if damaged == [job.predictions_file] else job.folder)
    for checkpoint in job.scratch.glob("[!.]*.safetensors"):
        try:
            safe_open(checkpoint, "numpy")
        except SafetensorError:
            print(f"{job}: {checkpoint} is damaged, so the job starts over")
            remove(checkpoint)
    return bool(damaged)
