"""Non-negative matrix factorisation, X = WH, by multiplicative updates."""

from typing import Any

import numpy as np

STEPS = 25
EPSILON = 1e-9


def nmf(X: np.ndarray, rank: int = 5) -> dict[str, Any]:
    X = np.asarray(X)
    if np.any(X < 0):
        raise ValueError("X has a negative element")

    # An update never moves a zero, so start from the first rows with a little added.
    H = X[:rank] + 0.01 * X.mean()
    W = np.full((len(X), rank), 1 / rank, dtype=X.dtype)
    for _ in range(STEPS):
        W *= (X @ H.T) / (W @ (H @ H.T) + EPSILON)
        H *= (W.T @ X) / ((W.T @ W) @ H + EPSILON)

    lengths = np.linalg.norm(H, axis=1)
    H /= lengths[:, None]
    W *= lengths
    return {
        "parts": H,
        "usage": W.mean(axis=0),
        "error": np.sqrt(np.sum((X - W @ H) ** 2) / np.sum(X**2)),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.random((2000, 5)) ** 3 @ rng.random((5, 20)) ** 3

    found = nmf(X)
    print(f"relative error {float(found['error']):.3f}")
    print("mean use of each part:", found["usage"].round(2))
    print("its heaviest column:", found["parts"].argmax(axis=1))
