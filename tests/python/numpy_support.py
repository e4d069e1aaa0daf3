"""What the tests of berth.numpy share. Importing it skips the whole program if NumPy is too old."""

import collections
import contextlib
import math
import os
import sys
import unittest

from support import np

if np.lib.NumpyVersion(np.__version__) < "2.1.0":
    sys.exit(77)

import berth
import berth.numpy as bnp

__all__ = ["Case", "bnp", "counting", "main", "np"]


def main():
    if os.environ.get("BERTH_BACKEND") == "cuda" and not berth.gpu_count():
        sys.exit(77)
    unittest.main()


def counting(*shape):
    return np.arange(1.0, math.prod(shape) + 1).reshape(shape)


class Case(unittest.TestCase):
    def assert_holds(self, found, expected):
        """It is berth's array, with that shape, type and elements."""
        self.assertIs(type(found), bnp.ndarray)
        np.testing.assert_array_equal(np.asarray(found), np.asarray(expected), strict=True)

    @contextlib.contextmanager
    def falls_back(self, **counts):
        """Exactly so many times for each name, and so by default never."""
        before = collections.Counter(bnp.fallbacks())
        yield
        self.assertEqual(dict(collections.Counter(bnp.fallbacks()) - before), counts)
