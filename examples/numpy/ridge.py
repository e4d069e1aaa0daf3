"""Ridge regression, with the penalty chosen on the last fifth of the rows."""

from typing import Any

import numpy as np

PENALTIES = [0.003, 0.03, 0.3, 3.0]


def ridge(X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    X, y = np.asarray(X), np.asarray(y)
    n = len(X) * 4 // 5
    X_train, X_test, y_train, y_test = X[:n], X[n:], y[:n], y[n:]

    mean, scale = X_train.mean(axis=0), X_train.std(axis=0)
    Z_train, Z_test = (X_train - mean) / scale, (X_test - mean) / scale
    offset = y_train.mean()

    gram = Z_train.T @ Z_train / n
    moments = Z_train.T @ (y_train - offset) / n
    identity = np.eye(X.shape[1], dtype=X.dtype)
    path = np.column_stack([np.linalg.solve(gram + a * identity, moments) for a in PENALTIES])

    errors = np.mean((Z_test @ path + offset - y_test[:, None]) ** 2, axis=0)
    best = int(errors.argmin())
    weights = path[:, best] / scale
    return {
        "penalty": PENALTIES[best],
        "weights": weights,
        "intercept": offset - mean @ weights,
        "errors": errors,
        "r2": 1 - errors[best] / y_test.var(),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 20))
    y = 3 + 2 * X[:, 0] - X[:, 1] + 0.5 * rng.standard_normal(2000)

    model = ridge(X, y)
    print(f"penalty {model['penalty']}, held-out R2 {float(model['r2']):.3f}")
    print(f"intercept {float(model['intercept']):.2f}")
    print("first weights:", model["weights"][:4].round(2))
