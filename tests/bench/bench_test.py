"""berth-bench's own checks, rows and options.

usage: bench_test.py BERTH_BENCH TAMPER_LIBRARY
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest

PROGRAMS = ["nmf", "kmeans", "svm", "newton"]
STAGES = ["steps 1-10", "steps 31-40", "settled"]


def run(*arguments, backend="none", tamper=None):
    environment = os.environ | {"BERTH_BACKEND": backend}
    if tamper:
        environment |= {"LD_PRELOAD": sys.argv[2], "TAMPER": tamper}
    command = [sys.argv[1], "--quick", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def results(*arguments, **settings):
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as file:
        status = run(*arguments, "--json", file.name, **settings).returncode
        return json.load(file) | {"status": status}


class Checks(unittest.TestCase):
    def test_every_row_fails_if_calls_are_dropped(self):
        found = results(backend="sim", tamper="ops_dropped")
        self.assertEqual(found["status"], 1)
        self.assertEqual(found["cells"], [])
        for row in found["rows"]:
            if row["suite"] != "shim":
                self.assertIn("(ops_dropped)", row.get("error", ""), row["name"])

    def test_a_program_may_be_fused_but_a_repeated_operation_may_not(self):
        found = results("matmul", "offgrid", "programs", tamper="ops_fused")
        for row in found["rows"]:
            may_fuse = row["suite"] == "programs"
            self.assertEqual("(ops_fused)" in row.get("error", ""), not may_fuse, row["name"])

    def test_each_program_notices_a_wrong_product(self):
        for program in PROGRAMS:
            done = run("--only", f"{program}:cpu", tamper="matmul")
            self.assertEqual(done.returncode, 1, program)
            self.assertIn("wrong result", done.stderr)

    def test_only_the_cells_and_steps_that_use_a_wrong_call_fail(self):
        for tamper, users in (
            ("matmul", {"X'v", "logistic", "svm"}),  # normalising hides it in "hessian"
            ("exp", {"exp", "logistic", "gaussian", "softmax"}),
        ):
            suites = ["elementwise", "gemv", "fusion"]
            for row in results(*suites, "--widths", "17", backend="sim", tamper=tamper)["rows"]:
                name = row["name"].split()[0]
                if name != "mean" and "first call" not in row["name"]:  # those fail together
                    self.assertEqual("wrong result" in row.get("error", ""), name in users, row)

    def test_pieces_notices_a_wrong_step_and_a_lost_update(self):
        for tamper, users in (
            ("exp", {"gaussian"}),
            ("sqrt", {"power", "sweep"}),
            ("scale", {"gaussian", "column"}),
        ):
            for row in results("pieces", backend="sim", tamper=tamper)["rows"]:
                is_user = row["name"].split()[0] in users
                self.assertEqual("wrong result" in row.get("error", ""), is_user, row)


class Results(unittest.TestCase):
    def test_each_width_has_a_cell_for_each_type_layout_and_operation(self):
        found = results("reduce", "elementwise", "gemv", "--widths", "3,67", backend="sim")
        self.assertEqual(found["status"], 0)
        jobs = [row["job"] for row in found["rows"] if "job" in row]
        keys = ("operation", "axis", "dtype", "row_major", "n")
        self.assertEqual(len({tuple(job[key] for key in keys) for job in jobs}), 12 * 2 * 2 * 2)

    def test_each_program_has_a_row_for_each_stage(self):
        found = results("programs", "--shapes", "200x5", "--seed", "7")
        self.assertEqual((found["status"], found["seed"]), (0, 7))
        rows = {row["name"]: row for row in found["rows"]}
        for stage in STAGES:
            figures = [rows[f"{program} 200x5 {stage}"]["figure"] for program in PROGRAMS]
            (worst,) = (row for name, row in rows.items() if name.startswith(f"{stage}, worst:"))
            self.assertEqual(worst["figure"], max(figures))

    def test_pieces_has_its_rows_for_each_step_and_layout(self):
        found = results("pieces", "--shapes", "4000x10", backend="sim")
        self.assertEqual(found["status"], 0)
        setups = ["1.1x limit", "2x limit", "forced: up", "2 contexts", "2 contexts: moved"]
        expected = [
            f"{step} 4000x10 {layout} {setup}"
            for layout in ("row", "col")
            for step in ("power", "gaussian")
            for setup in setups
        ] + ["column 4000x10 row: moved", "column 4000x10 col: moved"]
        self.assertEqual([row["name"] for row in found["rows"] if "sweep" not in row], expected)

    def test_the_sweep_crosses_its_limit_under_each_policy(self):
        rows = results("pieces", "--shapes", "4000x10", backend="sim")["rows"]
        points = [row["sweep"] for row in rows if "sweep" in row]
        for policy in ("cost", "budget"):
            sizes = [p["matrix_bytes"] / p["limit_bytes"] for p in points if p["policy"] == policy]
            self.assertEqual(sizes, [0.25, 0.5, 0.95, 1.05, 1.2, 1.5, 2, 3, 4])

    def test_each_cell_has_its_first_call(self):
        cells = results("offgrid")["cells"]
        self.assertTrue(cells)
        for first in (cell["first_call"] for cell in cells):
            expected = max(1, (first["cost"]["seconds"] - 2e-3) / first["cpu"]["seconds"])
            self.assertAlmostEqual(first["cost_regret"] / expected, 1, places=4)

    def test_bad_options_are_bad_usage(self):
        for arguments in (
            ["--seed", "-1"],
            ["--seed", "4294967296"],
            ["--seed", "1x"],
            ["--widths", "3x4"],
            ["--only", "nmf"],
            ["--only", "nmf:budget"],
            ["--only", "nmf:cpu", "grid"],
            ["--only", "nmf:cpu", "--shapes", "9x3,8x2"],
        ):
            self.assertEqual(run(*arguments).returncode, 2, arguments)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
