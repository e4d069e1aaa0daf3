"""The benchmark's own way to berth's CPU reductions. Exits with 77 without NumPy.

usage: bench_cpu_test.py BERTH_BENCH
"""

import itertools
import sys
import unittest

from peer.berth_cpu import REDUCTIONS, BerthCpu
from peer.jobs import AXES, Job, terms

try:
    import numpy
except ImportError:
    sys.exit(77)


class Reductions(unittest.TestCase):
    def test_each_job_is_the_reduction_that_it_names(self):
        own = BerthCpu(sys.argv[1])
        x = terms(30 * 20).reshape(30, 20)
        for operation, (axis, number) in itertools.product(REDUCTIONS, AXES.items()):
            if operation == "sumsq":
                expected = (x * x).sum(axis=number)
            elif operation == "var":
                expected = x.var(axis=number, ddof=1)
            else:
                expected = getattr(x, operation)(axis=number)
            found = own.reduction(Job(operation, axis, 30, 20)).call()
            numpy.testing.assert_allclose(found.ravel(), expected, rtol=1e-9)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
