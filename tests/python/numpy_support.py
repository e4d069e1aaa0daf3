"""What the tests of berth.numpy share. Importing it skips the whole program if NumPy is too old."""

import sys

from support import np

if np.lib.NumpyVersion(np.__version__) < "2.1.0":
    sys.exit(77)

import berth.numpy as bnp

__all__ = ["bnp", "np"]
