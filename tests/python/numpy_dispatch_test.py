"""What goes to NumPy and how that shows, and other libraries' calls on berth's arrays."""

import collections
import unittest
import warnings

from numpy_support import Case, bnp, counting, main, np
from support import run_child

try:
    import pandas as pd
except ImportError:
    pd = None


class Fallbacks(Case):
    def test_they_are_right_and_counted_by_name(self):
        host = counting(3, 4)
        a = bnp.asarray(host)
        with self.falls_back(**{"fft.fft": 1, "arctan": 2, "stack": 1, "multiply": 1, "sum": 1}):
            np.testing.assert_array_equal(bnp.fft.fft(a), np.fft.fft(host))
            self.assert_holds(bnp.arctan(a), np.arctan(host))
            self.assert_holds(np.arctan(a), np.arctan(host))
            np.testing.assert_array_equal(bnp.stack([a, a]), np.stack([host, host]))
            np.testing.assert_array_equal(a * 1j, host * 1j)
            self.assert_holds(bnp.sum(a, 0, initial=5), host.sum(0, initial=5))

    def test_calls_without_arrays_are_not_counted(self):
        with self.falls_back():
            self.assertEqual(bnp.sqrt(4.0), 2)
            self.assertEqual(bnp.broadcast_shapes((2, 1), (3,)), (2, 3))

    def test_numpy_writes_whichever_argument_it_would(self):
        calls = [
            lambda np, a: np.put(a, [0, 5], [-1, -2]),
            lambda np, a: np.place(arr=a, mask=a > 6, vals=[0, 1]),
            lambda np, a: np.clip(a, 3, 5, a),
            lambda np, a: np.cumsum(a[0], 0, None, a[1]),
            lambda np, a: np.dot(a[:, :3], a[:, 1], a[0, :3]),
            lambda np, a: np.arctan2(a, 2, a),
            lambda np, a: np.modf(a[0] / 2, out=(a[1], a[2])),
            lambda np, a: np.maximum.at(a[::-1], [0, 0], 11),
            lambda np, a: a.put(1, 0),
            lambda np, a: a.byteswap(True),
            lambda np, a: a.__setitem__((None, slice(None), slice(None, None, 2)), 0),
        ]
        for index, call in enumerate(calls):
            with self.subTest(index):
                a, host = bnp.asarray(counting(3, 4)), counting(3, 4)
                export = np.asarray(a)
                call(bnp, a), call(np, host)
                self.assert_holds(a, host)
                np.testing.assert_array_equal(export, counting(3, 4))

    def test_a_read_only_array_stays_so(self):
        a = bnp.ones(3)
        a.setflags(write=False)
        for call in np.put, np.maximum.at, np.add.at:
            self.assertRaisesRegex(ValueError, "read-only", call, a, [0], 5)
        self.assert_holds(a, np.ones(3))

    def test_a_large_one_warns_once_at_the_callers_line(self):
        with warnings.catch_warnings(record=True, action="always") as caught:
            for size in 10, 1 << 20, 1 << 20:
                bnp.signbit(bnp.zeros(size))
        self.assertEqual([(w.category, w.filename) for w in caught], [(RuntimeWarning, __file__)])
        self.assertIn("signbit", str(caught[0].message))

    def test_berth_stats_lists_them_at_exit(self):
        program = """
            import os, berth.numpy as np
            os.dup2(1, 2)
            np.arctan(np.ones(2)), np.arctan(np.ones(2))
        """
        self.assertRegex(run_child(program, BERTH_STATS="1"), r"NumPy: arctan +2\n")
        self.assertEqual(run_child(program), "")


