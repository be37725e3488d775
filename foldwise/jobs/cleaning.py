"""How a job finds and applies the cleaner that `preprocess@N` fitted for its run."""

from dataclasses import replace
from pathlib import Path

from foldwise.cleaning.maps import CLEANER_FILE
from foldwise.config.run import Run
from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, read_json
from foldwise.core.paths import Paths

CLEANERS = "cleaners"  # in `work/N/preprocessed`, with a folder for each run that cleans


def cleaner_folder(name: str, run: Run) -> Path | None:
    """Where the run's fitted cleaner is, or None if the run does not clean."""
    return Paths(run.competition).preprocessed / CLEANERS / name if run.clean else None


def cleaner_digest(name: str, run: Run) -> str | None:
    """A hash of what the run's cleaner does to a text: its steps, and the maps that they use."""
    if (folder := cleaner_folder(name, run)) is None:
        return None
    saved = read_json(folder / CLEANER_FILE) if (folder / CLEANER_FILE).is_file() else {}
    if set(saved.get("steps", ())) != set(run.clean):
        raise FoldwiseError(
            f"no cleaner is fitted yet for the `clean` steps of {name}: "
            f"run `dvc repro preprocess@{run.competition}`"
        )
    return digest([saved[key] for key in ("version", "steps", "english", "contractions", "fixes")])


def cleaned(rows: Dataset, folder: Path) -> Dataset:
    """The rows with each text field cleaned by the cleaner in `folder`."""
    from foldwise.cleaning.cleaner import Cleaner  # runs that do not clean need no Polars

    cleaner = Cleaner.load(folder)
    texts = {column: cleaner.apply(rows.frame[column]) for column in rows.text_columns}
    return replace(rows, frame=rows.frame.assign(**texts))
