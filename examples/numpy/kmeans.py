"""k-means by Lloyd's algorithm, starting from the first rows."""

from typing import Any

import numpy as np

STEPS = 15


def kmeans(X: np.ndarray, k: int = 5) -> dict[str, Any]:
    X = np.asarray(X)
    norms = (X**2).sum(axis=1)
    centres = X[:k].copy()

    for _ in range(STEPS):
        distances = norms[:, None] - 2 * (X @ centres.T) + (centres**2).sum(axis=1)
        labels = distances.argmin(axis=1)
        sizes = np.bincount(labels, minlength=k)

        members = (labels[:, None] == np.arange(k)).astype(X.dtype)
        means = members.T @ X / np.maximum(sizes, 1)[:, None]
        used = sizes > 0  # an empty cluster keeps its centre
        centres[used] = means[used]

    errors = ((X - centres[labels]) ** 2).sum(axis=1)
    return {
        "centres": centres,
        "sizes": sizes,
        "radii": np.sqrt(np.bincount(labels, weights=errors, minlength=k) / np.maximum(sizes, 1)),
        "inertia": errors.sum(),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = 2 * rng.standard_normal((5, 20))[np.arange(2000) % 5] + rng.standard_normal((2000, 20))

    clusters = kmeans(X)
    print("sizes:", clusters["sizes"])
    print("radii:", clusters["radii"].round(2))
    print(f"inertia: {float(clusters['inertia']):.0f}")
