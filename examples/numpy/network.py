"""Regression by a network with one hidden layer, trained on mini-batches with momentum."""

from typing import Any

import numpy as np

HIDDEN, EPOCHS, BATCHES = 32, 3, 20
RATE, MOMENTUM = 0.03, 0.8


def network(X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    X, y = np.asarray(X), np.asarray(y)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    target = (y - y.mean()) / y.std()
    n = len(Z) * 9 // 10  # the rest is for validation
    size = max(1, n // BATCHES)

    # Each hidden unit starts by pointing at one row.
    W1 = Z[:HIDDEN].T / np.linalg.norm(Z[:HIDDEN], axis=1)
    b1 = np.zeros(W1.shape[1], dtype=X.dtype)
    w2 = np.zeros_like(b1)
    b2 = np.zeros(1, dtype=X.dtype)
    parameters = [W1, b1, w2, b2]
    velocities = [np.zeros_like(value) for value in parameters]

    losses = []
    for _ in range(EPOCHS):
        for start in range(0, n - size + 1, size):
            batch = Z[start : start + size]
            hidden = np.tanh(batch @ W1 + b1)
            error = (hidden @ w2 + b2 - target[start : start + size]) / size

            back = np.outer(error, w2) * (1 - hidden**2)
            gradients = [batch.T @ back, back.sum(axis=0), hidden.T @ error, error.sum()]
            for value, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
                velocity *= MOMENTUM
                velocity -= RATE * gradient
                value += velocity

        predicted = np.tanh(Z[n:] @ W1 + b1) @ w2 + b2
        losses.append(float(np.mean((predicted - target[n:]) ** 2)))

    return {"hidden_weights": W1, "output_weights": w2, "losses": np.array(losses)}


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 5))
    y = np.sign(X[:, 0]) + X[:, 1] + 0.1 * rng.standard_normal(2000)

    print("validation loss after each epoch:", network(X, y)["losses"].round(3))
