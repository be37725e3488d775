"""LightGBM on hand-crafted features and on other runs' predictions, for rows or for tokens."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_arrays, read_json, write_arrays, write_json
from foldwise.core.keys import key
from foldwise.core.links import IDENTITY, SIGMOID, SOFTMAX, Link
from foldwise.features.context import smoothed
from foldwise.models.base import Model
from foldwise.models.columns import tagged_tokens
from foldwise.models.lbfgs import Design, deviations, regress
from foldwise.text.arrays import Columns, Floats
from foldwise.text.tokens import PlacedTokens

if TYPE_CHECKING:
    import lightgbm

FLOOR = 1e-6  # an input's probabilities are kept this far from 0 and 1
# `cross_entropy` takes soft labels: a teacher's, or those of a token that is partly in a span.
OBJECTIVES = {IDENTITY: "regression", SIGMOID: "cross_entropy", SOFTMAX: "multiclass"}

Family = Literal[
    "style", "baseline", "similarity", "stance", "wording", "context", "side", "custom"
]


@dataclass(frozen=True, kw_only=True)
class Gbm:
    features: ClassVar[bool] = True

    trees: int = key(150, "Boosting rounds.", ge=1)
    learning_rate: float = key(0.05, "How much of each tree is added.", gt=0)
    leaves: int = key(15, "Leaves of a tree, at most.", ge=2, le=4096)
    min_leaf: int = key(40, "Rows or tokens in a leaf, at least; fewer on tiny data.", ge=1)
    row_share: float = key(0.7, "Share of the rows or tokens that a tree sees.", gt=0, le=1)
    max_rows: int = key(100_000, "Rows or tokens that a tree sees, at most.", ge=100)
    feature_share: float = key(0.5, "Share of the features that a tree sees.", gt=0, le=1)
    l2: float = key(10.0, "The L2 penalty on leaves' values.", ge=0)
    random_splits: bool = key(False, "Try one random threshold per feature, which fits less noise.")
    families: tuple[Family, ...] = key(
        (), "Families of features to use; empty for all. `baseline` is the FNC-1 baseline's 44."
    )


@dataclass(frozen=True)
class Start:
    """Where boosting starts: a regression on the input runs' logits, or else the prior.

    Trees that start from nothing must rebuild a smooth function out of steps, and rank worse than
    the run that they stack on (Quora: average precision 0.561 from 0.567, against 0.576).
    """

    centre: Floats  # (inputs,)
    weights: Floats  # (inputs, width)
    prior: Floats  # (width,)

    @classmethod
    def fit(cls, link: Link, inputs: Floats, y: Floats) -> Self:
        logits = link.logits(inputs, FLOOR)
        centre, scale = logits.mean(axis=0, dtype=np.float64).astype(np.float32), deviations(logits)
        own = np.arange(len(centre))[:, None] % y.shape[1] == np.arange(y.shape[1])
        prior_std = np.where(own, 2, 0.1).astype(np.float32)  # other outputs get a tight prior
        design = Design([[csr_array((logits - centre) / scale)]])
        prior, weights, _ = regress(link, design, y, prior_std, 30)
        # A useless run's out-of-fold predictions follow the other folds' labels. With a negative
        # weight they would look like skill here and be none on test rows.
        weights[own & (weights < 0)] = 0
        return cls(centre, weights / scale[:, None], prior)

    def logits(self, link: Link, inputs: Floats) -> Floats:
        # A sparse product, because BLAS rounds by the shape of the batch.
        return self.prior + csr_array(link.logits(inputs, FLOOR) - self.centre) @ self.weights


def _soft_multiclass(y: Floats, logits: Floats, _: object) -> tuple[Floats, Floats]:
    """The gradient and Hessian of LightGBM's `multiclass` objective, which takes only classes."""
    predictions, classes = SOFTMAX.predictions(logits), y.shape[1]
    return predictions - y, predictions * (1 - predictions) * classes / (classes - 1)


