"""Robust regression with Huber's loss, by iteratively reweighted least squares."""

from typing import Any

import numpy as np

STEPS = 5
THRESHOLD = 1.345  # in standard deviations
MAD_TO_DEVIATION = 1.4826


def huber(X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    X, y = np.asarray(X), np.asarray(y)
    mean = X.mean(axis=0)
    A = np.column_stack([X - mean, np.ones(len(X), dtype=X.dtype)])

    beta = np.linalg.solve(A.T @ A, A.T @ y)
    for _ in range(STEPS):
        residuals = y - A @ beta
        scale = MAD_TO_DEVIATION * np.median(np.abs(residuals - np.median(residuals)))
        distances = np.abs(residuals) / scale
        far = distances > THRESHOLD
        weights = np.ones_like(y)
        weights[far] = THRESHOLD / distances[far]

        weighted = A * weights[:, None]
        information = weighted.T @ A
        beta = np.linalg.solve(information, weighted.T @ y)

    return {
        "weights": beta[:-1],
        "intercept": beta[-1] - mean @ beta[:-1],
        "standard_errors": scale * np.sqrt(np.diag(np.linalg.inv(information)))[:-1],
        "scale": scale,
        "outliers": np.sum(np.abs(y - A @ beta) > 4 * scale),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 20))
    y = 3 + 2 * X[:, 0] - X[:, 1] + 0.5 * rng.standard_normal(2000)
    y[::20] += 50

    model = huber(X, y)
    print(f"intercept {float(model['intercept']):.2f}")
    print("first weights:", model["weights"][:4].round(2))
    print(f"noise {float(model['scale']):.2f}, with {int(model['outliers'])} outliers")
