"""Logistic regression by Newton's method, scored by accuracy and the area under the ROC curve."""

from typing import Any

import numpy as np

PENALTY = 1e-3
TOLERANCE, MOST_STEPS = 1e-3, 20


def logistic(X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Each y is 0 or 1."""
    X, y = np.asarray(X), np.asarray(y)
    n = len(X)
    A = np.hstack([np.ones((n, 1), dtype=X.dtype), X - X.mean(axis=0)])
    penalty = np.full(A.shape[1], PENALTY, dtype=X.dtype)
    penalty[0] = 0  # the intercept is free

    w = np.zeros(A.shape[1], dtype=X.dtype)
    steps = 0
    while steps < MOST_STEPS:
        p = 1 / (1 + np.exp(-(A @ w)))
        gradient = A.T @ (p - y) / n + penalty * w
        hessian = A.T @ (A * (p * (1 - p))[:, None]) / n + np.diag(penalty)
        change = np.linalg.solve(hessian, gradient)
        w -= change
        steps += 1
        if np.abs(change).max() < TOLERANCE:
            break

    scores = A @ w
    positive = y == 1
    ranked = positive[np.argsort(scores)]
    negatives_below = np.cumsum(~ranked)
    return {
        "weights": w,
        "steps": steps,
        "accuracy": np.mean((scores > 0) == positive),
        "auc": negatives_below[ranked].mean() / negatives_below[-1],
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 20))
    y = (rng.random(2000) < 1 / (1 + np.exp(X[:, 1] - 2 * X[:, 0]))).astype(X.dtype)

    model = logistic(X, y)
    print(f"after {model['steps']} steps, first weights", model["weights"][1:5].round(2))
    print(f"accuracy {float(model['accuracy']):.3f}, AUC {float(model['auc']):.3f}")
