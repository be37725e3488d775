"""A paper's tables, ours beside theirs, as Markdown: `python -m benchmarks.papers PAPER DATA`.

Jobs are kept under their hashes in the work folder, so a stopped command resumes,
and rows that share a model train it once.
"""

import argparse
import contextlib
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import paper_tables
from benchmarks.paper_tables import Line, Table
from foldwise import params, presets
from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, read_arrays, read_json, remove
from foldwise.core.paths import Paths
from foldwise.core.workspace import located, opened
from foldwise.data.detect.recognise import recognise
from foldwise.data.prepared import Prepared
from foldwise.data.readers.sources import unpack
from foldwise.jobs.job import Job
from foldwise.jobs.plan import plan
from foldwise.jobs.workers import train
from foldwise.metrics import spans
from foldwise.metrics.builtin import column_auc, metric_named
from foldwise.presets import Entries, paper
from foldwise.stages import run_stage
from foldwise.text.vectors import MEMBER

Figures = dict[str, float]


def _held_out(job: Job) -> tuple[Dataset, Predictions]:
    rows = Prepared(job.paths.prepared).rows("train")
    return rows.take(rows.validated_in(job.fold)), read_arrays(job.predictions_file)["train"]


def stance_figures(job: Job) -> Figures:
    rows, predictions = _held_out(job)
    figures = {"test": metric_named("fnc").score(rows, predictions.argmax(axis=1))}
    epochs = read_json(job.about_file)["notes"].get("epoch_scores")
    return figures | ({"dev": max(epochs)} if epochs else {})


def quora_figures(job: Job) -> Figures:
    """Each half of the hold-out is decided by the threshold that suits the other half."""
    rows, predictions = _held_out(job)
    true, probability, half = rows.classes == 1, predictions[:, 0], np.arange(len(rows)) % 2 == 0
    trials = probability > np.linspace(0.02, 0.98, 49)[:, None]
    predicted = np.zeros(len(rows), bool)
    for own in (half, ~half):
        f1 = (trials & true)[:, ~own].sum(axis=1) / (trials[:, ~own].sum(axis=1) + true[~own].sum())
        predicted[own] = trials[f1.argmax(), own]
    hits = (predicted & true).sum()
    scores = spans.precision_recall_f1(np.array([hits, predicted.sum(), hits, true.sum()]))
    figures = {"Accuracy": float((predicted == true).mean()), "AUC": column_auc(true, probability)}
    return figures | dict(zip(("Precision", "Recall", "F1"), scores, strict=True))


def propaganda_figures(job: Job) -> Figures:
    """On the dev articles, with nothing tuned: a span is a run of characters above one half."""
    rows = Prepared(job.paths.prepared).rows("dev")
    marked = np.split(read_arrays(job.predictions_file)["dev"][:, 0] > 0.5, rows.starts[1:-1])
    found = (np.flatnonzero(np.diff(row, prepend=False, append=False)) for row in marked)
    sums = spans.overlaps(spans.flattened(rows.frame["answer"]), spans.flattened(found))
    return dict(zip(("Precision", "Recall", "F1"), spans.precision_recall_f1(sums), strict=True))


PAPERS: dict[str, tuple[Callable[[], list[Table]], Callable[[Job], Figures]]] = {
    "stance": (paper_tables.stance, stance_figures),
    "propaganda": (paper_tables.propaganda, propaganda_figures),
    "quora": (paper_tables.quora, quora_figures),
}


class Bench:
    """One paper's competition, prepared in the open workspace."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.name = args, args.paper
        source = located(f"data/{self.name}")
        remove(source)
        source.parent.mkdir(exist_ok=True)
        unpack(args.data, source)
        found = recognise(source, None, {}, {})
        self.competition: dict[str, Any] = {
            "source": f"data/{self.name}",
            "submission": f"{self.name}{found.suffix}",
            "metric": found.metric,
            "data": {key: value for key, value in found.data.items() if value not in (None, [])},
        }
        data = self._params({"any": {"model": "gbm"}}).competition(self.name).data
        self.competition["validation"] = paper.validation(data) | {"subsample": args.rows}
        self.preset = paper.runs(data, found.metric)
        run_stage("prepare", self._params(self.preset), self.name)
        remove(Paths(self.name).features)  # made again if a run wants them

    def _params(self, runs: Entries) -> params.Params:
        complete = presets.complete(self.name, runs)
        return params.parse({"competitions": {self.name: self.competition}, "runs": complete})

    def _entry(self, run: str, keys: dict[str, Any], first_seed: int = 0) -> dict[str, Any]:
        """The preset's run, with a line's and the command's changes."""
        args, entry = self.args, self.preset[run] | keys
        if "vectors" in entry and args.vectors:
            entry["vectors"] = args.vectors
        if entry.get("augment"):
            entry["synonyms"] = args.vectors[0] if args.vectors else paper.GLOVE
        if "encoder" in entry and args.encoder:
            entry["encoder"] = args.encoder
        entry |= args.set.get(entry["model"], {}) | args.set.get(run, {})
        return entry | {"seeds": [first_seed + seed for seed in range(args.seeds)]}

    def jobs(self, line: Line, learn: bool) -> list[Job]:
        """A line's finished jobs, or none."""
        entry, runs = self._entry(line.run, line.keys), {}
        for gate in entry.get("gate", ()):
            # Other seeds, so that gates differ even when one encoder stands in for them all.
            gate_entry = self._entry(gate, line.gate_keys, 100 * list(self.preset).index(gate))
            runs[f"{gate}-{digest(gate_entry)[:6]}"] = gate_entry
        runs[line.run] = entry | ({"gate": list(runs)} if runs else {})
        settings = self._params(runs)
        if any(run.clean for run in settings.runs.values()):
            run_stage("preprocess", settings, self.name)
        for name, run in settings.runs_of(self.name).items():
            if run.uses_features and not Paths(self.name).features.exists():
                run_stage("features", settings, self.name)
            jobs = plan(settings, name)
            if learn:
                train([job for job in jobs if not job.done])
            if not all(job.done for job in jobs):
                return []
            run_stage("train", settings, name)
        return jobs


