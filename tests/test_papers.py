import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import paper_tables, papers
from foldwise import params, presets
from foldwise.config.competition import Data
from foldwise.data.prepared import Prepared
from foldwise.notebooks import words as notebook_words

SAMPLES = Path(__file__).resolve().parents[1] / "samples"


@pytest.mark.parametrize("english", [True, False])
@pytest.mark.parametrize(
    ("task", "texts", "metric", "models"),
    [
        ("multiclass", 2, "fnc", {"gbm", "birnn", "reader", "bimpm"}),
        ("regression", 2, "pearson", {"gbm", "birnn", "reader", "bimpm"}),
        ("binary", 1, "f1", {"lstm-gru", "transformer"}),
        ("multilabel", 1, "auc", {"lstm-gru", "transformer"}),
        ("spans", 1, "span-f1", {"transformer"}),
        ("substring", 1, "jaccard", {"transformer"}),
    ],
)
def test_the_preset_is_valid_for_every_task(task, texts, metric, models, english):
    data = {"task": task, "text": ("a", "b")[:texts], "labels": ("agree", "unrelated")}
    data["english"] = english
    validation, runs = presets.entries("n", "paper", Data(**data), metric, 1000)
    entry = {"source": "", "submission": "", "metric": metric, "data": data}
    checked = params.parse(
        {"competitions": {"n": entry | {"validation": validation}}, "runs": runs}
    )
    assert {run.model for run in checked.runs.values()} == models


def test_a_table_shows_only_what_ran_and_finds_it_again(tmp_path, capsys, monkeypatch):
    main = paper_tables.stance()[0]
    short = replace(main, lines=main.lines[4:7:2])
    monkeypatch.setitem(papers.PAPERS, "stance", (lambda: [short], papers.stance_figures))
    (vectors := tmp_path / "v.txt").write_text("the 1 0\nhoax 0 1\n")

    def table(only):
        keys = json.dumps({"reader": {"epochs": 1, "classifier_hidden": 4}})
        words = ["--vectors", vectors, "--work", tmp_path, "--set", keys, "--only", only]
        papers.main(["stance", str(SAMPLES / "toy-stance"), *map(str, words)])
        return capsys.readouterr().out.splitlines()

    lines = table("Reader, simple$")
    measured = [line for line in lines if "(0." in line and "not measured" not in line]
    assert len(measured) == 1
    assert measured[0].startswith("| Attentive Reader, simple | 0.")
    assert measured[0].endswith("(0.826) |")
    assert "| BiMPM | not measured (0.841) | not measured (0.848) |" in "\n".join(lines)
    assert table("^$") == lines


def test_notebook_views_of_a_finished_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("v.txt").write_text("the 1 0\nnot 0 1\nresume 1 1\n")
    given = {"paper": "quora", "data": SAMPLES / "toy-questions", "vectors": ["v.txt"], "seeds": 1}
    bench = papers.Bench(Namespace(**given, rows=None, encoder=None, set={}))
    jobs = bench.jobs(paper_tables.Line("", "", "lstm-gru", {"hidden": 4, "epochs": 1}), learn=True)
    covered = notebook_words.coverage(jobs)
    assert (covered.loc["cleaned"] > covered.loc["as typed"]).all()
    held_out = Prepared(jobs[0].paths.prepared).rows("train").validated_in(0)
    assert notebook_words.confusion(jobs).to_numpy().sum() == len(held_out) > 30
    assert notebook_words.attention(jobs).data.count("<p>") == 2
    assert set(papers.quora_figures(jobs[0])) == set(paper_tables.quora()[0].columns)
