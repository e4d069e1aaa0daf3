"""Principal components, and the row that they explain worst."""

from typing import Any

import numpy as np


def pca(X: np.ndarray, k: int = 4) -> dict[str, Any]:
    X = np.asarray(X)
    centred = X - X.mean(axis=0)
    covariance = centred.T @ centred / (len(X) - 1)

    variances, vectors = np.linalg.eigh(covariance)
    order = np.argsort(variances)[::-1][:k]
    components = vectors[:, order].T

    # An eigenvector's sign is arbitrary, so make its largest loading positive.
    largest = np.abs(components).argmax(axis=1)
    components *= np.sign(components[np.arange(len(components)), largest])[:, None]

    scores = centred @ components.T
    errors = np.linalg.norm(centred - scores @ components, axis=1)
    return {
        "components": components,
        "explained": np.cumsum(variances[order]) / np.trace(covariance),
        "score_range": np.vstack([scores.min(axis=0), scores.max(axis=0)]),
        "median_error": np.median(errors),
        "worst_row": errors.argmax(),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 4)) @ rng.standard_normal((4, 20))
    X += 0.3 * rng.standard_normal(X.shape)
    X[1234] = 3 * rng.standard_normal(20)

    found = pca(X)
    print("variance explained:", found["explained"].round(3))
    print(f"median error {float(found['median_error']):.2f}, worst row {int(found['worst_row'])}")
