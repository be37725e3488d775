"""LightGBM on hand-crafted features and on lower runs' scores, for rows or for tokens."""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np

from features.arrays import Columns, Floats
from features.context import smoothed
from features.tokens import PlacedTokens
from pipeline.errors import UserError
from pipeline.files import read_json, write_json
from pipeline.models.base import Model
from pipeline.rows import Rows, Scores
from pipeline.settings.classic import Gbm

FLOOR = 1e-6  # of a probability: a class that a fold lacks is unlikely, not impossible


class GbmModel(Model[Gbm]):
    names: list[str]
    boosters: list[lightgbm.Booster]  # one for all classes, or else one per column

    def fit(self, rows: Rows, scratch: Path) -> None:
        tokens = self._tokens(rows)
        self.names, values = self._matrix(rows, tokens)
        y = tokens.from_characters(rows.targets) if tokens else rows.targets
        labels = [y.argmax(axis=1)] if self.task.kind == "multiclass" else [c.copy() for c in y.T]
        options = self._options(len(y))
        data = lightgbm.Dataset(values, labels[0], params=options).construct()
        self.boosters = [
            lightgbm.train(options, data.set_label(label), self.settings.trees) for label in labels
        ]
        gains = np.sum([booster.feature_importance("gain") for booster in self.boosters], axis=0)
        self.notes["importance"] = dict(zip(self.names, gains.tolist(), strict=True))

    def score(self, rows: Rows) -> Scores:
        tokens = self._tokens(rows)
        names, values = self._matrix(rows, tokens)
        if names != self.names:
            changed = ", ".join(sorted(set(names) ^ set(self.names)))
            raise UserError(f"features changed since training ({changed}): run `dvc repro`")
        scores = np.zeros((len(values), self.task.width), np.float32)
        if len(values):
            scores[:] = np.column_stack([booster.predict(values) for booster in self.boosters])
        if self.task.kind != "regression":
            scores = scores.clip(FLOOR, 1 - FLOOR)
        return tokens.to_characters(scores) if tokens else scores

    def save(self, folder: Path) -> None:
        write_json(folder / "gbm.json", {"names": self.names, "boosters": len(self.boosters)})
        for number, booster in enumerate(self.boosters):
            (folder / f"trees{number}.txt").write_text(booster.model_to_string(), encoding="utf-8")

    def load(self, folder: Path) -> None:
        about = read_json(folder / "gbm.json")
        self.names = about["names"]
        files = (folder / f"trees{number}.txt" for number in range(about["boosters"]))
        self.boosters = [lightgbm.Booster(model_str=f.read_text(encoding="utf-8")) for f in files]

    def _tokens(self, rows: Rows) -> PlacedTokens | None:
        return PlacedTokens.of(rows.frame["text"]) if self.task.per_character else None

    def _matrix(self, rows: Rows, tokens: PlacedTokens | None) -> tuple[list[str], Floats]:
        if rows.features is None:
            raise ValueError("these rows have no features")
        names, values = list(rows.features.names), rows.features.values
        if families := self.settings.families:
            chosen = [i for i, name in enumerate(names) if name.partition(":")[0] in families]
            names, values = [names[i] for i in chosen], values[:, chosen]
        if inputs := self._inputs(rows, tokens):
            names += inputs
            values = np.concatenate([values, np.stack(list(inputs.values()), 1)], 1, dtype="f4")
        if not names:
            known = sorted({name.partition(":")[0] for name in rows.features.names})
            raise UserError(
                f"params.yaml: a gbm's `families` is {list(families)}, and this competition has "
                f"no such feature; choose from: {', '.join(known)}"
            )
        return names, values

    def _inputs(self, rows: Rows, tokens: PlacedTokens | None) -> Columns:
        if rows.inputs is None:
            return {}
        if not tokens:
            return {f"input:{i + 1}": scores for i, scores in enumerate(rows.inputs.T)}
        return {
            f"input:{i + 1} {name}": values
            for i, scores in enumerate(tokens.from_characters(rows.inputs).T)
            for name, values in smoothed(tokens, scores).items()
        }

    def _options(self, lines: int) -> dict[str, Any]:
        settings = self.settings
        objectives = {"multiclass": "multiclass", "regression": "regression"}
        return {
            # Cross-entropy takes soft labels: a teacher's, or a token that is partly in a span.
            "objective": objectives.get(self.task.kind, "cross_entropy"),
            "num_class": self.task.width if self.task.kind == "multiclass" else 1,
            "learning_rate": settings.learning_rate,
            "num_leaves": settings.leaves,
            "min_data_in_leaf": max(1, min(settings.min_leaf, lines // 15)),
            "bagging_fraction": min(settings.row_share, settings.max_rows / lines),
            "bagging_freq": 1,
            "feature_fraction": settings.feature_share,
            "lambda_l2": 5.0,
            "max_bin": 63,
            "metric": "none",
            "seed": self.seed,
            "deterministic": True,
            "force_col_wise": True,  # or else LightGBM picks a way by timing both
            "verbosity": -1,
        }
