"""Larger competitions, grown from real ones. Texts are distinct, but their words stay the same."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = {"train": 1_306_122, "test": 375_806}  # the real Quora competition's
COPIES = 10  # of FNC-1 and of the propaganda corpus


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


def quora(real: Path, share: float, grown: Path) -> None:
    questions = pd.read_csv(real / "train.csv", keep_default_na=False)
    splice(questions, int(ROWS["train"] * share), 0).to_csv(grown / "train.csv", index=False)
    test = splice(questions, int(ROWS["test"] * share), 1).drop(columns="target")
    test.to_csv(grown / "test.csv", index=False)
    test[["qid"]].assign(prediction=0).to_csv(grown / "sample_submission.csv", index=False)


def fnc(real: Path, share: float, grown: Path) -> None:
    for part, kind in product(("train", "competition_test"), ("stances", "bodies")):
        table = pd.read_csv(real / f"{part}_{kind}.csv", dtype=str, keep_default_na=False)
        text = "Headline" if kind == "stances" else "articleBody"
        copies = (
            table.assign(**{"Body ID": f"{n}0" + table["Body ID"], text: table[text] + f" {n}"})
            for n in range(1, 1 + round(COPIES * share))
        )
        pd.concat(copies).to_csv(grown / f"{part}_{kind}.csv", index=False)


def propaganda(real: Path, share: float, grown: Path) -> None:
    copies = [str(n) for n in range(1, 1 + round(COPIES * share))]
    for part in ("train", "test"):
        (folder := grown / f"{part}-articles").mkdir()
        for article, n in product(real.rglob(f"{part}-articles/*.txt"), copies):
            name = article.name.replace("article", f"article{n}")
            (folder / name).write_bytes(article.read_bytes() + n.encode())
    lines = next(real.rglob("train-task-si.labels")).read_text().splitlines()
    (grown / "train-task-si.labels").write_text("\n".join(map("".join, product(copies, lines))))


GROWERS = {"quora": quora, "fnc-1": fnc, "propaganda": propaganda}
