"""bench/dense.py on a simulated GPU, with NumPy in CuPy's place. Exits with 77 without NumPy.

usage: bench_dense_test.py BERTH_BENCH
"""

import contextlib
import dataclasses
import io
import json
import os
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

try:
    import numpy
except ImportError:
    sys.exit(77)

import dense
from peer.dense import data
from peer.dense.cells import Cell, Settings, data_cells, factor_cells, placement_cells
from peer.dense.problems import Problem
from peer.dense.runner import DenseRunner
from peer.dense.table import DenseTable
from peer.report import format_row

BUILD = Path(sys.argv[1]).resolve().parent.parent
CELLS = data_cells("float64", None, True) + factor_cells(True) + placement_cells(None, True)
SCAN = Cell("data", "scan", "col", 100, 17, 0.9)


class Dense(unittest.TestCase):
    def setUp(self):
        self.enterContext(mock.patch.dict(os.environ, BERTH_BACKEND="sim"))
        self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.settings = Settings(BUILD, self.folder, ["CuPy"], quick=True, simulated=True)

    def test_every_row_runs_and_none_is_judged_at_tiny_sizes(self):
        file = self.folder / "rows.json"
        options = ["--quick", "--build", str(BUILD), "--libraries", "CuPy,OpenBLAS"]
        status = dense.main([*options, "--json", str(file)])
        rows = json.loads(file.read_text(encoding="utf-8"))["table"]
        self.assertEqual([row for row in rows if row["verdict"]], [])
        self.assertEqual([row["name"] for row in rows], [cell.name for cell in CELLS])
        self.assertEqual(status, 0)
        for row in rows:
            needs_torch = row["suite"] == "factors" and "limited" not in row["name"]
            self.assertEqual(row["figure"] is None, needs_torch, row)

    def test_the_other_type_and_layout_are_right_too(self):
        runner = DenseRunner(self.settings)
        for cell in data_cells("float32", [3], True) + placement_cells([9], True):
            found = runner.measure(dataclasses.replace(cell, dtype="float32", row_major=False))
            self.assertEqual(len(found.times), 2 if cell.part == "data" else 3, found.notes)

    def test_each_data_check_notices_each_wrong_output(self):
        bench = DenseRunner(self.settings).data(SCAN)
        for cell in data_cells("float64", None, True):
            trial = bench.trial(bench.peers["CuPy"], cell)
            result = trial.call()
            outputs = result if isinstance(result, tuple) else (result,)
            trial.check(outputs)
            for wrong in outputs:
                with self.assertRaises(ArithmeticError, msg=cell.name):
                    trial.check(tuple(out + 1 if out is wrong else out for out in outputs))

    def test_each_factor_check_notices_each_wrong_output(self):
        for cell in placement_cells([20], True):
            problem = Problem(cell)
            function = getattr(numpy.linalg, {"lu": "solve"}.get(cell.operation, cell.operation))
            result = function(*problem.inputs)
            outputs = result if isinstance(result, tuple) else (result,)
            problem.check(outputs)
            for wrong in outputs:
                with self.assertRaises(ArithmeticError, msg=cell.name):
                    problem.check([out * (1 + 1e-8) if out is wrong else out for out in outputs])

    def test_a_hopeless_peer_is_only_predicted(self):
        bench = DenseRunner(self.settings).data(SCAN)
        with mock.patch.object(data, "LEAST_PILOT_ROWS", 1):
            self.assertGreater(data.predict_seconds(bench.berth, SCAN), 0)
        with mock.patch.object(data, "predict_seconds", side_effect=[0, 30]):
            times = bench.measure(SCAN).times
        self.assertEqual(times["CuPy"], {"seconds": 30, "samples": 0})
        row = {"suite": "data", "name": "", "figure": 1, "verdict": "", "note": "", "times": times}
        self.assertIn("CuPy ~30s", format_row(row))

    def test_a_peer_that_fails_leaves_a_note_and_berths_time(self):
        bench = DenseRunner(self.settings).data(SCAN)
        with mock.patch.object(bench.peers["CuPy"], "scan", side_effect=MemoryError):
            found = bench.measure(SCAN)
        self.assertEqual((list(found.times), found.complete), (["berth"], False))
        self.assertEqual(found.notes, ["CuPy: MemoryError()"])

    def test_a_crash_costs_only_the_rows_of_its_kind(self):
        table = DenseTable(self.settings)
        self.addCleanup(table.stop)
        table.start().process.kill()
        cells = [SCAN, dataclasses.replace(SCAN, n=3), dataclasses.replace(SCAN, variant="row")]
        verdicts = [table.measure(cell)["verdict"] for cell in cells]
        self.assertEqual(verdicts, ["failed", "failed", ""])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
