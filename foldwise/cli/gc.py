"""`foldwise gc`: free the disk of jobs that no run uses any more, and of removed competitions."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import remove
from foldwise.core.paths import WORK, Paths
from foldwise.core.workspace import located
from foldwise.ensemble.blend import Blend
from foldwise.jobs.plan import plan
from foldwise.jobs.results import RunResult, predictions_name


def run(args: Namespace) -> None:
    settings = params.load()
    unused = [path for name in settings.competitions for path in _unused(settings, name)]
    removed = _removed_competitions(settings)
    unused += removed
    files = (file for path in unused for file in [path, *path.rglob("*")] if file.is_file())
    size = sum({(stat := file.stat()).st_ino: stat.st_size for file in files}.values())
    for path in unused:
        print(path)
        if not args.dry_run:
            remove(path)
    print(f"{'Would delete' if args.dry_run else 'Deleted'} {size / 1e6:.1f} MB.")
    for data in (located("data") / folder.name for folder in removed):
        if data.exists():
            print(f"{data} is kept, as it cannot be made again. Delete it with {data}.dvc.")
    if unused:
        print("DVC's cache holds on to the same files until `dvc gc --workspace`.")


def _removed_competitions(settings: params.Params) -> list[Path]:
    """Their folders in work/. One that no stage made is the user's, and stays."""
    known = {name.lower() for name in settings.competitions}  # a disk may ignore case
    found = (Paths(folder.name) for folder in sorted(located(WORK).glob("[!.]*")))
    return [
        paths.work
        for paths in found
        if paths.competition.lower() not in known
        and ((paths.prepared / "about.json").exists() or any(paths.jobs.glob("*/about.json")))
    ]


def _unused(settings: params.Params, name: str) -> Iterator[Path]:
    """All but the jobs behind the present results, and those that `dvc repro` would go on with."""
    paths, runs = Paths(name), settings.runs_of(name)
    current = {run: RunResult.of(run, entry) for run, entry in runs.items()}
    finished = {run for run, result in current.items() if result.manifest.exists()}
    # Until the blend is made again, `predict` still needs the runs in it.
    blended = Blend.load(paths.blend).members if paths.blend.is_dir() else []
    kept = set()
    for result in RunResult.on_disk(name):
        run = result.folder.name
        if run not in runs and set(runs).issuperset(blended):
            yield result.folder
        else:
            kept |= {(job["hash"], job["scoring"]) for job in result.jobs}
    for run, entry in runs.items():
        if paths.features.is_dir() and finished.issuperset(entry.parents):
            with suppress(FoldwiseError):  # an earlier stage has yet to make what it reads
                kept |= {(job.hash, job.scoring) for job in plan(settings, run)}
    for folder in sorted(paths.jobs.glob("*")):
        used = {folder / predictions_name(scoring) for job, scoring in kept if job == folder.name}
        yield from sorted(set(folder.glob(predictions_name("*"))) - used) if used else [folder]
