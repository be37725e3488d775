"""`foldwise kaggle`: export, submit, and training by hand."""

import re
import tempfile
import zipfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from foldwise import params
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest_file, read_json, replacing_folder
from foldwise.core.paths import Paths
from foldwise.core.workspace import located, relative
from foldwise.ensemble import freshness
from foldwise.ensemble.blend import saved_summary
from foldwise.jobs.job import Job
from foldwise.jobs.plan import plan
from foldwise.kaggle import pushing
from foldwise.kaggle.client import SITE, Client
from foldwise.kaggle.export import Export
from foldwise.kaggle.infer import CV, output_name
from foldwise.kaggle.kernel import Kernel
from foldwise.kaggle.standalone import Standalone
from foldwise.kaggle.submitting import Leaderboard, wait_for_kernel, wait_for_score
from foldwise.kaggle.trainer import Trainer
from foldwise.params import Params
from foldwise.runners.shipping import missing_result, receive


def run(args: Namespace) -> None:
    actions = {"export": export, "submit": submit, "notebook": notebook, "pull": pull}
    settings = params.load()
    if args.action in ("export", "submit") and not settings.competition(args.name).data.test:
        raise FoldwiseError(f"{args.name} has no test file to answer: name one under `data.test`")
    actions[args.action](settings, args)


def _slug(settings: Params, args: Namespace) -> str:
    known = settings.competition(args.name).slug or Leaderboard(args.name).competition
    return str(args.competition or known or args.name)


def _push(client: Client, kernel: Kernel, name: str) -> tuple[str, int]:
    return pushing.start(client, kernel, Paths(name).work / "kaggle", finished=True)


def export(settings: Params, args: Namespace) -> None:
    exported = (Standalone if args.train else Export)(settings, args.name)
    kernel = exported.kernel(_slug(settings, args), args.machine)
    with replacing_folder(folder := located(f"submissions/{args.name}-kernel")) as draft:
        kernel.write(draft)
    megabytes = sum(file.stat().st_size for file in folder.glob("input/*")) / 1e6
    reads = "only the competition's files" if args.train else f"{megabytes:,.1f} MB in input/"
    print(
        f"Wrote {relative(folder / kernel.file_name)} "
        f"({kernel.size / 1e3:,.0f} kB), which reads {reads}"
    )
    print(exported.estimate())
    if args.push:
        ref, _ = _push(Client(), kernel, args.name)
        command = f"foldwise kaggle submit {args.name} {'--train' if args.train else '--kernel'}"
        print(f"It is at {SITE}/code/{ref}; `{command}` sends it")


def submit(settings: Params, args: Namespace) -> None:
    competition, slug = settings.competition(args.name), _slug(settings, args)
    file, board, kernel = located(competition.submission), Leaderboard(args.name), None
    if args.train:
        kernel = Standalone(settings, args.name).kernel(slug, args.machine)
    else:
        freshness.require_submission(settings, args.name)
        summary = saved_summary(Paths(args.name).blend)
    client = Client()
    about, version = client.about(slug), None
    if about is None:
        print(f"Kaggle does not describe '{slug}'; if it has another name, pass --competition")
    if not kernel and (args.kernel or (about and about.is_kernels_submissions_only)):
        kernel = Export(settings, args.name).kernel(slug, args.machine)
    if kernel:
        version = _push(client, kernel, args.name)
        wait_for_kernel(client, version[0])
        file = Path(output_name(competition))
        if args.train:
            summary = _kernel_cv(client, version[0])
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
    print(f"{board}\nThis table is in {relative(board.path)}")


def _kernel_cv(client: Client, ref: str) -> dict[str, Any]:
    """A kernel that trains has a CV score of its own, whatever was trained here."""
    with tempfile.TemporaryDirectory() as folder:
        client.output(ref, Path(folder), re.escape(CV))
        if not Path(folder, CV).exists():
            raise FoldwiseError(
                f"the output of {SITE}/code/{ref} has no {CV}, so it was not submitted"
            )
        return read_json(Path(folder, CV))


def _unfinished(settings: Params, name: str) -> list[Job]:
    run = settings.run(name)
    needs = [
        f"preprocess@{run.competition}",
        f"features@{run.competition}",
        *(f"train@{parent}" for parent in run.parents),
    ]
    try:
        jobs = [job for job in plan(settings, name) if not job.done]
    except FileNotFoundError:
        raise FoldwiseError(f"{name} lacks its inputs: run `dvc repro {' '.join(needs)}`") from None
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
            raise missing_result(args.source, jobs[0])
    done = sum(job.done for job in jobs)
    then = "dvc repro" if done == len(jobs) else f"foldwise kaggle notebook {args.name}"
    print(f"Took {done} of {len(jobs)} unfinished jobs of {args.name}; now run `{then}`")


def _download(source: str, folder: Path) -> None:
    ref = source.removeprefix(f"{SITE}/code/")
    if not re.fullmatch(r"[\w-]+/[\w-]+(/\d+)?", ref):
        raise FoldwiseError(f"'{source}' is no folder, .zip file or OWNER/KERNEL")
    client = Client()
    status = client.status(ref)
    if status is None or status.active:
        raise FoldwiseError(f"{ref} has no finished version: check the name, or wait for it to end")
    client.output(ref, folder)
