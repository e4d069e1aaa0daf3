"""NumPy programs are placed, explained and fused, and long loops keep their size."""

import gc
import sys
import unittest

import berth
from numpy_support import Case, bnp, counting, main, np
from support import run_child

LOOPS = """
    import resource, berth.numpy as np

    def peak_mib():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10

    def loop(rounds):
        x = kept = np.ones(1 << 16)  # half a MiB
        for _ in range(rounds):
            x = x[::-1]
            x += 1
        for _ in range(rounds):
            x = (x.reshape(256, -1) + 1).ravel()
        for _ in range(rounds):
            x = x.reshape(-1, 128).T.reshape(-1)
            x[0] = x[1]
        return float(x[5] + kept[0])

    loop(20)
    before = peak_mib()
    print(loop(400), peak_mib() - before)
"""


def counted(name, work):
    berth.wait()
    before = berth.counters()[name]
    work()
    berth.wait()
    return berth.counters()[name] - before


class Placing(Case):
    @unittest.skipUnless(berth.gpu_count(), "it needs a GPU")
    def test_on_says_where_and_explain_tells(self):
        a = bnp.asarray(counting(50, 40))
        for place in "gpu", "cpu":
            with berth.on(place):
                results = [a @ a.T, bnp.exp(a / 1e3)[1:], bnp.sort(a), a.sum(), a[::2].copy()]
            self.assertEqual({berth.explain(each).place for each in results}, {place})

    @unittest.skipUnless(berth.gpu_count(), "it needs a GPU")
    def test_showing_or_indexing_a_large_array_fetches_little(self):
        with berth.on("gpu"):
            a = bnp.ones((500, 400)) * 2
            fetched = counted("bytes_to_host", lambda: (repr(a), float(a[::-1][3, 4]), a.shape))
        self.assertLess(fetched, 1000)

    def test_explaining_a_function_runs_and_changes_nothing(self):
        a = bnp.asarray(counting(50, 40))
        stepped, reshaped = a[::2], (a + 0).reshape(-1)
        for function in lambda: a @ a.T, lambda: stepped.sum(), lambda: reshaped[1:] * 2:
            self.assertTrue(berth.explain(function).reason)
        self.assertRaises(berth.ArgumentError, berth.explain, lambda: a.fill(0))
        self.assertRaises(berth.ArgumentError, berth.explain, lambda: stepped.fill(0))
        self.assert_holds(stepped, counting(50, 40)[::2])
        self.assert_holds(reshaped, counting(2000))


class Fusing(Case):
    def assert_is_one_pass(self, step, calls):
        """A pause between calls closes the batch, so it may take several tries."""
        with berth.on("gpu" if berth.gpu_count() else "cpu"):
            self.assertTrue(any(counted("ops_fused", step) >= calls - 1 for _ in range(2000)))

    def test_an_element_wise_chain_with_a_mask_and_a_sum(self):
        x = bnp.asarray(counting(700, 33))
        self.assert_is_one_pass(lambda: float(bnp.where(x > 5, bnp.sqrt(x) * 2, x - 1).sum()), 6)

    def test_a_logistic_gradient(self):
        rng = np.random.default_rng(2)
        x, w, y = (bnp.asarray(rng.normal(size=shape)) for shape in [(3000, 50), 50, 3000])
        self.assert_is_one_pass(lambda: np.asarray(x.T @ (1 / (1 + bnp.exp(-(x @ w))) - y)), 7)
        self.assert_is_one_pass(lambda: np.asarray((x @ w - y) @ x), 3)


class Lasting(Case):
    def test_long_loops_keep_no_earlier_arrays(self):
        total, growth_mib = run_child(LOOPS, BERTH_BACKEND="none").split()
        self.assertEqual(float(total), 801 + 401)
        self.assertLess(int(growth_mib), 100)

    def test_no_call_leaks_an_object_even_if_it_fails(self):
        a = bnp.asarray(counting(4, 4))

        def work():
            a[::-1, 1] += a.reshape(-1)[::4][[0, 1, 2, 3]] * 0
            np.asarray(a[1:]), berth.asmatrix(a), bnp.arctan(a), a[a > 3], repr(a.T.sum())
            for key in 9, [9], (0, 0, 0), "x", slice(0, 1, 0):
                self.assertRaises((IndexError, ValueError), a[::-1].__getitem__, key)

        def blocks_after(rounds):
            for _ in range(rounds):
                work()
            gc.collect()
            sys._clear_type_cache()  # it keeps the names that C code has looked up
            return sys.getallocatedblocks()

        before, references = blocks_after(100), sys.getrefcount(a)
        self.assertLess(blocks_after(300) - before, 150)
        self.assertEqual(sys.getrefcount(a), references)


if __name__ == "__main__":
    main()
