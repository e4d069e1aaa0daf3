"""Plain expressions from Python are fused, and give what separate calls do."""

import os
import sys
import unittest

from support import np, run_child

STEPS = """
    import berth, hashlib, numpy as np

    def chain(x):
        return berth.sqrt(abs(x * 2.0 - 1.0) + 0.5) * x / (x**2 + 1.0)

    def softmax(x):
        e = berth.exp(x - x.max(axis=1))
        return e / e.sum(axis=1)

    def standardise(x):
        return (x - x.mean(axis=0)) / berth.sqrt(x.var(axis=0))

    def loss(x):
        return berth.log(1.0 + berth.exp(-x)).sum()

    values = np.random.default_rng(1).normal(size=(700, 33))
    with berth.on("gpu" if berth.gpu_count() else "cpu"):
        for dtype in "float32", "float64":
            for order in "CF":
                x = berth.asmatrix(values.astype(dtype, order=order))
                for step in chain, softmax, standardise, loss:
                    print(hashlib.sha256(step(x).numpy().tobytes()).hexdigest())
    berth.wait()
    print(berth.counters()["ops_fused"])
"""

GRADIENT = """
    import berth, numpy as np

    random = np.random.default_rng(2)
    a, w = random.normal(size=(3000, 50)), random.normal(size=(50, 1))
    labels = (random.random((3000, 1)) < 0.5) * 1.0
    expected = a.T @ (1 / (1 + np.exp(-(a @ w))) - labels)
    x, v, y = map(berth.asmatrix, (a, w, labels))
    with berth.on("gpu" if berth.gpu_count() else "cpu"):
        for _ in range(5000):  # until no pause comes between the calls
            g = x.T @ (1.0 / (1.0 + berth.exp(-(x @ v))) - y)
            reason = berth.explain(g).reason
            if "one of 7 calls" in reason:
                break
    print(abs(g.numpy() - expected).max() / abs(expected).max(), reason)
"""


def has_gpu():
    return int(run_child("import berth; print(berth.gpu_count())", BERTH_LOG="off")) > 0


class Fusion(unittest.TestCase):
    def test_expressions_are_fused_and_keep_their_bits(self):
        *expected, none = run_child(STEPS, BERTH_FUSE="off").split()
        *digests, fused = run_child(STEPS, BERTH_FUSE="auto").split()
        self.assertEqual(digests, expected)
        self.assertEqual(int(none), 0)
        self.assertGreater(int(fused), 0)

    def test_a_logistic_gradient_is_one_pass(self):
        error, reason = run_child(GRADIENT, BERTH_FUSE="auto").split(maxsplit=1)
        self.assertLess(float(error), 1000 * np.finfo("float64").eps)
        self.assertIn("one of 7 calls fused into one pass", reason)


if __name__ == "__main__":
    if os.environ.get("BERTH_BACKEND") == "cuda" and not has_gpu():
        sys.exit(77)
    unittest.main()
