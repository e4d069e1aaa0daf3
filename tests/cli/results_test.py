"""solve, matmul and reduce, forced to each place that the back end has."""

import itertools
import math
import random
import statistics
import struct

from program import (
    NIST,
    PLACES,
    ProgramTest,
    column_of,
    fields_of,
    main,
    read_column,
    rows_of,
)

CERTIFIED_DIGITS = {"norris": 11, "longley": 9.5, "wampler1": 8, "filip": 6}
LONGLEY_RESIDUAL_SUM_OF_SQUARES = 836424.055505915
LAST_PLACE = PLACES[-1]


def as_float32(value):
    return struct.unpack("f", struct.pack("f", value))[0]


class Solve(ProgramTest):
    def assert_certified(self, name, result):
        certified = read_column(NIST / f"{name}_x.mtx")
        for got, wanted in zip(column_of(result.stdout), certified, strict=True):
            self.assertLessEqual(abs(got / wanted - 1), 10 ** -CERTIFIED_DIGITS[name])
        full_rank = f"{len(certified)} of {len(certified)}"
        self.assertEqual(fields_of(result.stderr)["rank"], full_rank)
        self.assertNotIn("warning", result.stderr)

    def test_nist_problems_get_their_certified_digits(self):
        for name in CERTIFIED_DIGITS:
            files = NIST / f"{name}.mtx", NIST / f"{name}_b.mtx"
            for place in PLACES:
                with self.subTest(name, place=place):
                    self.assert_certified(name, self.computes(place, "solve", *files))

    def test_a_table_on_standard_input_is_fitted_with_the_intercept_first(self):
        table = (NIST / "longley.csv").read_text()
        flags = ["--response", "employed", "--intercept"]
        result = self.computes(LAST_PLACE, "solve", "-", *flags, stdin=table)
        self.assert_certified("longley", result)
        report = fields_of(result.stderr)
        self.assertRegex(report["terms"], "^intercept, deflator, .*, year$")
        squares = float(report["residual"]) ** 2
        self.assertAlmostEqual(squares / LONGLEY_RESIDUAL_SUM_OF_SQUARES, 1, places=8)

    def test_a_deficient_matrix_gets_the_shortest_solution_and_says_so(self):
        a = self.write_matrix("a.mtx", [[1, 2, 3], [4, 5, 6], [7, 8, 9]])
        b = self.write_matrix("b.mtx", [[1], [4], [7]])
        result = self.computes(LAST_PLACE, "solve", a, b)
        shortest = [5 / 6, 1 / 3, -1 / 6]
        self.assertLess(math.dist(column_of(result.stdout), shortest), 1e-12)
        self.assertRegex(fields_of(result.stderr)["rank"], "^2 of 3.*shortest")
        self.assertEqual(fields_of(result.stderr)["condition"], "inf")
        self.assertIsNone(self.json_of("solve", a, b)["condition"])

    def test_the_condition_is_given_in_text_and_in_json(self):
        table = self.write("t.csv", "y,a,b\n8,4,0\n3,0,0.001\n1,0,0\n")
        fit = ["solve", table, "--response", "y"]
        text = fields_of(self.computes(LAST_PLACE, *fit).stderr)
        report = self.json_of(*fit, "-o", self.folder / "x", force=LAST_PLACE)
        for condition in [float(text["condition"]), report["condition"]]:
            self.assertLess(abs(math.log(condition / 4000)), math.log(3))
        self.assertEqual((report["rank"], report["terms"]), (2, ["a", "b"]))
        self.assertEqual(report["place"], LAST_PLACE)
        self.assertAlmostEqual(report["residual_norm"], 1)
        self.assertLess(math.dist([value for (value,) in report["x"]], [2, 3000]), 1e-9)
        self.assertEqual(rows_of((self.folder / "x").read_text()), report["x"])


class Noise(ProgramTest):
    ROWS = 30

    def setUp(self):
        super().setUp()
        numbers = random.Random(1)
        self.a, self.other, error = (
            [numbers.gauss(0, 1) for _ in range(self.ROWS)] for _ in range(3)
        )
        self.y = [3 + 2 * a + 0.1 * e for a, e in zip(self.a, error)]

    def warnings(self, column, *flags, y=None, header="y,a,doubtful\n"):
        rows = zip(y or self.y, self.a, column)
        table = header + "".join(",".join(map(repr, row)) + "\n" for row in rows)
        result = self.succeeds("solve", "-", "--response=1", *flags, stdin=table)
        return [line for line in result.stderr.splitlines() if "warning" in line]

    def centred(self, constant):
        *_, total = itertools.accumulate([constant] * self.ROWS)
        self.assertNotEqual(constant, total / self.ROWS)
        return [constant - total / self.ROWS] * self.ROWS

    def test_a_centred_constant_is_named(self):
        for constant, flags in [(0.1, []), (2020.3, []), (0.1, ["--f32"]), (0.1, ["--json"])]:
            (warning,) = self.warnings(self.centred(constant), *flags)
            self.assertRegex(warning, "column 'doubtful'.*rounding noise")
        (warning,) = self.warnings(self.centred(0.1), header="")
        self.assertIn("coefficient 2 ", warning)

    def test_so_is_what_rounding_leaves_of_a_difference(self):
        left = [(value + 3) - 3 - value for value in self.other]
        self.assertEqual(len(self.warnings(left, "--intercept")), 1)

    def test_a_column_that_the_solve_drops_is_not(self):
        self.assertEqual(self.warnings(self.centred(0.1), "--intercept"), [])
        self.assertEqual(self.warnings([0] * self.ROWS), [])

    def test_badly_scaled_data_is_not_noise(self):
        y = [y + other for y, other in zip(self.y, self.other)]
        for scale, response in [(1e-9, None), (1e20, None), (1e-20, y)]:
            column = [scale * value for value in self.other]
            self.assertEqual(self.warnings(column, "--intercept", y=response), [])
        for name in CERTIFIED_DIGITS:
            result = self.succeeds("solve", NIST / f"{name}.mtx", NIST / f"{name}_b.mtx", "--f32")
            self.assertNotIn("warning", result.stderr)


