"""scikit-learn's estimators run on berth.numpy through the array API, and leave X on the GPU."""

import os
import sys
import unittest

os.environ["SCIPY_ARRAY_API"] = "1"

from numpy_support import bnp, np

try:
    import sklearn
except ImportError:
    sys.exit(77)

import berth
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

ROWS, COLS = 3000, 24


def make_problem(dtype):
    rng = np.random.default_rng(3)
    labels = np.arange(ROWS) % 3
    x = rng.standard_normal((ROWS, COLS)) * np.linspace(1, 4, COLS) + 5
    x += rng.standard_normal((3, COLS))[labels]
    y = x @ rng.standard_normal(COLS) + rng.standard_normal(ROWS)
    return x.astype(dtype), y.astype(dtype), labels


class Estimators(unittest.TestCase):
    def check(self, estimator, method, attributes, target=None, signs_differ=False):
        for dtype, tolerance in (("float64", 1e-9), ("float32", 2e-3)):
            x, y, labels = make_problem(dtype)
            given = [x] + {None: [], "y": [y], "labels": [labels]}[target]
            expected = clone(estimator).fit(*given)
            with self.subTest(dtype), berth.on("gpu"):
                ours = [bnp.asarray(each) for each in given]
                before = berth.counters()["bytes_to_host"]
                with sklearn.config_context(array_api_dispatch=True):
                    fitted = clone(estimator).fit(*ours)
                    result = getattr(fitted, method)(ours[0])
                berth.wait()
                self.assertLess(berth.counters()["bytes_to_host"] - before, x.nbytes / 4)
                pairs = [(getattr(fitted, name), getattr(expected, name)) for name in attributes]
                for found, wanted in [*pairs, (result, getattr(expected, method)(x))]:
                    self.assertIsInstance(found, bnp.ndarray)
                    found = np.asarray(found)
                    if signs_differ:
                        found, wanted = abs(found), abs(wanted)
                    np.testing.assert_allclose(found, wanted, tolerance, tolerance)

    def test_standard_scaler(self):
        self.check(StandardScaler(), "transform", ["mean_", "var_"])

    def test_pca(self):
        for solver in ("auto", "full", "covariance_eigh"):
            pca = PCA(4, svd_solver=solver)
            self.check(pca, "transform", ["components_", "explained_variance_"])

    def test_ridge(self):
        self.check(Ridge(solver="svd"), "predict", ["coef_"], "y")

    def test_linear_discriminant_analysis(self):
        lda = LinearDiscriminantAnalysis()
        self.check(lda, "predict", ["coef_", "means_"], "labels")
        self.check(lda, "predict_proba", ["intercept_"], "labels")
        self.check(lda, "transform", ["scalings_"], "labels", signs_differ=True)

    def tearDown(self):
        """The discriminant analysis counts its rank in int32, which is NumPy's to do."""
        self.assertLessEqual(set(bnp.fallbacks()), {"astype", "sum"})


if __name__ == "__main__":
    unittest.main()
