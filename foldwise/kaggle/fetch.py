"""Downloads a competition's files: from its publisher, or from Kaggle by slug."""

import hashlib
import re
from functools import partial
from pathlib import Path

import requests
from tqdm import tqdm

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import replacing
from foldwise.kaggle.client import Client
from foldwise.kaggle.web import TIMEOUT, describe, is_transient, retrying, status_of

FNC_COMMIT = "29d473af2d15278f0464d5e41e4cbe7eb58231f2"
FNC_HASHES = {
    "train_bodies.csv": "f1960cf7aa6972a9308aedbd3b393ab773893604d7d323378b75f66112f0c27a",
    "train_stances.csv": "89d2e76db8ddb3a68d9dc7e572bc84c3cba7fb61827b3ee10925885245d7d167",
    "competition_test_bodies.csv": (
        "60c9eeb15b904764d2e6512eaea31c6edf148206867284a281e11c29c9919046"
    ),
    "competition_test_stances.csv": (
        "39d5c2572e61d2f65116fdd20183aeff533abaf26134078966c337e6a8ec3329"
    ),
    "competition_test_stances_unlabeled.csv": (
        "cd224532d986fb9e948d583c9b5e3b7e168964306b0579130267dbd936028767"
    ),
}
# A name's address, and the SHA-256 of each file there. A Zenodo record never changes.
PUBLISHED: dict[str, tuple[str, dict[str, str | None]]] = {
    "fnc-1": (
        f"https://raw.githubusercontent.com/FakeNewsChallenge/fnc-1/{FNC_COMMIT}",
        {**FNC_HASHES},
    ),
    "propaganda": ("https://zenodo.org/records/3952415/files", {"datasets-v2.tgz": None}),
}

# Kaggle's names of a metric, in lower-case letters and digits. They must match whole: a weighted
# or logarithmic variant is another metric, and micro-averaged F1 depends on the task.
KAGGLE_METRICS = {
    "accuracy": "(categorization)?accuracy(score)?",
    "auc": "(mc|roc)?auc(score)?|(meancolumnwise)?areaunder(the)?(roc|receiveroperating.*)curve",
    "average-precision": "averageprecision(score)?",
    "balanced-accuracy": "balancedaccuracy(score)?",
    "f1": "f1?score|f1",
    "jaccard": "(wordlevel)?jaccard(score)?",
    "log-loss": "(multiclass)?logloss|multiclassloss",
    "macro-f1": "macrof1?(score)?|f1?(score)?macro",
    "mcc": "mcc|matthewscorrelation(coefficient)?",
    "mcrmse": "mcrmse|meancolumnwiserootmeansquared?error",
    "pearson": "pearson(correlation)?(coefficient)?",
    "qwk": "qwk|quadraticweightedkappa",
    "rmse": "rmse|rootmeansquared?error",
    "spearman": "(meancolumnwise)?spearmanr?(correlation)?",
}


def fetch(source: str, folder: Path) -> str | None:
    """Download files or one archive into `folder`. Returns the metric, where Kaggle names ours."""
    if source in PUBLISHED:
        address, files = PUBLISHED[source]
        for name, expected in files.items():
            _download(f"{address}/{name}", folder / name, expected)
        return None
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", source):
        raise FoldwiseError(
            f"'{source}' is no folder or archive here, nor {', '.join(PUBLISHED)} "
            "or a Kaggle competition's slug"
        )
    client = Client()
    client.download(source, folder)
    about = client.about(source)
    named = about.evaluation_metric if about else ""
    metric = our_metric(named)
    if named and not metric:
        print(f"Kaggle calls the metric '{named}', which is none of ours by that name")
    return metric


def our_metric(kaggle_name: str) -> str | None:
    plain = re.sub(r"[^a-z0-9]", "", kaggle_name.lower())
    return next(
        (ours for ours, names in KAGGLE_METRICS.items() if re.fullmatch(names, plain)), None
    )


def _download(address: str, target: Path, expected: str | None) -> None:
    by_hand = "download the files by hand and give `foldwise add` their folder"
    with replacing(target) as draft:
        try:
            found = retrying(partial(_stream, address, draft, target.name))
        except requests.RequestException as error:
            status = status_of(error)
            first = "check the network, or " if status is None or is_transient(status) else ""
            raise FoldwiseError(
                f"could not download {address} ({describe(error)}): {first}{by_hand}"
            ) from None
        if expected not in (None, found):
            raise FoldwiseError(
                f"{address} is not the published file (SHA-256 {found}): try again, or {by_hand}"
            )


def _stream(address: str, target: Path, label: str) -> str:
    """Save the address's content, and return its SHA-256."""
    found = hashlib.sha256()
    with requests.get(address, stream=True, timeout=TIMEOUT) as reply, target.open("wb") as file:
        reply.raise_for_status()
        size = int(reply.headers.get("Content-Length", 0)) or None
        with tqdm(desc=label, total=size, unit="B", unit_scale=True) as progress:
            for chunk in reply.iter_content(1 << 16):
                file.write(chunk)
                found.update(chunk)
                progress.update(reply.raw.tell() - progress.n)  # bytes as sent, maybe compressed
    return found.hexdigest()
