import json
from dataclasses import replace

import pytest

from foldwise import params, presets
from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import FORMAT, read_json, replacing_folder
from foldwise.models import model_named
from foldwise.models.stored import rebuild
from foldwise.models.transformer import Transformer
from foldwise.params.reference import reference
from tests.tiny import ROOT

COMPETITION = {"source": "d", "submission": "s", "metric": "f1", "data": {"task": "binary"}}
RUN = {"competition": "c", "model": "linear"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": [1]}, "runs.r: unknown key 'seed'; did you mean 'seeds'?"),
        ({"kaggle": {"internett": True}}, "runs.r.kaggle: unknown key 'internett'; did you mean"),
        ({"model": "gmb"}, "unknown model 'gmb'; did you mean 'gbm'?"),
        ({"seeds": 1}, "runs.r.seeds: Input should be a list, found 1"),
        ({"seeds": [1, 1]}, "seeds must differ"),
        ({"model": "transformer"}, "runs.r.encoder: Field required"),
        ({"competition": "x"}, "no competition 'x'"),
        ({"model": "gbm", "inputs": ["r"]}, "runs.r: it feeds on itself (r -> r)"),
        ({"level": 1, "below": 0}, "run `foldwise upgrade`"),
        ({"inputs": ["first"]}, "linear takes no `inputs`"),
        ({"gate": ["frist"]}, "did you mean 'first'?"),
        ({"view": "sentences"}, "`view` is for span tasks"),
    ],
)
def test_errors_name_the_key_and_the_fix(keys, message):
    with pytest.raises(FoldwiseError) as error:
        params.parse({"competitions": {"c": COMPETITION}, "runs": {"first": RUN, "r": RUN | keys}})
    assert message in str(error.value)


def parsed(**runs):
    return params.parse({"competitions": {"c": COMPETITION}, "runs": runs})


def like(other, **keys):
    return {"competition": "c", "like": other, **keys}


def test_a_run_like_another_gives_only_the_keys_that_differ():
    first = RUN | {"strength": 3, "seeds": [1, 2], "kaggle": {"hours": 2, "sessions": 1}}
    runs = parsed(c=like("b", words=1), b=like("a", seeds=[5], kaggle={"hours": 4}), a=first).runs
    whole = first | {"seeds": [5], "kaggle": {"hours": 4, "sessions": 1}, "words": 1}
    assert replace(runs["c"], like=None) == parsed(c=whole).runs["c"]
    assert runs["a"] == parsed(a=first).runs["a"]


def test_a_run_of_another_model_takes_only_the_keys_that_every_run_has():
    first = RUN | {"model": "gbm", "learning_rate": 0.3, "trees": 9, "seeds": [4]}
    run = parsed(a=first, b=like("a", model="transformer", encoder="e")).runs["b"]
    assert (run.seeds, run.settings) == ((4,), Transformer(encoder="e"))


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ({"a": like("b"), "b": like("c"), "c": like("b")}, "like itself (b -> c -> b)"),
        ({"first": RUN, "b": like("frist")}, "runs.b.like: no run 'frist'; did you mean 'first'"),
        ({"a": RUN, "b": like(["a"])}, "expected the name of one run"),
        ({"a": RUN, "b": {"like": "a"}}, "runs.b: add `competition: c`"),
        ({"a": {"competition": "c"}}, "give it a `model`"),
        ({"a": RUN | {"gate": ["b"]}, "b": RUN | {"teachers": ["a"]}}, "(a -> b -> a)"),
    ],
)
def test_broken_links_between_runs_are_refused(runs, message):
    with pytest.raises(FoldwiseError) as error:
        parsed(**runs)
    assert message in str(error.value)


def test_runs_come_by_depth_and_then_by_name():
    stacker = RUN | {"model": "gbm"}
    found = parsed(a=stacker | {"inputs": ["b", "y"]}, b=stacker | {"inputs": ["z"]}, z=RUN, y=RUN)
    assert list(found.runs_of("c")) == ["y", "z", "b", "a"]
    assert (found.ancestors("a"), found.ancestors("b")) == (["y", "z", "b"], ["z"])


def test_an_unknown_kind_of_task_is_refused():
    competition = COMPETITION | {"data": {"task": "binery"}}
    with pytest.raises(FoldwiseError, match=r"competitions\.c\.data\.task: .*'binary'"):
        params.parse({"competitions": {"c": competition}, "runs": {"r": RUN}})


def test_a_name_cannot_hold_a_command():
    with pytest.raises(FoldwiseError, match="letters, digits"):
        params.parse({"competitions": {"c": COMPETITION}, "runs": {"a; ls": RUN}})


@pytest.mark.parametrize("preset", presets.PRESETS)
@pytest.mark.parametrize(
    ("metric", "data"),
    [
        ("f1", {"task": "binary", "text": ("t",), "labels": ("0", "1")}),
        ("fnc", {"task": "multiclass", "text": ("h", "b"), "labels": ("a", "b", "unrelated")}),
        ("span-f1", {"task": "spans", "text": ("t",)}),
    ],
)
def test_every_preset_writes_valid_params(preset, metric, data):
    validation, runs = presets.entries("c", preset, Data(**data), metric, 30_000)
    entry = COMPETITION | {"metric": metric, "data": data, "validation": validation}
    assert len(params.parse({"competitions": {"c": entry}, "runs": runs}).runs) >= 2


def test_extra_rows_leave_a_presets_stacker_in_place():
    data = Data(task="multiclass", text=("h", "b"), labels=("a", "unrelated"), extra=("more.csv",))
    runs = presets.entries("c", "small", data, "fnc", 100)[1]
    assert runs == presets.entries("c", "small", replace(data, extra=()), "fnc", 100)[1]


def test_a_frozen_encoder_counts_as_neural():
    assert [model_named(name).neural for name in ("cosine", "reader", "gbm")] == [True, True, False]


def test_the_reference_in_the_docs_is_the_schema():
    page = (ROOT / "docs/params.md").read_text()
    assert page.endswith(reference()), "run `python -m foldwise.params.reference docs/params.md`"


def test_stored_settings_open_without_a_key_that_is_gone():
    stored = {"encoder": "e", "epochs": 3, "pretrain_epochs": 1}
    assert rebuild(Transformer, stored) == Transformer(encoder="e", epochs=3)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(FoldwiseError, match="foldwise upgrade"):
        read_json(tmp_path / "a.json")


def test_a_failed_write_leaves_the_old_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old").touch()
    with pytest.raises(KeyboardInterrupt), replacing_folder(tmp_path / "out") as draft:
        (draft / "new").touch()
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "old"]