def _with_input(rows: Dataset, predictions: Predictions) -> Dataset:
    earlier = [] if rows.inputs is None else [rows.inputs]
    return replace(rows, inputs=np.hstack([*earlier, predictions]))


class GbmModel(Model[Gbm]):
    version = 1
    stacks = True
    threads = True

    names: list[str]
    start: Start
    boosters: list["lightgbm.Booster"]  # one for all classes, or else one per column
    # Extra rows have no out-of-fold inputs, so a stacker cannot train on them itself. Trees
    # fitted to them alone become one more input, which the validated rows' labels then weigh.
    takes_extra_rows = True
    extra: "GbmModel | None" = None

    @classmethod
    def load_libraries(cls) -> None:
        import lightgbm  # noqa: F401

    def fit(self, rows: Dataset, scratch: Path) -> None:
        import lightgbm

        if rows.inputs is not None:
            rows = self._with_extra_rows_as_input(rows, scratch)
        link, tokens = self.task.link, tagged_tokens(rows, self.task)
        self.names, values, inputs = self._matrix(rows, tokens, self._chosen(rows))
        y = tokens.from_characters(rows.targets) if tokens else rows.targets
        if not len(y):
            raise FoldwiseError("a fold's training texts are all blank: check `data.text`")
        self.start = Start.fit(link, inputs, y)
        logits = self.start.logits(link, inputs)
        if link.exclusive:
            problems = [(y.argmax(axis=1), logits)] if self.task.width > 1 else []
        else:
            problems = [(y[:, i].copy(), logits[:, i].copy()) for i in range(self.task.width)]
        options = self._options(len(y))
        data = lightgbm.Dataset(values, params=options).construct()  # binned once for all columns
        if link.exclusive and y.max(axis=1).min() < 1:
            options = options | {"objective": partial(_soft_multiclass, y)}
            if not any(map(data.feature_num_bin, range(len(self.names)))):
                problems = []  # with nothing to split on, a custom objective is an error
        self.boosters = [
            lightgbm.train(
                options, data.set_label(label).set_init_score(start), self.settings.trees
            )
            for label, start in problems
        ]
        gains = sum(
            (b.feature_importance("gain") for b in self.boosters), np.zeros(len(self.names))
        )
        self.notes["importance"] = dict(zip(self.names, gains.tolist(), strict=True))

    def _with_extra_rows_as_input(self, rows: Dataset, scratch: Path) -> Dataset:
        """The rows that have inputs. If there are others, this fits `extra` and adds its input."""
        trains_only = rows.frame["fold"].to_numpy() < 0
        if not trains_only.any():
            return rows
        extra = replace(rows.take(np.flatnonzero(trains_only)), inputs=None)
        rows = rows.take(np.flatnonzero(~trains_only))
        if not len(rows):
            raise FoldwiseError(
                "a fold has only extra rows to train on: use fewer folds, or no `gate`"
            )
        if not (self._chosen(rows) and len(extra.feature_matrix.values)):
            return rows

        def fitted(subset: Dataset) -> GbmModel:
            model = GbmModel(self.task, self.settings, self.seed)
            model.fit(subset, scratch)
            return model

        self.extra = fitted(extra)
        predictions = self.extra.predict(replace(rows, inputs=None))
        # An extra row that shares a group with a fold's rows must not help to predict them.
        for fold in np.intersect1d(extra.frame["excluded_fold"], rows.frame["fold"]):
            index, allowed = rows.validated_in(fold), extra.take(extra.trained_in(fold))
            predictions[rows.units(index)] = (
                fitted(allowed).predict(replace(rows.take(index), inputs=None))
                if len(allowed.feature_matrix.values)
                else extra.targets.mean(axis=0)
            )
        return _with_input(rows, predictions)

    def predict(self, rows: Dataset) -> Predictions:
        if self.extra:
            rows = _with_input(rows, self.extra.predict(replace(rows, inputs=None)))
        tokens = tagged_tokens(rows, self.task)
        features = [name for name in self.names if not name.startswith("input:")]
        _, values, inputs = self._matrix(rows, tokens, features)
        logits = self.start.logits(self.task.link, inputs)
        if len(values) and self.boosters:
            logits += np.column_stack([b.predict(values, raw_score=True) for b in self.boosters])
        predictions = self.task.link.predictions(logits)
        return tokens.to_characters(predictions) if tokens else predictions

    def save(self, folder: Path) -> None:
        write_json(folder / "gbm.json", {"names": self.names, "boosters": len(self.boosters)})
        write_arrays(folder / "start.safetensors", asdict(self.start))
        if self.extra:
            self.extra.save(folder / "extra")
        for number, booster in enumerate(self.boosters):
            (folder / f"trees{number}.txt").write_text(booster.model_to_string(), encoding="utf-8")

    def load(self, folder: Path) -> None:
        import lightgbm

        about = read_json(folder / "gbm.json")
        self.names, self.start = about["names"], Start(**read_arrays(folder / "start.safetensors"))
        files = (folder / f"trees{number}.txt" for number in range(about["boosters"]))
        self.boosters = [lightgbm.Booster(model_str=f.read_text(encoding="utf-8")) for f in files]
        self.extra = None
        if (folder / "extra").is_dir():
            self.extra = GbmModel(self.task, self.settings, self.seed)
            self.extra.load(folder / "extra")

    def _chosen(self, rows: Dataset) -> list[str]:
        families = {name: name.partition(":")[0] for name in rows.feature_matrix.names}
        wanted = self.settings.families or set(families.values())
        names = [name for name, family in families.items() if family in wanted]
        if not names and rows.inputs is None:
            raise FoldwiseError(
                f"params.yaml: a gbm's `families` is {list(wanted)}, and this competition has no "
                f"such feature; choose from: {', '.join(sorted(set(families.values())))}"
            )
        return names

    def _matrix(
        self, rows: Dataset, tokens: PlacedTokens | None, names: list[str]
    ) -> tuple[list[str], Floats, Floats]:
        """The names and values that trees split on, and the input runs' predictions."""
        values = rows.feature_matrix.named(names).values
        if rows.inputs is None:
            return names, values, np.zeros((len(values), 0), np.float32)
        inputs = tokens.from_characters(rows.inputs) if tokens else rows.inputs
        columns: Columns = {}
        for number, predictions in enumerate(inputs.T, 1):
            views = smoothed(tokens, predictions) if tokens else {"own": predictions}
            columns |= {f"input:{number} {name}": view for name, view in views.items()}
        stacked = np.stack(list(columns.values()), axis=1, dtype=np.float32)
        return [*names, *columns], np.hstack([values, stacked]), inputs

    def _options(self, samples: int) -> dict[str, Any]:
        settings, link = self.settings, self.task.link
        fraction = min(settings.row_share, settings.max_rows / samples)
        return {
            "objective": OBJECTIVES[link],
            "num_class": self.task.width if link.exclusive else 1,
            "learning_rate": settings.learning_rate,
            "num_leaves": settings.leaves,
            "min_data_in_leaf": max(1, min(settings.min_leaf, samples // 15)),
            "bagging_fraction": fraction
            if fraction * samples >= 20
            else 1,  # an empty draw is fatal
            "bagging_freq": 1 if samples <= settings.max_rows else 5,  # a new draw copies the rows
            "feature_fraction": settings.feature_share,
            "extra_trees": settings.random_splits,
            "lambda_l2": settings.l2,
            "max_bin": 63,
            "bin_construct_sample_cnt": 30_000,
            "metric": "none",
            "seed": self.seed,
            "deterministic": True,
            "force_col_wise": True,  # or else LightGBM picks a way by timing both
            "verbosity": -1,
        }
