"""`dvc.yaml` against what each stage really reads, and against what DVC then does."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from dvc.repo import Repo

from foldwise import params
from tests.tiny import ROOT, SAMPLES
from tests.workspaces import add, editing_params, shell

FILES = {
    "features/custom.py": "from helpers.words import rude\n\ndef f(rows):\n    return rude(rows)\n",
    "helpers/words.py": (
        "from pathlib import Path\n\ndef rude(rows):\n"
        "    return rows['text'].str.count(Path('cue.txt').read_text())\n"
    ),
    "cue.txt": "why",
    "pipeline/scoring/custom.py": (
        "from hits import hits\nfrom foldwise.metrics import metric\n\n"
        "@metric(tasks=['binary'], wants='label')\n"
        "def own(truth, answers):\n    return hits(truth, answers)\n"
    ),
    "hits.py": "def hits(truth, answers):\n    return (truth == answers).mean()\n",
    "../vectors.txt": "why 1 0\nhow 1 0.1\nwhat 0 1\n",
}
# Params are declared key by key, and the record of the release changes no result.
EXEMPT = ("params.yaml", ".foldwise/")


def make_workspace(top, runs):
    folder = top / "workspace"
    shell(top, "foldwise", "init", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        add(SAMPLES / "toy-questions", "q", runs=runs)
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    with editing_params(folder) as document:
        document["competitions"]["q"]["metric"] = "own"
    return folder


def test_every_file_that_a_stage_reads_is_a_dependency(tmp_path):
    runs = {
        "linear": {"model": "linear", "augment": 1, "synonyms": "../vectors.txt"},
        "bayes": {"model": "bayes", "clean": ["lower"]},
        "gbm": {"model": "gbm", "inputs": ["linear"], "trees": 5},
    }
    folder = make_workspace(tmp_path, runs)
    pd.read_csv(folder / "data/q/train.csv")[:5].to_csv(tmp_path / "more.csv", index=False)
    with editing_params(folder) as document:
        document["competitions"]["q"]["data"]["extra"] = ["../../../more.csv"]
    settings = params.load(folder / "params.yaml")
    parents = {f"train@{run}": settings.ancestors(run) for run in settings.runs_of("q")}
    order = ["prepare@q", "preprocess@q", "features@q", *parents, "blend@q", "submit@q", "report@q"]
    log = shell(folder, "python", ROOT / "tests/audit.py", "watch", *order)
    reads = json.loads(log.splitlines()[-1])
    assert {"helpers/words.py", "cue.txt"} < set(reads["features@q"])
    assert "../more.csv" in reads["prepare@q"] and "../vectors.txt" in reads["train@q-linear"]
    assert {"hits.py", "work/q/prepared/train.parquet"} < set(reads["blend@q"])

    with Repo(str(folder)) as repo:
        stages = {getattr(stage, "name", None): stage for stage in repo.index.stages}
    for name in order:
        declared = [Path(entry.fs_path) for entry in stages[name].deps + stages[name].outs]
        watched = folder / f"work/.watched/{name}.json"
        assert watched in declared
        declared += [(folder / f).resolve() for f in json.loads(watched.read_text())["files"]]
        declared.append(folder / "work/q/jobs")  # a job's hash covers what it was made from
        if folder / "work/q/prepared" in declared:  # which holds a digest of the whole source
            declared.append(folder / "data/q")
        # The params and code of the runs that a run feeds on are watched.
        declared += [folder / "work/q/runs" / run for run in parents.get(name, [])]
        files = [(folder / file).resolve() for file in reads[name] if not file.startswith(EXEMPT)]
        unseen = [file for file in files if not any(map(file.is_relative_to, declared))]
        assert not unseen, name


def test_dvc_follows_a_helper_a_checkout_and_damage(tmp_path):
    folder = make_workspace(tmp_path, {"gbm": {"model": "gbm", "trees": 5}})
    submission, summary = folder / "submissions/q.csv", folder / "work/q/blend/summary.json"
    shell(folder, "dvc", "repro", "submit@q")
    shell(folder, "git", "add", "--all")
    shell(folder, "git", "commit", "-m", "First results")
    first, score = submission.read_bytes(), json.loads(summary.read_text())["cv"]

    (folder / "hits.py").write_text(FILES["hits.py"].replace("==", "!="))
    log = shell(folder, "dvc", "repro", "submit@q")
    assert "Running stage 'features@q'" not in log
    assert submission.read_bytes() != first and json.loads(summary.read_text())["cv"] != score
    shell(folder, "git", "checkout", ".")
    shell(folder, "dvc", "checkout", "--allow-missing")
    assert submission.read_bytes() == first

    # Each is one file with its copy in DVC's cache, and stays read-only.
    models = sorted(folder.glob("work/q/runs/q-gbm/jobs/*/model/*.txt"))
    whole = {
        file: file.read_bytes() for file in (models[0], folder / "work/q/prepared/test.parquet")
    }
    for file, content in whole.items():
        file.chmod(0o644)
        file.write_bytes(content[:200])
        file.chmod(0o444)
    shell(folder, "dvc", "repro", "submit@q")
    assert {file: file.read_bytes() for file in whole} == whole
    shutil.rmtree(folder / "work")
    shell(folder, "dvc", "checkout", "--allow-missing")
    assert {file: file.read_bytes() for file in whole} == whole
