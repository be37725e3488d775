"""Keys of the models that need no neural network."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from foldwise.core.keys import key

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


@dataclass(frozen=True, kw_only=True)
class Linear:
    strength: float = key(1.0, "Inverse of the L2 penalty.", gt=0)
    words: int = key(2, "The longest word n-gram.", ge=1, le=5)
    characters: int = key(5, "The longest character n-gram within a word; 0 for none.", ge=0, le=10)
    min_count: int | None = key(
        None, "An n-gram must be in this many training texts. Empty: 1, more on large data.", ge=1
    )
    bayes: float = key(
        0.5, "How far naive Bayes decides which n-grams are penalised less.", ge=0, le=1
    )
    steps: int = key(40, "L-BFGS steps, at most.", ge=1)


@dataclass(frozen=True, kw_only=True)
class Bayes:
    words: int = key(3, "The longest word n-gram.", ge=1, le=5)
    smoothing: float = key(0.1, "What is added to each n-gram's count in each class.", gt=0)
