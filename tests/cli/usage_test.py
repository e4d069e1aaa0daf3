"""Bad usage, options and files: the exit status, and a message that names the cause."""

import os
import re
from unittest import mock

from program import NIST, ProgramTest, main

TABLE = NIST / "longley.csv"
A, B = NIST / "norris.mtx", NIST / "norris_b.mtx"


class Usage(ProgramTest):
    def test_help_lists_each_command_and_each_has_its_own(self):
        names = re.findall(r"^  (\w+) ", self.succeeds("--help").stdout, re.MULTILINE)
        promised = "info features options explain solve matmul reduce calibrate check"
        self.assertLessEqual(set(promised.split()), set(names))
        for name in names:
            self.assertIn(f"usage: berth {name}", self.succeeds(name, "--help").stdout)

    def test_version_has_three_numbers(self):
        self.assertRegex(self.succeeds("--version").stdout, r"^berth \d+\.\d+\.\d+\n$")

    def test_bad_usage_exits_with_2_and_names_the_cause(self):
        cases = [
            ("usage: berth", []),
            ("'slove'", ["slove"]),
            ("'--jsno'", ["info", "--jsno"]),
            ("'--json'", ["matmul", A, B, "--json"]),
            ("'extra'", ["info", "extra"]),
            ("unknown flag '--js'", ["info", "--js"]),
            ("unknown flag '-output'", ["matmul", A, B, "-output", "c"]),
            ("--json takes no value", ["info", "--json=1"]),
            ("--json is given twice", ["info", "--json", "--json"]),
            ("missing", ["matmul", A]),
            ("-o needs a value", ["matmul", A, B, "-o"]),
            ("--by needs a value", ["reduce", "sum", A, "--by="]),
            ("row or col, not 'diagonal'", ["reduce", "sum", "--by", "diagonal", A]),
            ("var or prod, not 'median'", ["reduce", "median", A]),
            ("--response", ["solve", TABLE]),
            ("one table", ["solve", A, B, "--response", "1"]),
            ("--intercept needs --response", ["solve", A, B, "--intercept"]),
            ("not both", ["reduce", "sum", A, "--columns=1", "--ignore=2"]),
            ("standard input", ["matmul", "-", "-"]),
            ("'invert'", ["explain", "invert", "4x4"]),
            ("takes 2 shapes, not 1", ["explain", "matmul", "4x4"]),
            ("takes 1 shape, not 2", ["explain", "reduce", "4x4", "4x4"]),
            ("gram has no axis", ["explain", "gram", "4x4", "--by", "row"]),
            ("'cbrt'", ["explain", "unary", "cbrt", "4x4"]),
        ]
        for cause, arguments in cases:
            with self.subTest(arguments):
                self.fails(2, cause, *arguments)

    def test_a_malformed_shape_is_quoted(self):
        for shape in ["", "4", "4x", "x4", "4x4x4", "4x-4", "4.5x4", f"{2**63}x1"]:
            with self.subTest(shape):
                self.fails(2, f"'{shape}' is not a shape", "explain", "gram", shape)

    def test_a_shape_whose_bytes_overflow_is_refused(self):
        self.fails(2, str(2**62), "explain", "transpose", f"{2**62}x{2**62}")

    def test_shapes_that_do_not_conform_are_named(self):
        self.fails(2, "3x4", "explain", "matmul", "3x4", "5x2")
        self.fails(2, "36x2", "matmul", A, B)
        self.fails(2, "36x2", "solve", A, NIST / "filip_b.mtx")

    def test_a_bad_option_names_the_variable_and_what_it_accepts(self):
        self.fails(2, "BERTH_POLICY", "info", policy="fastest")
        self.fails(2, "budget", "solve", A, B, policy="fastest")

    def test_a_mistyped_option_draws_one_warning(self):
        result = self.succeeds("reduce", "sum", A, polcy="budget")
        self.assertEqual(result.stderr.count("BERTH_POLICY"), 1)

    def test_a_bad_file_is_named_with_the_place_of_its_fault(self):
        self.fails(2, "absent.mtx", "reduce", "sum", self.folder / "absent.mtx")
        holed = self.write("holed.csv", "a,b\n1,2\n3,\n")
        self.fails(2, "holed.csv: line 3, column 2", "reduce", "sum", holed)
        self.fails(2, "wages", "solve", TABLE, "--response", "wages")

    def test_a_column_of_text_draws_the_flags_that_leave_it_out(self):
        table = self.write("named.csv", "name,x,y\nAda,1,2\n")
        self.fails(2, "--ignore or --columns", "solve", table, "--response", "y")

    def test_solve_names_a_cell_that_is_not_finite(self):
        table = self.write("t.csv", "x,y\n1,2\n3,nan\n")
        good = self.write_matrix("good.mtx", [[1], [2]])
        bad = self.write_matrix("bad.mtx", [[1], [float("inf")]])
        self.fails(2, "t.csv: line 3, column 2: 'nan'", "solve", table, "--response", "y")
        self.fails(2, "t.csv: line 3, column 2: 'nan'", "solve", good, table)
        self.fails(2, "bad.mtx: row 2, column 1: 'inf'", "solve", bad, good)
        self.assertEqual(self.succeeds("reduce", "sum", table).stdout, "nan\n")

    def test_a_value_too_large_for_float32_is_named(self):
        table = self.write("t.csv", "x,y\n1,2\n3,1e39\n")
        cause = "t.csv: line 3, column 2: '1e39' is too large for float32"
        self.fails(2, cause, "solve", table, "--response", "y", "--f32")
        self.fails(2, cause, "reduce", "sum", table, "--f32")

    def test_two_dashes_end_the_flags(self):
        self.fails(2, "berth: --by:", "reduce", "sum", "--", "--by")

    def test_flags_may_come_anywhere_even_under_posixly_correct(self):
        output = self.folder / "sums"
        table = self.write("t.csv", "-x,y\n1,2\n3,4\n")
        with mock.patch.dict(os.environ, POSIXLY_CORRECT="1"):
            self.succeeds("reduce", "--by=row", "sum", "--ignore", "-x", table, f"-o={output}")
        self.assertEqual(output.read_text(), "2\n4\n")

    def test_bad_input_leaves_the_output_file_alone(self):
        output = self.write("kept.txt", "old\n")
        self.fails(2, "36x2", "matmul", A, B, "-o", output)
        self.assertEqual(output.read_text(), "old\n")

    def test_work_forced_to_a_missing_gpu_exits_with_1(self):
        self.fails(1, "GPU", "solve", A, B, force="gpu")

    def test_a_failed_write_to_standard_output_exits_with_1(self):
        for arguments in [["--version"], ["info", "--json"], ["solve", A, B]]:
            with self.subTest(arguments), open("/dev/full", "w") as full:
                self.fails(1, "standard output", *arguments, stdout=full)


if __name__ == "__main__":
    main()
