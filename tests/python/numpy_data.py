"""NumPy arrays for random programs to start from. Each follows from its arguments."""

from numpy_support import np

SPECIAL = {
    "f": [np.nan, np.inf, -np.inf, -0.0, 0.0, 1.0],
    "i": [2**63 - 1, -(2**63), 2**53 + 1, -(2**62) - 1, 0],
    "b": [False],
}


def data(seed, shape, dtype, order="C", is_special=False):
    """Half of the real ones have many ties and whole numbers."""
    rng = np.random.default_rng(seed)
    is_coarse = seed % 2 or "float" not in dtype
    values = rng.integers(-8, 9, shape) / 2 if is_coarse else rng.normal(0, 2, shape)
    values = np.array(values > 0 if dtype == "bool" else values, dtype, order=order)
    if is_special:
        special = rng.choice(np.array(SPECIAL[values.dtype.kind], dtype), shape)
        np.copyto(values, special, where=rng.random(shape) < 0.3)
    return values


def integers(seed, shape, least, most):
    return np.asarray(np.random.default_rng(seed).integers(least, max(least, most) + 1, shape))


def conditioned(seed, shape, dtype, order, flaw=None, is_symmetric=False):
    """Its singular values are evenly spaced from 10 to 20, unless it has a row of `flaw`."""
    rng, rank = np.random.default_rng(seed), min(shape)
    u, v = (np.linalg.qr(rng.normal(size=(side, rank))).Q for side in shape)
    values = u * np.linspace(10, 20, rank) @ (u if is_symmetric else v).T
    if flaw is not None:
        values[-1:] = flaw
    return np.array(values, dtype, order=order)
