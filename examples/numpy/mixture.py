"""A mixture of Gaussians with diagonal covariances, by expectation-maximisation."""

from typing import Any

import numpy as np

TOLERANCE, MOST_STEPS = 1e-3, 15
LEAST_VARIANCE = 1e-6


def mixture(X: np.ndarray, k: int = 5) -> dict[str, Any]:
    X = np.asarray(X)
    centre = X.mean(axis=0)
    X = X - centre
    squares = X**2

    weights = np.full(k, 1 / k, dtype=X.dtype)
    means = X[:k]
    variances = np.ones_like(means) * squares.mean(axis=0)
    history: list[float] = []
    for _ in range(MOST_STEPS):
        precisions = 1 / variances
        constants = (np.log(2 * np.pi * variances) + means**2 * precisions).sum(axis=1)
        log_joint = X @ (means * precisions).T - 0.5 * (squares @ precisions.T)
        log_joint += np.log(weights) - 0.5 * constants

        top = log_joint.max(axis=1, keepdims=True)
        log_density = top + np.log(np.exp(log_joint - top).sum(axis=1, keepdims=True))
        shares = np.exp(log_joint - log_density)

        totals = shares.sum(axis=0) + 1e-10
        weights = totals / len(X)
        means = shares.T @ X / totals[:, None]
        variances = np.maximum(shares.T @ squares / totals[:, None] - means**2, LEAST_VARIANCE)

        history.append(float(log_density.mean()))
        if len(history) > 1 and history[-1] - history[-2] < TOLERANCE:
            break

    return {
        "weights": weights,
        "means": means + centre,
        "variances": variances,
        "log_likelihood": history[-1],
        "steps": len(history),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    groups = np.minimum(np.arange(2000) % 4, 2)
    X = rng.standard_normal((3, 20))[groups] + rng.standard_normal((2000, 20))

    model = mixture(X, k=3)
    print(f"after {model['steps']} steps, log-likelihood {model['log_likelihood']:.2f} a row")
    print("weights:", model["weights"].round(2))
