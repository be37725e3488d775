"""Keys of the models that need no neural network."""

from dataclasses import dataclass

from pipeline.settings import key


@dataclass(frozen=True, kw_only=True)
class Gbm:
    trees: int = key(200, "Boosting rounds.", ge=1)


@dataclass(frozen=True, kw_only=True)
class Linear:
    strength: float = key(1.0, "Inverse of the L2 penalty.", gt=0)
