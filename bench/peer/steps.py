"""Steps of real algorithms, written once for every library. iterative/steps.c has the first six.

Each takes X (m x n), y (m x 1) and w (n x 1), and gives the next w or y. Each is a contraction, so
libraries that round differently still agree after many steps.
"""

from collections.abc import Callable
from dataclasses import dataclass

from peer.jobs import Array


@dataclass(frozen=True)
class Functions:
    """What libraries spell differently. A reduction takes an axis, and keeps both."""

    exp: Callable[[Array], Array]
    log: Callable[[Array], Array]
    sqrt: Callable[[Array], Array]
    sum: Callable[[Array, int], Array]
    mean: Callable[[Array, int], Array]
    max: Callable[[Array, int], Array]


@dataclass(frozen=True)
class Step:
    function: Callable[[Functions, Array, Array, Array], Array]
    dtype: str = "float64"
    gives_y: bool = False


def logistic(f: Functions, x: Array, y: Array, w: Array) -> Array:
    m, n = x.shape
    return w - x.T @ (1 / (1 + f.exp(-(x @ w))) - y) / (m * n)


def hessian(f: Functions, x: Array, y: Array, w: Array) -> Array:
    image = x.T @ (y * (x @ w))
    return image / f.sqrt(f.sum(image * image, 0))


def svm(f: Functions, x: Array, y: Array, w: Array) -> Array:
    m, n = x.shape
    s = 1 - y * (x @ w)
    return w + x.T @ (s * (s > 0) * y) / (m * n)


def gaussian(f: Functions, x: Array, y: Array, w: Array) -> Array:
    z = (x - w.T) / 1.5
    return w + f.sum(z * f.exp(-z * z / 2), 0).T / x.shape[0]


def softmax(f: Functions, x: Array, y: Array, w: Array) -> Array:
    scores = x * w.T
    powers = f.exp(scores - f.max(scores, 1))
    return f.mean(powers / f.sum(powers, 1), 0).T


def divergence(f: Functions, x: Array, y: Array, w: Array) -> Array:
    fit = y @ w.T + 1
    return f.sum(x * f.log(x / fit) - x + fit, 0).T / x.shape[0]


def softplus(f: Functions, x: Array, y: Array, w: Array) -> Array:
    return f.mean(x * f.log(1 + f.exp((x - y) * w.T)), 0).T


def huber(f: Functions, x: Array, y: Array, w: Array) -> Array:
    residuals = x - w.T
    return w + f.mean(residuals / f.sqrt(1 + residuals * residuals), 0).T


def distance(f: Functions, x: Array, y: Array, w: Array) -> Array:
    gaps = x - y * w.T
    return f.mean(gaps * gaps / (x + 1), 1)


STEPS = {
    "logistic": Step(logistic),
    "hessian": Step(hessian),
    "svm": Step(svm),
    "gaussian": Step(gaussian),
    "softmax": Step(softmax),
    "divergence": Step(divergence),
    "softplus": Step(softplus),
    "huber": Step(huber, dtype="float32"),
    "distance": Step(distance, gives_y=True),
}
PRODUCTS = ["logistic", "hessian", "svm"]
CHAINS = ["gaussian", "softmax", "divergence"]
OTHER_CHAINS = ["softplus", "huber", "distance"]
