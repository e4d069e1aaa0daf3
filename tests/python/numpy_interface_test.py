"""The names of berth.numpy, what an array is made from and turns into, and random numbers."""

import copy
import math
import pickle

from numpy_support import Case, bnp, counting, main, np


def samples():
    for dtype in "float64", "float32", "int64", "bool":
        for shape in (), (0,), (3,), (2, 3), (0, 3), (2000,), (60, 70), (2, 900):
            yield (counting(*shape) / 3 % 7).astype(dtype)[...]


class Names(Case):
    def test_it_has_every_name_of_numpys(self):
        for ours, theirs in (bnp, np), (bnp.linalg, np.linalg), (bnp.random, np.random):
            self.assertEqual([name for name in theirs.__all__ if not hasattr(ours, name)], [])
        self.assertRaises(AttributeError, getattr, bnp, "no_such_name")

    def test_functions_are_pickled_by_name(self):
        for function in bnp.exp, bnp.sum, bnp.linalg.solve, bnp.interp:
            self.assertIs(pickle.loads(pickle.dumps(function)), function)

    def test_the_array_api_needs_no_fallback(self):
        a = bnp.asarray(counting(2, 3))
        with self.falls_back():
            xp = a.__array_namespace__()
            info = xp.__array_namespace_info__()
            self.assertIs(xp, bnp)
            self.assertEqual(info.devices(), (a.device,))
            self.assertEqual(list(info.dtypes(kind="real floating")), ["float32", "float64"])
            self.assertEqual(info.default_dtypes()["real floating"], xp.float64)
            self.assertIs(xp.asarray(a, device=a.device, copy=False), a.to_device(a.device))
            self.assertTrue(xp.isdtype(a.dtype, "real floating"))
            self.assertEqual(xp.finfo(a).eps, 2.0**-52)
            self.assertEqual(xp.result_type(a, xp.float32), xp.float64)
            self.assert_holds(xp.ones(2, dtype=xp.int64, device=a.device), [1, 1])
            self.assert_holds(
                xp.concat([xp.flip(a[0]), xp.take(a[1], xp.arange(1))]), [3.0, 2, 1, 4]
            )
            self.assert_holds(xp.sort(a[0], descending=True), [3.0, 2, 1])
            self.assert_holds(xp.argsort(xp.asarray([1, 2, 1]), descending=True), [1, 0, 2])

    def test_another_device_or_version_is_refused(self):
        self.assertRaisesRegex(ValueError, "berth.on", bnp.zeros, 2, device="cuda")
        self.assertRaises(ValueError, bnp.ones(1).__array_namespace__, api_version="1999.12")


class Sources(Case):
    def test_any_strides_and_alignment(self):
        whole = counting(600, 500)
        unaligned = np.frombuffer(b"." + counting(6).tobytes(), offset=1)
        field = np.ones(4, [("flag", "i1"), ("value", "f8")])["value"]
        views = [whole[::-1, ::2], whole[:, 3], whole.T[1:], whole.astype("int64")[::-1], whole > 5]
        for host in *views, unaligned, field, np.broadcast_to(counting(3), (4, 3)):
            with self.falls_back():
                self.assert_holds(bnp.asarray(host), host)

    def test_lists_of_numbers_scalars_and_arrays(self):
        a = bnp.asarray([1.0, 2.0])
        with self.falls_back():
            for given in [], [[1, 2.5]], range(3), (True, False), 2**62 + 1, [[], []]:
                self.assert_holds(bnp.array(given), np.array(given))
            self.assert_holds(bnp.array([a, a * 2]), [[1.0, 2], [2, 4]])
            self.assert_holds(bnp.array([[a.sum(), 1], [a[0], a.argmax()]]), [[3.0, 1], [1, 1]])
        self.assertRaises(ValueError, bnp.array, [a, a[:1]])

    def test_other_types_stay_numpys(self):
        for given in ["a"], [1j], np.ones(2, "int32"), np.ones((1, 1, 1)), [2**70]:
            np.testing.assert_array_equal(bnp.array(given), np.array(given), strict=True)


