import hashlib
import os
import socket
import subprocess
import sys
import zipfile

import pytest

from foldwise import params
from foldwise.cli.commands import main
from foldwise.core.errors import FoldwiseError
from foldwise.kaggle import fetch, web
from tests.conftest import ROOT
from tests.kaggle_stand_in import HOST, KEY, site_fixture  # noqa: F401

FILES = {"train.csv": b"id,text,target\n1,a,0\n", "test.csv": b"id,text\n2,b\n"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def dead_port(site, monkeypatch):
    """A loopback port in the network's place. It refuses connections until it listens."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        for scheme in ("http", "https"):
            monkeypatch.setenv(f"{scheme}_proxy", f"http://127.0.0.1:{port.getsockname()[1]}")
        yield port


@pytest.fixture
def published(site, monkeypatch):
    site.files.update({f"/published/{name}": content for name, content in FILES.items()})
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    monkeypatch.setitem(fetch.PUBLISHED, "fnc-1", (f"{HOST}/published", hashes))


def test_a_slug_gives_the_archive_and_kaggles_metric(site, folder):
    site.competitions["tweets"] = {"files": FILES, "metric": "Multiclass Loss"}
    assert fetch.fetch("tweets", folder) == "log-loss"
    [archive] = folder.iterdir()
    with zipfile.ZipFile(archive) as packed:
        assert {name: packed.read(name) for name in packed.namelist()} == FILES


def test_add_takes_a_slug_to_params(site, folder, monkeypatch):
    files = {path.name: path.read_bytes() for path in (ROOT / "samples/toy-questions").iterdir()}
    site.competitions["questions"] = {"files": files, "metric": "Categorization Accuracy"}
    monkeypatch.chdir(folder)
    params.FILE.write_text("competitions: {}\nruns: {}\n")
    assert main(["add", "questions", "--name", "q", "--preset", "quick"]) == 0
    added = params.load().competition("q")
    assert (added.metric, added.slug) == ("accuracy", "questions")
    assert (folder / "data/q/train.csv").read_bytes() == files["train.csv"]


@pytest.mark.parametrize(
    ("named", "ours"),
    [
        ("Mean Columnwise Area Under Receiver Operating Characteristic Curve", "auc"),
        ("Roc Auc Score", "auc"),
        ("Categorization Accuracy", "accuracy"),
        ("F-Score (Macro)", "macro-f1"),
        ("F-Score", "f1"),
        ("Root Mean Squared Error", "rmse"),
        ("Root Mean Squared Logarithmic Error", None),
        ("Weighted Categorization Accuracy", None),
        ("Jigsaw Bias AUC", None),
        ("", None),
    ],
)
def test_only_the_same_metric_is_taken(named, ours):
    assert fetch.our_metric(named) == ours


def test_429_and_5xx_are_retried_with_growing_pauses(site, folder):
    site.competitions["tweets"] = {"files": FILES}
    site.faults["DownloadDataFiles"] = [503, 500, 429]
    assert fetch.fetch("tweets", folder) is None
    assert site.pauses == [2, 4, 1]  # the last is the server's Retry-After


def test_retries_end(site, folder):
    site.faults["DownloadDataFiles"] = [503] * 50
    with pytest.raises(FoldwiseError, match=r"HTTP 503.*try again later"):
        fetch.fetch("tweets", folder)
    assert len(site.calls) == web.ATTEMPTS


def test_refusals_say_what_to_do(site, folder):
    site.competitions["tweets"] = {"files": FILES, "accepted": False}
    with pytest.raises(FoldwiseError, match=r"accept the rules at .*/competitions/tweets/rules"):
        fetch.fetch("tweets", folder)
    with pytest.raises(FoldwiseError, match=r"'twets'.*check the name"):
        fetch.fetch("twets", folder)
    with pytest.raises(FoldwiseError, match="no folder or archive"):
        fetch.fetch("../data/missing.zip", folder)
    site.faults["DownloadDataFiles"] = [401]
    with pytest.raises(FoldwiseError, match="kaggle auth login"):
        fetch.fetch("tweets", folder)


def test_no_credentials(dead_port, folder, monkeypatch, capsys):
    monkeypatch.delenv("KAGGLE_KEY")
    with pytest.raises(FoldwiseError, match=r"no valid Kaggle credentials.*kaggle auth login"):
        fetch.fetch("tweets", folder)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("source", ["tweets", "fnc-1"])
def test_no_network_is_reported_at_once(site, published, dead_port, folder, source):
    with pytest.raises(FoldwiseError, match=r"no connection.*check the network"):
        fetch.fetch(source, folder)
    assert site.pauses == [2]
    assert not list(folder.iterdir())


def test_a_silent_server_times_out(dead_port, folder, monkeypatch):
    dead_port.listen()
    monkeypatch.setattr(web, "TIMEOUT", (1, 0.05))
    with pytest.raises(FoldwiseError, match="no answer in time"):
        fetch.fetch("tweets", folder)


def test_a_verbose_environment_does_not_print_the_key(site, folder):
    site.competitions["tweets"] = {"files": FILES}
    code = "import sys, pathlib, foldwise.kaggle.fetch as f\n"
    code += "f.fetch('tweets', pathlib.Path(sys.argv[1]))"
    done = subprocess.run(
        [sys.executable, "-c", code, folder],
        cwd=ROOT,
        env={**os.environ, "VERBOSE": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Authorization" not in done.stdout + done.stderr
    assert KEY not in done.stdout + done.stderr


def test_published_files_are_checked_against_their_hashes(site, published, folder):
    site.faults["GET"] = [502]
    fetch.fetch("fnc-1", folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == FILES

    site.files["/published/train.csv"] = b"<html>Log in to the hotel's wifi</html>"
    with pytest.raises(FoldwiseError, match=r"train\.csv is not the published file"):
        fetch.fetch("fnc-1", folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == FILES


def test_the_pinned_hashes_are_the_official_files(real_data):
    with zipfile.ZipFile(real_data / "fnc-1.zip") as packed:
        found = {name: hashlib.sha256(packed.read(name)).hexdigest() for name in packed.namelist()}
    assert found == fetch.FNC_HASHES
