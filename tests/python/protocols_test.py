"""A matrix as a number, as text, in a pickle, and in NumPy's functions."""

import collections
import copy
import itertools
import math
import operator
import pickle
import re
import sys
import unittest
from pathlib import Path

import berth
from support import counting, layouts, np


def number(value, dtype="float64"):
    return berth.asmatrix(np.array([[value]], dtype))


def planned():
    kept = []
    berth.explain(lambda: kept.append(number(1) + 1))
    return kept[0]


def assert_same(found, expected):
    np.testing.assert_equal(type(found), type(expected))
    np.testing.assert_array_equal(found, expected, strict=True)


class Numbers(unittest.TestCase):
    CONVERSIONS = (int, float, complex, bool, round, math.trunc, math.floor, math.ceil)
    CONVERSIONS += (lambda x: round(x, 1), "{:8.2f}".format, "%d".__mod__)

    def test_one_element_converts_as_a_float_does(self):
        for value, convert in itertools.product([0.0, 2.5, -7.75, 2.0**70], self.CONVERSIONS):
            for dtype in ("float64", "float32"):
                found = convert(number(value, dtype).sum())
                self.assertEqual((found, type(found)), (convert(value), type(convert(value))))
        self.assertRaises(ValueError, int, number(math.nan))
        self.assertRaises(OverflowError, int, number(math.inf))
        self.assertRaises(TypeError, operator.index, number(2))

    def test_bytes_that_spell_a_number_are_not_read_as_text(self):
        digits = np.frombuffer(b"12345678" * 2)
        self.assertEqual(int(berth.asmatrix(digits[:1])), 0)
        for shape, convert in itertools.product([(2, 1), (1, 2), (0, 1)], self.CONVERSIONS):
            m = berth.asmatrix(digits[: math.prod(shape)].reshape(shape))
            self.assertRaises(TypeError, convert, m)


class Text(unittest.TestCase):
    def test_a_small_matrix_prints_as_its_array_does(self):
        for a in layouts() + layouts("float32"):
            if a.size:
                m = berth.asmatrix(a)
                self.assertEqual((str(m), f"{m}"), (str(a), str(a)))

    def test_any_other_prints_its_shape(self):
        self.assertEqual(str(berth.zeros(10**6, 10**6)), "<berth.Matrix 1000000x1000000 float64>")
        self.assertEqual(str(berth.zeros(0, 2)), "<berth.Matrix 0x2 float64>")
        self.assertEqual(str(planned()), "<berth.Matrix 1x1 float64>")
        self.assertEqual(repr(number(1, "float32")), "<berth.Matrix 1x1 float32>")


class Duplicates(unittest.TestCase):
    WAYS = (copy.copy, copy.deepcopy)
    WAYS += tuple(lambda m, p=p: pickle.loads(pickle.dumps(m, p)) for p in (0, 2, 5))

    def test_a_duplicate_is_equal_and_outlives_changes_to_the_array(self):
        for duplicate, dtype in itertools.product(self.WAYS, ["float64", "float32"]):
            for i, expected in enumerate(layouts(dtype)):
                a = layouts(dtype)[i]
                m = duplicate(berth.asmatrix(a))
                a[:] = 0
                self.assertIsInstance(m, berth.Matrix)
                assert_same((m + 0).numpy(), expected)

    def test_every_bit_is_kept(self):
        a = np.array([[-0.0, math.nan, -math.inf, 5e-324]])
        for duplicate in self.WAYS:
            self.assertEqual(bytes(duplicate(berth.asmatrix(a))), a.tobytes())

    @unittest.skipUnless(berth.gpu_count(), "there is no GPU")
    def test_a_result_on_a_gpu_is_duplicated(self):
        for duplicate in self.WAYS:
            with berth.on("gpu"):
                m = (berth.asmatrix(counting(3, 2)) * 2).gpu()
            assert_same(duplicate(m).numpy(), counting(3, 2) * 2)
        self.assertEqual(copy.copy(m).__dlpack_device__(), m.__dlpack_device__())

    def test_a_planned_matrix_has_nothing_to_duplicate(self):
        for duplicate in self.WAYS:
            self.assertRaisesRegex(berth.ArgumentError, "only planned", duplicate, planned())

    def test_a_saved_pickle_still_loads(self):
        saved = b"cberth._protocols\nrestore\n(C\x08\0\0\xc0?\0\0\0@Vf\nI2\nI1\nVF\ntR."
        assert_same(pickle.loads(saved).numpy(), np.array([[1.5], [2]], "float32"))


class NumPyFunctions(unittest.TestCase):
    def test_reductions_give_numpys_values_types_and_shapes(self):
        reductions = [np.sum, np.prod, np.min, np.max, np.amin, np.amax, np.mean, np.var, np.std]
        reductions += [np.ptp, np.any, np.all, np.median, np.nansum, np.nanmax]
        options = [{}, {"axis": 0}, {"axis": -1}, {"axis": (0, 1)}, {"axis": 1, "keepdims": True}]
        arrays = layouts()[:4] + layouts("float32")[:4]
        for a, reduce, keywords in itertools.product(arrays, reductions, options):
            assert_same(reduce(berth.asmatrix(a), **keywords), reduce(a, **keywords))

    def test_their_other_arguments_are_honoured(self):
        a = counting(4, 3)
        m, out = berth.asmatrix(a), np.empty(3)
        assert_same(np.var(m, 0, ddof=1), np.var(a, 0, ddof=1))
        assert_same(np.mean(a=m, dtype="float32"), np.mean(a, dtype="float32"))
        assert_same(np.max(m, initial=0, where=a < 5), np.float64(4.5))
        self.assertIs(np.sum(m, axis=0, out=out), out)
        assert_same(out, a.sum(axis=0))
        self.assertRaisesRegex(ValueError, "read-only", np.cumsum, a, axis=0, out=m)

    def test_other_functions_take_a_matrix_anywhere(self):
        a = counting(3, 3)
        uses = [np.transpose, np.ravel, np.argmax, np.size, np.ndim, np.linalg.norm]
        uses += [lambda x: np.dot(a, x), lambda x: np.block([[x, a], [a, x]])]
        uses += [lambda x: np.concatenate(collections.deque([x, a])), lambda x: np.allclose(a, x)]
        for use in uses:
            assert_same(use(berth.asmatrix(a)), use(a))
        self.assertEqual(np.shape(planned()), (1, 1))

    def test_a_matrix_does_not_pose_as_an_array_to_libraries_such_as_xarray(self):
        self.assertFalse(hasattr(number(1), "__array_function__"))


class Singletons(unittest.TestCase):
    """Python 3.11 counts references to None and NotImplemented, and later versions do not."""

    def test_returning_one_takes_a_reference(self):
        m, calls = berth.zeros(1), 100
        uses = [lambda: m.__eq__(None), lambda: m.__matmul__(1), lambda: m.__pow__(2, 3)]
        for use, singleton in [*((use, NotImplemented) for use in uses), (berth.wait, None)]:
            before = sys.getrefcount(singleton)
            for _ in range(calls):
                self.assertIs(use(), singleton)
            self.assertAlmostEqual(sys.getrefcount(singleton), before, delta=calls / 10)

    def test_the_source_avoids_the_macros_that_take_none_with_later_headers(self):
        sources = list((Path(__file__).parents[2] / "python/src").glob("*.c"))
        self.assertTrue(sources)
        for source in sources:
            self.assertEqual(re.findall(r"Py_RETURN_\w+", source.read_text()), [], source.name)


if __name__ == "__main__":
    unittest.main()
