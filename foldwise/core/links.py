"""Links: how logits become predictions, and the loss that goes with each.

The linear models, the trees, calibration and the networks all use these. Arrays are (units,
outputs) and keep their precision. For a regression, the "logits" are the values themselves.
"""

from abc import ABC, abstractmethod
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Operations:
    """The kernels that links are written in. The networks pass PyTorch's in place of these."""

    def sigmoid(self, logits: Any) -> Any:
        from scipy.special import expit  # a network's machine need not have SciPy

        return expit(logits)

    def softmax(self, logits: Any) -> Any:
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def log_softmax(self, logits: Any) -> Any:
        shifted = logits - logits.max(-1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))

    def logistic_loss(self, logits: Any, y: Any) -> Any:
        return _softplus(logits) - y * logits


class BatchInvariant(Operations):
    """For the blend, where a row must get the same bits alone as in any batch."""

    def sigmoid(self, logits: Any) -> Any:
        return 1 / (1 + np.exp(-np.clip(logits, -40, 40)))

    def softmax(self, logits: Any) -> Any:
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / reduce(np.add, odds.T)[:, None]  # NumPy's own order depends on the shape


NUMPY, BATCH_INVARIANT = Operations(), BatchInvariant()


def _softplus(logits: Array) -> Array:
    return np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))


class Link(ABC):
    probabilistic: ClassVar[bool] = True  # whether predictions are probabilities
    exclusive: ClassVar[bool] = False  # whether a unit's outputs compete, and sum to 1

    @abstractmethod
    def predictions(self, logits: Any, ops: Operations = NUMPY) -> Any: ...

    @abstractmethod
    def logits(self, predictions: Array, floor: float, ceiling: float | None = None) -> Array:
        """The inverse of `predictions`. Probabilities are first kept `floor` from 0 and from 1."""

    @abstractmethod
    def losses(self, logits: Any, y: Any, ops: Operations = NUMPY) -> Any:
        """The loss of each output. A unit's loss is their sum. Targets may be probabilities."""

    @abstractmethod
    def loss_and_gradient(self, logits: Array, y: Array) -> tuple[float, Array]:
        """The summed loss, and its derivative by each logit."""

    @abstractmethod
    def hessian_times(self, predictions: Array, direction: Array) -> Array:
        """Each unit's Hessian of the loss by its logits, times its row of `direction`."""

    def bias_hessian(self, predictions: Array, ridge: float, full: bool) -> Array:
        """The summed loss's Hessian by one bias for each output, plus `ridge` on its diagonal.

        It is the diagonal alone, (outputs,), unless `full` is set and the outputs interact.
        """
        return self.hessian_times(predictions, np.ones_like(predictions)).sum(0) + ridge

    def prior(self, y: Array) -> Array:
        """(outputs,) the logits of a model that knows only the targets' mean."""
        # Half a row more of each class leaves one that the fold lacks unlikely, but possible.
        mean = (y.sum(axis=0, dtype=np.float64) + 0.5) / (len(y) + 1)
        return self.logits(mean.astype(np.float32), 1e-6)


def _clipped(probabilities: Array, floor: float, ceiling: float | None) -> Array:
    return probabilities.clip(floor, 1 - floor if ceiling is None else ceiling)


class Identity(Link):
    """Squared error."""

    probabilistic = False

    def predictions(self, logits: Any, ops: Operations = NUMPY) -> Any:
        return logits

    def logits(self, predictions: Array, floor: float, ceiling: float | None = None) -> Array:
        return predictions

    def losses(self, logits: Any, y: Any, ops: Operations = NUMPY) -> Any:
        return (logits - y) ** 2 / 2

    def loss_and_gradient(self, logits: Array, y: Array) -> tuple[float, Array]:
        return float(self.losses(logits, y).sum(dtype=np.float64)), logits - y

    def hessian_times(self, predictions: Array, direction: Array) -> Array:
        return direction

    def prior(self, y: Array) -> Array:
        return (y.sum(axis=0, dtype=np.float64) / max(len(y), 1)).astype(np.float32)


class Sigmoid(Link):
    """Binary cross-entropy, for each output on its own."""

    def predictions(self, logits: Any, ops: Operations = NUMPY) -> Any:
        return ops.sigmoid(logits)

    def logits(self, predictions: Array, floor: float, ceiling: float | None = None) -> Array:
        probabilities = _clipped(predictions, floor, ceiling)
        return np.log(probabilities / (1 - probabilities))

    def losses(self, logits: Any, y: Any, ops: Operations = NUMPY) -> Any:
        return ops.logistic_loss(logits, y)

    def loss_and_gradient(self, logits: Array, y: Array) -> tuple[float, Array]:
        softplus = _softplus(logits)  # which the loss and the sigmoid share
        return float((softplus - y * logits).sum(dtype=np.float64)), np.exp(logits - softplus) - y

    def hessian_times(self, predictions: Array, direction: Array) -> Array:
        return direction * (predictions * (1 - predictions))


class Softmax(Link):
    """Cross-entropy over a unit's outputs."""

    exclusive = True

    def predictions(self, logits: Any, ops: Operations = NUMPY) -> Any:
        return ops.softmax(logits)

    def logits(self, predictions: Array, floor: float, ceiling: float | None = None) -> Array:
        return np.log(_clipped(predictions, floor, ceiling))

    def losses(self, logits: Any, y: Any, ops: Operations = NUMPY) -> Any:
        return -y * ops.log_softmax(logits)

    def loss_and_gradient(self, logits: Array, y: Array) -> tuple[float, Array]:
        logs = NUMPY.log_softmax(logits)  # which the loss and the softmax share
        return float((-y * logs).sum(dtype=np.float64)), np.exp(logs) - y

    def hessian_times(self, predictions: Array, direction: Array) -> Array:
        return predictions * (direction - (predictions * direction).sum(1, keepdims=True))

    def bias_hessian(self, predictions: Array, ridge: float, full: bool) -> Array:
        if full:
            return np.diag(predictions.sum(0) + ridge) - predictions.T @ predictions
        return (predictions * (1 - predictions)).sum(0) + ridge


IDENTITY, SIGMOID, SOFTMAX = Identity(), Sigmoid(), Softmax()