class Factorisations(Case):
    def test_a_failure_raises_at_the_call_and_later_work_goes_on(self):
        self.assertIs(bnp.linalg.LinAlgError, np.linalg.LinAlgError)
        a = bnp.ones((3, 3))
        with self.falls_back():
            for function, *more in ("inv",), ("solve", a[0]), ("cholesky",):
                self.assertRaises(np.linalg.LinAlgError, getattr(bnp.linalg, function), a, *more)
            self.assertEqual(tuple(bnp.linalg.slogdet(a)), (0, -np.inf))
            self.assert_holds(bnp.linalg.inv(2 * bnp.eye(3)), np.eye(3) / 2)

    def test_what_is_not_finite_goes_to_numpy(self):
        host = np.array([[1, 0], [np.nan, 1]])
        a = bnp.asarray(host)
        with self.falls_back(**{"linalg.inv": 1, "linalg.qr": 1}):
            self.assert_holds(bnp.linalg.inv(a), np.linalg.inv(host))
            self.assert_holds(bnp.linalg.qr(a).R, np.linalg.qr(host).R)
        self.assertRaisesRegex(np.linalg.LinAlgError, "converge", bnp.linalg.svd, a)


class NumPysOwn(Case):
    def test_its_functions_and_operators_run_in_berth(self):
        host = counting(3, 4)
        a = bnp.asarray(host)
        with self.falls_back():
            self.assert_holds(np.mean(a, axis=0), host.mean(0))
            self.assert_holds(np.concatenate([host, a]), np.concatenate([host, host]))
            self.assert_holds(np.where(host > 3, a, 0), np.where(host > 3, host, 0))
            self.assert_holds(np.add.reduce(a), host.sum(0))
            self.assert_holds(host @ a.T, host @ host.T)
            self.assert_holds(np.float32(2) * a, 2 * host)
            self.assert_holds(np.arange(4, dtype="int32") + a, np.arange(4) + host)

    def test_out_is_written_and_returned_whoever_owns_it(self):
        a = bnp.asarray(counting(3, 4))
        for module in np, bnp:
            out, row = module.zeros((3, 4)), module.zeros(4)
            self.assertIs(np.multiply(a, 2, out=out), out)
            self.assertIs(np.sum(a, 0, out=row), row)
            np.testing.assert_array_equal(np.asarray(out), 2 * counting(3, 4))
            np.testing.assert_array_equal(np.asarray(row), counting(3, 4).sum(0))

    def test_its_array_is_updated_and_indexed_in_place(self):
        host = alias = np.zeros(3)
        host += bnp.ones(3)
        host[bnp.asarray([True, False, True])] *= bnp.ones(3).sum()
        host[bnp.asarray([0, 5]).argmax()] = bnp.ones(2).sum()
        self.assertIs(host, alias)
        self.assertEqual(host.tolist(), [3, 2, 3])

    def test_arrays_are_found_in_any_container(self):
        parts = collections.deque([bnp.ones(2), bnp.zeros(1)])
        for module in np, bnp:
            self.assertEqual(module.concatenate(parts).tolist(), [1, 1, 0])
        self.assertEqual(np.ones(2, like=parts[0]).tolist(), [1, 1])

    def test_a_mask_is_kept(self):
        masked, a = np.ma.array([1.0, 2, 3], mask=[0, 1, 0]), bnp.ones(3)
        for total in a + masked, masked + a, np.add(a, masked), bnp.add(masked, a):
            self.assertEqual(total.tolist(), [2, None, 4])
        self.assertEqual(bnp.sum(masked), 4)


@unittest.skipUnless(pd, "it needs pandas")
class Pandas(Case):
    def test_a_frame_or_a_series_converts(self):
        frame = pd.DataFrame({"x": [1.0, 2.0], "n": [3, 4]})
        with self.falls_back():
            self.assert_holds(bnp.asarray(frame), frame.to_numpy())
            self.assert_holds(bnp.array(frame["n"]), [3, 4])

    def test_a_series_keeps_its_index(self):
        series, a = pd.Series([1.0, 2.0], index=["p", "q"]), bnp.ones(2)
        for total in a + series, series + a, np.add(a, series), np.add(series, a):
            pd.testing.assert_series_equal(total, series + 1)
        pd.testing.assert_series_equal(bnp.exp(series), np.exp(series))

    def test_it_takes_an_array(self):
        a = bnp.asarray(counting(2, 2))
        self.assertEqual(pd.DataFrame(a).to_numpy().tolist(), a.tolist())
        self.assertEqual(pd.Series(a[0]).tolist(), [1, 2])
        self.assertEqual(pd.DataFrame({"x": a[0]})["x"].dtype, "float64")


if __name__ == "__main__":
    main()
