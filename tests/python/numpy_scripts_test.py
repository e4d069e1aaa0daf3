"""The scripts of examples/numpy with only their import changed, and bench/scripts.py."""

import contextlib
import io
import json
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from numpy_support import np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import berth.numpy
from peer.scripts.programs import FOLDER, IMPORT_LINE, SCRIPTS, Inputs, Shape, disagreement, load
from peer.scripts.runner import runner_for

import scripts

SHAPES = [Shape(600, 17), Shape(500, 12, "float32", "F")]


def on_host(result):
    return {name: np.asarray(value) for name, value in result.items()}


class Scripts(unittest.TestCase):
    def test_every_example_is_listed(self):
        self.assertCountEqual([path.stem for path in FOLDER.glob("*.py")], SCRIPTS)

    def test_each_gives_numpys_result_with_no_fallback_and_leaves_its_input(self):
        for shape in SHAPES:
            inputs, untouched = Inputs(shape), Inputs(shape)
            for script in SCRIPTS:
                with self.subTest(script=script, shape=shape):
                    before = dict(berth.numpy.fallbacks())
                    found = on_host(load(script, "berth.numpy")(*inputs.of(script)))
                    expected = on_host(load(script, "numpy")(*inputs.of(script)))
                    self.assertEqual(berth.numpy.fallbacks(), before)
                    self.assertEqual(disagreement(found, expected, shape.dtype), "")
                    np.testing.assert_equal(inputs.of(script), untouched.of(script))

    def test_each_runs_by_itself_with_no_fallback(self):
        for script in SCRIPTS:
            with self.subTest(script), contextlib.redirect_stdout(io.StringIO()) as output:
                before = dict(berth.numpy.fallbacks())
                source = (FOLDER / f"{script}.py").read_text(encoding="utf-8")
                source = source.replace(IMPORT_LINE, "\nimport berth.numpy as np\n")
                exec(source, {"__name__": "__main__"})  # noqa: S102 - one of the examples
                self.assertEqual(berth.numpy.fallbacks(), before)
                self.assertRegex(output.getvalue(), r"\d\.\d")
                self.assertNotRegex(output.getvalue(), r"\b(nan|inf)\b")


class Benchmark(unittest.TestCase):
    def test_every_row_runs_and_none_is_judged_at_tiny_sizes(self):
        file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "rows.json"
        with contextlib.redirect_stdout(io.StringIO()):
            status = scripts.main(["--quick", "--libraries", "NumPy", "--json", str(file)])
        rows = json.loads(file.read_text(encoding="utf-8"))["table"]
        self.assertEqual([row for row in rows if row["verdict"]], [])
        self.assertEqual(
            [row["name"].split()[0] for row in rows], [*SCRIPTS, *[*SCRIPTS, "geometric"] * 2]
        )
        for row in rows:
            self.assertEqual(row["figure"] is None, row["suite"] == "large", row)
        self.assertEqual(status, 0)

    def test_a_wrong_value_or_shape_is_noticed(self):
        right = np.array([1.0, 2.0])
        for wrong in [right + 1e-6, right * np.nan, right[:, None]]:
            self.assertIn(
                "weights", disagreement({"weights": wrong}, {"weights": right}, "float64")
            )

    def test_a_fallback_fails_the_run(self):
        runner = runner_for("berth", SHAPES[0], quick=True)
        with (
            mock.patch.object(berth.numpy, "fallbacks", side_effect=[{"fft": 1}, {"fft": 2}]),
            self.assertRaisesRegex(RuntimeError, "fell back to NumPy: fft"),
        ):
            runner.call_once("pca")


if __name__ == "__main__":
    unittest.main()
