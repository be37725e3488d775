"""`foldwise kaggle`: export, submit, and training by hand."""

import re
import tempfile
import zipfile
from argparse import Namespace
from pathlib import Path

from pipeline import params
from pipeline.errors import UserError
from pipeline.files import digest_file, replacing_folder
from pipeline.jobs.job import Job
from pipeline.jobs.plan import plan
from pipeline.kaggle.client import SITE, Client
from pipeline.kaggle.export import Export
from pipeline.kaggle.infer import output_name
from pipeline.kaggle.kernel import Kernel
from pipeline.kaggle.submitting import Leaderboard, wait_for_kernel, wait_for_score
from pipeline.kaggle.training import Trainer
from pipeline.params import Params
from pipeline.paths import Paths
from pipeline.runners.shipping import receive, unexpected
from pipeline.scoring.blend import saved_summary


def run(args: Namespace) -> None:
    actions = {"export": export, "submit": submit, "notebook": notebook, "pull": pull}
    actions[args.action](params.load(), args)


def _slug(settings: Params, args: Namespace) -> str:
    known = settings.competition(args.name).slug or Leaderboard(args.name).competition
    return str(args.competition or known or args.name)


def _push(client: Client, kernel: Kernel, name: str) -> tuple[str, int]:
    ref = kernel.ref(client, finished=True)
    return ref, kernel.start(client, ref, Paths(name).work / "kaggle")


def export(settings: Params, args: Namespace) -> None:
    exported = Export(settings, args.name)
    kernel = exported.kernel(_slug(settings, args), args.machine)
    with replacing_folder(folder := Path("submissions", f"{args.name}-kernel")) as draft:
        kernel.write(draft)
    megabytes = sum(file.stat().st_size for file in (folder / "input").iterdir()) / 1e6
    print(f"Wrote {folder / kernel.file_name}, and {megabytes:,.1f} MB that it reads in input/")
    print(exported.estimate())
    if args.push:
        ref, _ = _push(Client(), kernel, args.name)
        print(f"It is at {SITE}/code/{ref}; `foldwise kaggle submit` sends it")


def submit(settings: Params, args: Namespace) -> None:
    competition, blend = settings.competition(args.name), Paths(args.name).blend
    file = Path(competition.submission)
    if not (file.exists() and blend.is_dir()):
        raise UserError(f"{args.name} has no submission yet: run `dvc repro`")
    summary, slug, board = saved_summary(blend), _slug(settings, args), Leaderboard(args.name)
    client = Client()
    about, version = client.about(slug), None
    if about is None:
        print(f"Kaggle does not describe '{slug}'; if it has another name, pass --competition")
    if args.kernel or (about and about.is_kernels_submissions_only):
        version = _push(client, Export(settings, args.name).kernel(slug, args.machine), args.name)
        wait_for_kernel(client, version[0])
        file = Path(output_name(competition))
    # The mark names what is sent, so that the same thing is never sent twice.
    mark = f"[{version[0][-12:] if version else digest_file(file)[:12]}]"
    words = [f"CV {summary['metric']} {summary['cv']:.4f}", args.message, mark]
    message = " ".join(filter(None, words))
    ref = client.submit(slug, file, message, mark, version)
    cv = round(summary["cv"], 5)
    board.add(ref, competition=slug, metric=summary["metric"], cv=cv, message=message)
    wait_for_score(client, board, ref)
    for earlier in board.pending():
        board.update(client, earlier)
    print(f"{board}\nThis table is in {board.path}")


def _unfinished(settings: Params, name: str) -> list[Job]:
    run = settings.run(name)
    needs = [f"features@{run.competition}", *(f"train@{parent}" for parent in run.parents)]
    try:
        jobs = [job for job in plan(settings, name) if not job.done]
    except FileNotFoundError:
        raise UserError(f"{name} lacks its inputs: run `dvc repro {' '.join(needs)}`") from None
    if not jobs:
        print(f"Every job of {name} is finished")
    return jobs


def notebook(settings: Params, args: Namespace) -> None:
    if not (jobs := _unfinished(settings, args.name)):
        return
    kernel = Trainer(jobs[0]).kernel(jobs[: jobs[0].run.kaggle.jobs])
    with replacing_folder(folder := jobs[0].paths.work / "kaggle" / args.name) as draft:
        kernel.write(draft)
    inputs = " and ".join(["that dataset", *kernel.datasets, *kernel.models])
    print(
        f"1. Upload the files in {folder / 'input'} as a private dataset at {SITE}/datasets\n"
        f"2. Import {folder / kernel.file_name} at {SITE}/code, and attach {inputs}\n"
        f"3. Choose the machine ({kernel.machine}), turn internet "
        f"{'on' if kernel.internet else 'off'}, and Save & Run All\n"
        f"4. Run `foldwise kaggle pull {args.name} OWNER/KERNEL`, then `dvc repro`"
    )


def pull(settings: Params, args: Namespace) -> None:
    if not (jobs := _unfinished(settings, args.name)):
        return
    source = args.cwd / args.source
    with tempfile.TemporaryDirectory(dir=jobs[0].paths.work) as folder:
        output = source if source.is_dir() else Path(folder)
        if zipfile.is_zipfile(source):
            with zipfile.ZipFile(source) as archive:
                archive.extractall(output)
        elif not source.is_dir():
            _download(args.source, output)
        if not receive(jobs, output):
            raise unexpected(args.source, jobs[0])
    done = sum(job.done for job in jobs)
    then = "dvc repro" if done == len(jobs) else f"foldwise kaggle notebook {args.name}"
    print(f"Took {done} of {len(jobs)} unfinished jobs of {args.name}; now run `{then}`")


def _download(source: str, folder: Path) -> None:
    ref = source.removeprefix(f"{SITE}/code/")
    if not re.fullmatch(r"[\w-]+/[\w-]+(/\d+)?", ref):
        raise UserError(f"'{source}' is no folder, .zip file or OWNER/KERNEL")
    client = Client()
    status = client.status(ref)
    if status is None or status.active:
        raise UserError(f"{ref} has no finished version: check the name, or wait for it to end")
    client.output(ref, folder)
