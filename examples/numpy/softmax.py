"""Softmax regression by gradient descent with momentum, and its confusion matrix."""

from typing import Any

import numpy as np

STEPS, RATE, MOMENTUM, PENALTY = 15, 0.3, 0.6, 1e-3


def softmax(X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Each y is a class, numbered from 0."""
    X, y = np.asarray(X), np.asarray(y)
    n, classes = len(X), int(y.max()) + 1
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    rows = np.arange(n)

    W = np.zeros((X.shape[1], classes), dtype=X.dtype)
    b = np.zeros(classes, dtype=X.dtype)
    velocity = np.zeros_like(W)
    losses = []
    for _ in range(STEPS):
        logits = Z @ W + b
        logits -= logits.max(axis=1, keepdims=True)
        P = np.exp(logits)
        P /= P.sum(axis=1, keepdims=True)
        losses.append(-np.log(P[rows, y]).mean())

        P[rows, y] -= 1
        velocity = MOMENTUM * velocity - RATE * (Z.T @ P / n + PENALTY * W)
        W += velocity
        b -= RATE * P.mean(axis=0)

    predicted = (Z @ W + b).argmax(axis=1)
    confusion = np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)
    return {
        "weights": W,
        "losses": np.stack(losses),
        "confusion": confusion,
        "accuracy": np.trace(confusion) / n,
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 3
    X = 0.6 * rng.standard_normal((3, 20))[y] + rng.standard_normal((2000, 20))

    model = softmax(X, y)
    print(f"the loss fell from {float(model['losses'][0]):.3f} to {float(model['losses'][-1]):.3f}")
    print(f"accuracy {float(model['accuracy']):.3f}")
    print(model["confusion"])
