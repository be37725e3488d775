"""Each stage's time and memory on a grown Quora: `python -m benchmarks.scale quora.zip`."""

import argparse
import os
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.workspaces import HOME, fresh

ROWS = {"train": 1_306_122, "test": 375_806}  # the real competition's


def splice(questions: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Distinct rows, each the first half of one question and the second of another of its class."""
    random = np.random.default_rng(seed)
    questions = questions.sort_values("target", kind="stable")
    words, target = questions["question_text"].str.split().tolist(), questions["target"].to_numpy()
    heads = np.array([" ".join(w[: len(w) // 2]) + " " for w in words], object)
    tails = np.array([" ".join(w[len(w) // 2 :]) for w in words], object)
    first = random.integers(len(target), size=int(count * 1.1))
    second = random.integers(*(np.searchsorted(target, target[first] + n) for n in (0, 1)))
    rows = pd.DataFrame({"question_text": heads[first] + tails[second], "target": target[first]})
    rows = rows.drop_duplicates("question_text").head(count)
    rows.insert(0, "qid", [f"{seed}-{number}" for number in range(len(rows))])
    return rows


def timed(folder: Path, *words: str) -> float:
    started = time.perf_counter()
    process = subprocess.Popen(["foldwise", *words], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed")
    seconds = time.perf_counter() - started
    print(
        f"| {' '.join(words[:3])} | {seconds:.1f} s | {usage.ru_maxrss / 1024:.0f} MB |", flush=True
    )
    return seconds


def grow(archive: Path, share: float, source: Path) -> None:
    with zipfile.ZipFile(archive) as files:
        questions = pd.read_csv(files.open("train.csv"), keep_default_na=False)
    source.mkdir(parents=True, exist_ok=True)
    splice(questions, int(ROWS["train"] * share), 0).to_csv(source / "train.csv", index=False)
    test = splice(questions, int(ROWS["test"] * share), 1).drop(columns="target")
    test.to_csv(source / "test.csv", index=False)
    test[["qid"]].assign(prediction=0).to_csv(source / "sample_submission.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the real competition's size")
    args = parser.parse_args()
    grow(args.archive, args.share, HOME / "grown")
    folder = fresh("scale", HOME / "grown", "q")
    stages = "prepare q, features q, train q-linear, train q-gbm, blend q, submit q, report q"
    total = sum(timed(folder, "stage", *stage.split()) for stage in stages.split(", "))
    print(f"| all stages | {total:.0f} s | |")
    timed(folder, "predict", "q", "data/q/test.csv", "--output", "again.csv")


if __name__ == "__main__":
    main()