class Columns(ProgramTest):
    """y is 1 + 2a - b."""

    TABLE = (
        'name,y,"day, local",a,b,note\n'
        '"Li, Bo",1,2020-01-31,0,0,\n'
        "Ada,3,2020-02-29,1,0,late\n"
        ",0,,0,1,nan\n"
        "Cy,2,2020-04-30,2,3,\n"
    )

    def assert_gives(self, wanted, *arguments):
        result = self.succeeds(*arguments, stdin=self.TABLE)
        self.assertLess(math.dist(map(float, result.stdout.split()), wanted), 1e-12)
        return fields_of(result.stderr)

    def test_a_fit_uses_the_chosen_columns_in_their_order(self):
        fit = ["solve", "-", "--intercept", "--response"]
        report = self.assert_gives([1, 2, -1], *fit, "2", "--ignore", 'name,"day, local",6')
        self.assertEqual(report["terms"], "intercept, a, b")
        report = self.assert_gives([1, -1, 2], *fit, "y", "--columns=b,a")
        self.assertEqual(report["terms"], "intercept, b, a")

    def test_each_command_chooses_columns_of_its_first_file(self):
        x, b = self.write("x", "2\n-1\n"), self.write("b", "0\n2\n-1\n1\n")
        self.assert_gives([4, 6], "reduce", "sum", "--by=col", "-", "--columns", "b,y")
        self.assert_gives([0, 2, -1, 1], "matmul", "-", x, "--columns", "a,b")
        self.assert_gives([2, -1], "solve", "-", b, "--columns", "a,b")


class Matmul(ProgramTest):
    def setUp(self):
        super().setUp()
        self.one = self.write_matrix("one.mtx", [[1]])

    def test_a_product_of_mixed_formats_matches_plain_loops(self):
        numbers = random.Random(1)
        a = [[numbers.randint(-9, 9) for _ in range(5)] for _ in range(7)]
        b = [[numbers.randint(-9, 9) for _ in range(3)] for _ in range(5)]
        product = [[sum(map(math.prod, zip(r, c))) for c in zip(*b)] for r in a]
        table = "".join(",".join(map(str, row)) + "\n" for row in b)
        files = self.write_matrix("a.mtx", a), self.write("b.csv", table)
        for place in PLACES:
            result = self.computes(place, "matmul", *files)
            self.assertEqual(rows_of(result.stdout), product)

    def test_printed_values_read_back_exactly(self):
        values = [0.1 + 0.2, 1 / 3, -1.7976931348623157e308, 2.2250738585072014e-308]
        a = self.write_matrix("a.mtx", [[value] for value in values])
        result = self.computes(LAST_PLACE, "matmul", a, self.one)
        self.assertEqual(column_of(result.stdout), values)

    def test_a_float32_result_in_a_file_is_widened_beside_a_float64_input(self):
        third = self.write_matrix("third.mtx", [[1 / 3]])
        narrow = self.folder / "narrow.npy"
        arguments = ["matmul", third, self.one, "--f32", "-o", narrow]
        self.assertEqual(self.computes(LAST_PLACE, *arguments).stdout, "")
        self.assertIn(b"f4", narrow.read_bytes())
        result = self.computes(LAST_PLACE, "matmul", narrow, third)
        self.assertEqual(column_of(result.stdout), [as_float32(1 / 3) * (1 / 3)])


class Reduce(ProgramTest):
    ROWS = ((4, -7, 13), (16, 2, 0.5))

    def reduce(self, *arguments):
        a = self.write_matrix("a.mtx", self.ROWS)
        return rows_of(self.computes(LAST_PLACE, "reduce", *arguments, a).stdout)

    def test_each_name_gives_its_reduction(self):
        values = [value for row in self.ROWS for value in row]
        expected = {
            "sum": sum(values),
            "sumsq": sum(value**2 for value in values),
            "min": min(values),
            "max": max(values),
            "mean": statistics.mean(values),
            "var": statistics.variance(values),
            "prod": math.prod(values),
        }
        for name, wanted in expected.items():
            with self.subTest(name):
                [[got]] = self.reduce(name)
                self.assertAlmostEqual(got, wanted, places=11)

    def test_by_row_gives_a_column_and_by_col_a_row(self):
        self.assertEqual(self.reduce("sum", "--by", "row"), [[10], [18.5]])
        self.assertEqual(self.reduce("sum", "--by=col"), [[20, -5, 13.5]])


if __name__ == "__main__":
    main()
