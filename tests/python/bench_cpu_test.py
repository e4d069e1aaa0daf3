"""The benchmark's own way to berth's CPU reductions, and its table of steps. Exits with 77 without NumPy.

usage: bench_cpu_test.py BERTH_BENCH
"""

import contextlib
import io
import itertools
import os
import sys
import unittest
from pathlib import Path
from unittest import mock

import peers
from peer.berth_cpu import REDUCTIONS, BerthCpu
from peer.jobs import AXES, Job, Peer, Trial, terms
from peer.runner import Outcome
from peer.table import RIVALS, Table, disagreement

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


class SkippedWork(unittest.TestCase):
    def compare(self, growing_counter):
        """berth's row against a peer that does nothing."""
        own = BerthCpu(sys.argv[1])
        counters = own.counters()
        own.counters = mock.Mock(side_effect=[counters, counters | {growing_counter: 3}])
        job = {"operation": "sum", "axis": "all", "m": 30, "n": 20}
        row = {"suite": "cpu", "name": "sum", "job": job, "on_gpu": False, "berth": {}}
        with mock.patch.object(peers, "prepare", return_value=Trial(list, list, len)):
            return peers.compare(row, lambda _: mock.Mock(Peer), lambda: own, judged=False)

    def test_a_row_fails_if_berth_drops_or_fuses_its_calls(self):
        for counter in ("ops_dropped", "ops_fused"):
            row = self.compare(counter)
            self.assertEqual(row["verdict"], "failed")
            self.assertIn(f"3 of them ({counter})", row["error"])

    def test_a_row_stands_if_its_calls_ran(self):
        self.assertGreater(self.compare("ops_cpu")["figure"], 0)


@mock.patch.dict(os.environ, BERTH_BACKEND="sim")
class Steps(unittest.TestCase):
    def setUp(self):
        package = Path(sys.argv[1]).resolve().parent.parent / "lib" / "python"
        self.enterContext(mock.patch.object(sys, "path", [str(package), *sys.path]))
        self.enterContext(contextlib.redirect_stdout(io.StringIO()))

    def test_every_part_runs_and_berth_agrees_with_numpy(self):
        table = Table(["berth", "NumPy"], list(peers.STEPS), quick=True)
        table.run(list(RIVALS), lambda: None)
        self.assertEqual({row["suite"] for row in table.rows}, set(RIVALS))
        self.assertEqual([row for row in table.rows if row["verdict"]], [])
        self.assertTrue(all(row["figure"] for row in table.rows if row["suite"] == "small"))

    def test_a_library_that_crashes_is_started_again_for_the_next_row(self):
        table = Table(["NumPy"], ["svm", "softmax"], quick=True)
        self.addCleanup(table.stop)
        rows = table.measure(["NumPy"], table.data(2000, 50), table.steps)
        next(rows)
        table.workers["NumPy"].process.kill()
        table.workers["NumPy"].process.join()
        self.assertIsInstance(next(rows)[1]["NumPy"], Outcome)

    def test_results_that_differ_or_are_not_finite_are_wrong(self):
        for other, wrong in ((1 + 1e-12, False), (1 + 1e-7, True), (numpy.nan, True)):
            outcomes = {str(x): Outcome({}, numpy.array([1, x])) for x in (1.0, other)}
            self.assertEqual(bool(disagreement(outcomes, "float64")), wrong)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