def _cells(table: Table, line: Line, figures: list[Figures]) -> list[str]:
    cells = []
    for column, theirs in zip(table.columns, line.theirs.split(), strict=True):
        values = [job[key] for job in figures if (key := column.split()[-1]) in job]
        combine = max if column.startswith("Best") else np.mean
        ours = f"{combine(values):.3f}" if values else "–" if figures else "not measured"
        cells.append(ours if theirs == "-" else f"{ours} (0{theirs})")
    return cells


def tables(args: argparse.Namespace) -> list[str]:
    bench, (listed, measure) = Bench(args), PAPERS[args.paper]
    text: list[str] = []
    notes: list[str] = []
    for table in listed():
        text += ["", f"### {table.title}", "", f"| System | {' | '.join(table.columns)} |"]
        text.append("|---" * (1 + len(table.columns)) + "|")
        for line in table.lines:
            learn = bool(re.search(args.only, line.label)) and table.ablation <= args.ablations
            try:
                jobs = bench.jobs(line, learn)
            except FoldwiseError as error:  # an encoder out of reach should not cost the other rows
                print(f"{line.label}: {error}")
                jobs = []
            cells = _cells(table, line, [measure(job) for job in jobs])
            text.append(f"| {line.label} | {' | '.join(cells)} |")
            if jobs and jobs[0].run.clean and hasattr(jobs[0].run.settings, "vectors"):
                notes += _coverage(jobs)
    return text + notes


def _coverage(jobs: list[Job]) -> list[str]:
    from foldwise.notebooks.words import coverage

    covered = coverage(jobs)
    if covered is None:
        return []
    lines = ["", "| Has a vector | Distinct words | Running text |", "|---|---|---|"]
    return lines + [f"| {row[0]} | {row[1]:.3f} | {row[2]:.3f} |" for row in covered.itertuples()]


def _source(typed: str) -> str:
    """A path that still holds in the work folder; a published name as it is."""
    name, mark, member = typed.partition(MEMBER)
    return f"{Path(name).resolve()}{mark}{member}" if Path(name).exists() else typed


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("paper", choices=list(PAPERS))
    add(
        "data", type=lambda typed: Path(typed).resolve(), help="the paper's data: folder or archive"
    )
    add("--vectors", type=_source, action="append", help="in place of the paper's; may repeat")
    add("--encoder", type=_source, help="one encoder in place of all the paper's")
    add("--set", type=json.loads, default={}, help='keys by model or run: {"bimpm": {"epochs": 3}}')
    add("--seeds", type=int, default=1, help="repeats of each row")
    add("--rows", type=int, help="keep only this many training rows, for a quick try")
    add("--only", default="", help="train only rows whose label has this pattern; '^$': none")
    add("--ablations", action="store_true", help="train the ablations too")
    add("--work", type=Path, default=Path("work", "papers"), help="where jobs are kept")
    args = parser.parse_args(words)
    args.work.mkdir(parents=True, exist_ok=True)
    try:
        with opened(args.work.resolve()), contextlib.redirect_stdout(sys.stderr):
            text = tables(args)
    except FoldwiseError as error:
        parser.exit(1, f"{error}\n")
    changed = ("encoder", "vectors", "set", "rows", "seeds")
    told = "; ".join(f"{key}: {vars(args)[key]}" for key in changed if vars(args)[key])
    print(f"Ours, with the paper's figure in brackets ({told}).", *text, sep="\n")


if __name__ == "__main__":
    main()
