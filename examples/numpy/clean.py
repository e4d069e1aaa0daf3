"""Cleans a table that has gaps and outliers, standardises it, and finds its correlations."""

from typing import Any

import numpy as np

MOST_MISSING = 0.1  # of a row
SAMPLE_ROWS = 10_000


def clean(X: np.ndarray) -> dict[str, Any]:
    X = np.asarray(X)
    missing = np.isnan(X)
    keep = missing.sum(axis=1) <= MOST_MISSING * X.shape[1]
    X, missing = X[keep], missing[keep]

    # Quartiles come from a sample, in which the gaps sort last.
    sample = np.sort(X[:: max(1, len(X) // SAMPLE_ROWS)], axis=0)
    present, columns = (~np.isnan(sample)).sum(axis=0), np.arange(X.shape[1])
    q1, median, q3 = (sample[present * quarter // 4, columns] for quarter in (1, 2, 3))

    # Fill the gaps, and clip to Tukey's outer fences.
    X = np.where(missing, median, X)
    low, high = q1 - 3 * (q3 - q1), q3 + 3 * (q3 - q1)
    outliers = ((X < low) | (X > high)).sum(axis=0)
    X = np.clip(X, low, high)

    mean, scale = X.mean(axis=0), X.std(axis=0)
    scale[scale == 0] = 1
    X -= mean
    X /= scale
    return {
        "rows": len(X),
        "filled": missing.sum(axis=0),
        "outliers": outliers,
        "mean": mean,
        "scale": scale,
        "correlation": X.T @ X / len(X),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = 10 + 2 * rng.standard_normal((2000, 20))
    X[:, 1] += X[:, 0]
    X[rng.random(X.shape) < 0.002] = 9999
    X[rng.random(X.shape) < 0.03] = np.nan

    found = clean(X)
    print(f"kept {found['rows']} of {len(X)} rows")
    print(f"filled {int(found['filled'].sum())} and clipped {int(found['outliers'].sum())}")
    print("first means:", found["mean"][:4].round(2))
    print(f"correlation of the first two columns: {float(found['correlation'][0, 1]):.2f}")