class Conversions(Case):
    def test_text_is_numpys(self):
        for host in samples():
            a = bnp.asarray(host)
            self.assertEqual([repr(a), str(a), f"{a}"], [repr(host), str(host), f"{host}"])
        with bnp.printoptions(precision=2, edgeitems=1, threshold=5):
            self.assertEqual(repr(bnp.asarray(counting(9, 9) / 7)), repr(counting(9, 9) / 7))

    def test_a_pickle_or_a_copy_has_elements_of_its_own(self):
        for host in samples():
            a = bnp.asarray(host)
            for duplicate in copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a, 5)):
                made = duplicate(a.T)
                self.assert_holds(made, host.T)
                made[...] = 0
            self.assert_holds(a, host)

    def test_a_scalar_acts_as_numpys(self):
        found, expected = bnp.asarray([1.25, 2.5]).sum(), np.float64(3.75)
        uses = [repr, str, hash, round, math.floor, math.sqrt, "{:.1f}".format, "%.3g".__mod__]
        for use in *uses, lambda x: round(x, 1), lambda x: x.is_integer(), lambda x: max(x, 1):
            self.assertEqual(use(found), use(expected))
        index = bnp.asarray([0, 9]).argmax()
        self.assertEqual(("ab"[index], [0] * index, list(range(index))), ("b", [0], [0]))

    def test_a_scalar_never_changes(self):
        a = bnp.ones(2)
        first = alias = a[0]
        a[0] = 5
        alias += 1
        self.assertEqual((first, alias), (1, 2))

    def test_iteration_sees_writes(self):
        a = bnp.ones(5)
        for i, element in enumerate(a[:-1]):
            a[i + 1] += element
        self.assertEqual(list(reversed(a)), [5, 4, 3, 2, 1])


class Random(Case):
    def test_a_seed_gives_one_stream_however_it_is_cut(self):
        for method in "random", "standard_normal":
            whole, parts = (getattr(bnp.random.default_rng(7), method) for _ in range(2))
            with self.falls_back():
                drawn = bnp.concatenate([[parts()], parts(5), parts((2, 3)).ravel()])
                np.testing.assert_allclose(np.asarray(drawn), np.asarray(whole(12)), 1e-12)

    def test_seeds_and_children_differ(self):
        generators = [bnp.random.default_rng(seed) for seed in (1, 2, [1, 2], None, None)]
        generators += generators[0].spawn(2)
        self.assertEqual(len({each.random() for each in generators}), 7)

    def test_the_moments_are_right(self):
        rng, count = bnp.random.default_rng(1), 40_000
        with self.falls_back():
            for drawn, mean, deviation in [
                (rng.random(count, "float32"), 0.5, 12**-0.5),
                (rng.uniform(-2, 4, count), 1, 3**0.5),
                (rng.standard_normal(count), 0, 1),
                (rng.normal([0, 10], bnp.asarray([1, 3]), (count, 2))[:, 1], 10, 3),
            ]:
                self.assertAlmostEqual(drawn.mean(), mean, delta=5 * deviation / count**0.5)
                self.assertAlmostEqual(drawn.std(), deviation, delta=5 * deviation / count**0.5)

    def test_a_copy_goes_on_from_the_same_place(self):
        rng = bnp.random.default_rng(1)
        rng.random(3)
        self.assertEqual(pickle.loads(pickle.dumps(rng)).random(), rng.random())

    def test_out_is_filled_from_the_same_stream(self):
        out = bnp.zeros((2, 3), "float32")
        self.assertIs(bnp.random.default_rng(1).random(dtype="float32", out=out), out)
        self.assert_holds(out, bnp.random.default_rng(1).random((2, 3), "float32"))

    def test_the_rest_is_numpys(self):
        rng, a = bnp.random.default_rng(1), bnp.arange(50)
        with self.falls_back(**{"random.shuffle": 1, "random.integers": 1}):
            rng.shuffle(a)
            self.assertLess(rng.integers(5, size=9).max(), 5)
        self.assertNotEqual(a.tolist(), list(range(50)))
        self.assert_holds(bnp.sort(a), np.arange(50))
        for bad in lambda: rng.normal(0, -1), lambda: rng.random(-1), lambda: rng.uniform(1, 0):
            self.assertRaises(ValueError, bad)


if __name__ == "__main__":
    main()
