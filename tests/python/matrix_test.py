"""The package against NumPy, on whichever back end the environment names."""

import asyncio
import dataclasses
import gc
import math
import operator
import subprocess
import sys
import threading
import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor

import berth

try:
    import numpy as np
except ImportError:
    sys.exit(77)

RANDOM = np.random.default_rng(7)
PLACES = ["cpu", "gpu"] if berth.gpu_count() else ["cpu"]

# The C library's exit handler keeps the process alive until the thread's wait has timed out.
WAKES_AFTER_EXIT = """
import berth, ctypes, threading, time
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(600_000), None)
held = berth.lease(place=0, exclusive=True)
held.__enter__()
ctypes.pythonapi.Py_IncRef(ctypes.py_object(held))
threading.Thread(target=berth.lease(place=0, timeout_seconds=0.4).__enter__, daemon=True).start()
time.sleep(0.05)
"""


def uniform(*shape):
    return RANDOM.uniform(0.5, 1.5, shape)


def assert_close(found, expected, rtol=1e-11):
    np.testing.assert_equal((found.shape, found.dtype), (expected.shape, expected.dtype.name))
    np.testing.assert_allclose(found.numpy(), expected, rtol=rtol)


class Values(unittest.TestCase):
    def test_arithmetic_matches_numpy_with_either_side_broadcast(self):
        a = uniform(5, 3)
        m = berth.asmatrix(a)
        others = [uniform(3, 5).T, uniform(1, 3), uniform(5, 1), 2, np.float32(0.5)]
        for place in PLACES:
            for name in ("add", "sub", "mul", "truediv", "pow", "lt", "ge", "eq"):
                apply = getattr(operator, name)
                for other in others:
                    with berth.on(place):
                        assert_close(apply(m, other), 1.0 * apply(a, other))
                        assert_close(apply(other, m), 1.0 * apply(other, a))
        assert_close(berth.log(berth.sqrt(abs(-berth.exp(m)))), a / 2)

    def test_reductions_keep_both_axes(self):
        a = uniform(6, 4)
        m = berth.asmatrix(a)
        for axis in (None, 0, 1, -1, -2):
            for name in ("sum", "min", "max", "mean", "prod"):
                expected = getattr(a, name)(axis, keepdims=True)
                assert_close(getattr(m, name)(axis=axis), expected)
            assert_close(m.sumsq(axis), (a * a).sum(axis, keepdims=True))

    def test_variance_divides_as_numpy_does(self):
        a = uniform(6, 4)
        m = berth.asmatrix(a)
        for axis in (None, 0, 1):
            assert_close(m.var(axis), a.var(axis, keepdims=True))
            assert_close(berth.asmatrix(a[:1]).var(axis), a[:1].var(axis, keepdims=True))
            for ddof in (1, 2):
                assert_close(m.var(axis, ddof=ddof), a.var(axis, ddof=ddof, keepdims=True))

    def test_a_bare_vector_is_not_broadcast_over_columns(self):
        a, v = uniform(3, 3), uniform(3)
        m = berth.asmatrix(a)

        class Tensor:
            __dlpack__ = v.__dlpack__
            __dlpack_device__ = v.__dlpack_device__

        for pair in [(m, v), (v, m), (m, Tensor())]:
            self.assertRaisesRegex(berth.ArgumentError, "row or a column", operator.sub, *pair)
        assert_close(m - berth.asmatrix(v), a - v[:, None])
        assert_close(m @ v - v, (a @ v - v)[:, None])

    def test_products_and_least_squares_match_numpy(self):
        a, y = uniform(40, 9)[::2, 1:5], uniform(20, 2)[:, 0]
        expected, squares, rank, _ = np.linalg.lstsq(a, y[:, None], rcond=None)
        for place in PLACES:
            with berth.on(place):
                assert_close(a.T @ berth.asmatrix(a), a.T @ a)
                solution = berth.lstsq(a, y)
            assert_close(solution.x, expected)
            self.assertEqual(solution.rank, rank)
            self.assertAlmostEqual(solution.residual_norm**2, squares[0])
            self.assertEqual(berth.explain(solution.x).place, place)

    def test_a_solution_tells_its_condition_and_is_still_three_items(self):
        a = uniform(30, 3) * [1, 1e3, 1e-3]
        solution = berth.lstsq(a, uniform(30))
        self.assertLess(abs(math.log(solution.condition / np.linalg.cond(a))), math.log(3))
        self.assertIn(solution.steps, range(5))
        self.assertEqual(len(solution), 3)
        self.assertEqual(berth.lstsq(np.ones((5, 2)), uniform(5)).condition, math.inf)

    def test_integers_are_refused_as_buffers_and_as_tensors(self):
        for dtype in [np.int64, np.int32]:
            array = np.arange(3, dtype=dtype)

            class Tensor:
                __dlpack__ = array.__dlpack__
                __dlpack_device__ = array.__dlpack_device__

            for given, error in [(array, TypeError), (Tensor(), berth.ArgumentError)]:
                for use in [berth.asmatrix, berth.sqrt]:
                    self.assertRaisesRegex(error, "must be float32 or float64", use, given)

    def test_the_same_array_may_be_passed_twice(self):
        a = uniform(8, 8).astype(np.float32)
        a.flags.writeable = False
        assert_close(berth.asmatrix(a) @ a + a, a @ a + a, rtol=1e-5)

    def test_empty_matrices_pass_through(self):
        assert_close(berth.asmatrix(np.ones((3, 0))) @ np.ones((0, 2)), np.zeros((3, 2)))
        assert_close(berth.zeros(0, 2) + 1, np.zeros((0, 2)))


class Memory(unittest.TestCase):
    def test_an_array_is_shared_and_lives_as_long_as_it_is_needed(self):
        a = uniform(4, 3)
        address, alive = a.ctypes.data, weakref.ref(a)
        views = [np.asarray(berth.asmatrix(a)), np.from_dlpack(berth.asmatrix(a).T)]
        del a
        gc.collect()
        self.assertEqual([view.ctypes.data for view in views], [address, address])
        self.assertFalse(views[0].flags.writeable)
        self.assertIsNotNone(alive())
        del views
        self.assertIsNone(alive())

    def test_a_process_may_exit_with_work_pending(self):
        program = "import berth, numpy as n; a = berth.asmatrix(n.ones((600, 600))); a = a @ a"
        subprocess.run([sys.executable, "-c", program], check=True, timeout=60)

    def test_a_process_may_exit_with_a_daemon_thread_inside_a_call(self):
        if not berth.gpu_count():
            self.skipTest("there is no GPU")
        subprocess.run([sys.executable, "-c", WAKES_AFTER_EXIT], check=True, timeout=60)


class Errors(unittest.TestCase):
    def test_errors_carry_the_librarys_message(self):
        with self.assertRaisesRegex(berth.ArgumentError, "3x4.*5x2"):
            berth.zeros(3, 4) @ berth.zeros(5, 2)
        for array, error, text in [
            (uniform(2, 2, 2), ValueError, "3 axes"),
            (uniform(4, 4)[::2, ::2], ValueError, "make a copy"),
            (np.arange(3), TypeError, "float32 or float64"),
            ([1.0], TypeError, "list"),
        ]:
            self.assertRaisesRegex(error, text, berth.asmatrix, array)
        self.assertRaisesRegex(ValueError, "axis is 2", berth.zeros(2).sum, 2)
        self.assertRaisesRegex(TypeError, "not one number", float, berth.zeros(2))
        self.assertRaises(TypeError, operator.add, berth.zeros(2), "text")


class Plans(unittest.TestCase):
    def test_a_function_that_plans_nothing_is_refused(self):
        a = berth.zeros(3, 3)
        berth.explain(lambda: a @ a)
        for idle in (lambda: None, lambda: a.T, a.cpu):
            self.assertRaisesRegex(berth.ArgumentError, "no operation", berth.explain, idle)

    def test_a_planned_matrix_serves_only_in_plans(self):
        a, kept = berth.asmatrix(np.ones((1, 1))), []
        berth.explain(lambda: kept.extend([a + 1, (a @ a).T, a.sum().cpu().wait()]))
        reads = [float, bool, memoryview, np.asarray, np.from_dlpack, berth.Matrix.numpy]
        uses = [abs, lambda m: a @ m, lambda m: berth.lstsq(a, m), berth.explain]
        uses += [berth.Matrix.var, berth.Matrix.wait, berth.Matrix.cpu, lambda m: float(m.T)]
        for m in kept:
            for use in reads + uses:
                self.assertRaisesRegex(berth.ArgumentError, "only planned", use, m)
            self.assertEqual(m.shape, (1, 1))
            self.assertEqual(berth.explain(m.sum).place, "cpu")
        with self.assertRaisesRegex(berth.ArgumentError, "only planned"):
            berth.explain(lambda: float(a + 1))
        self.assertEqual(float(a + 1), 2)

    def test_a_planned_solve_has_no_findings(self):
        kept = []
        berth.explain(lambda: kept.extend(berth.lstsq(uniform(6, 2), uniform(6))))
        x, residual_norm, rank = kept
        self.assertEqual((x.shape, math.isnan(residual_norm), rank), ((2, 1), True, -1))

    def test_planning_outlasts_a_plan_inside_and_keeps_to_its_thread(self):
        a, kept = berth.zeros(1), []

        def outer():
            berth.explain(lambda: a + 1)
            with ThreadPoolExecutor(1) as other:
                kept.extend([a + 2, other.submit(lambda: a + 3).result()])

        berth.explain(outer)
        self.assertRaisesRegex(berth.ArgumentError, "only planned", float, kept[0])
        self.assertEqual(float(kept[1]), 3)

    def test_a_decision_tells_of_its_batch_and_a_plan_of_none(self):
        a = berth.asmatrix(uniform(200, 200))

        def chain():
            result = (a.T + 1) * a.T
            result - 1
            return result

        decisions = (berth.explain(chain()) for _ in range(1000))
        together = next(d for d in decisions if (d.batch_size, d.batch_dropped) == (2, 1))
        self.assertGreater(together.batch, 0)
        self.assertGreater(together.cpu_plan_seconds, 0)
        planned = berth.explain(chain)
        self.assertEqual((planned.batch, planned.batch_size), (0, 0))

    def test_a_decision_is_read_by_name_and_cannot_change(self):
        with berth.on("cpu"):
            decision = berth.explain(berth.zeros(2) + 1)
        self.assertEqual((decision.place, decision.contexts), ("cpu", ()))
        self.assertRaises(TypeError, iter, decision)
        self.assertRaises(dataclasses.FrozenInstanceError, setattr, decision, "place", "gpu")


@unittest.skipUnless(berth.gpu_count(), "there is no GPU")
class OnGpu(unittest.TestCase):
    def test_a_place_chosen_inside_a_plan_is_planned_too(self):
        a = berth.asmatrix(uniform(3, 3))

        def multiply():
            with berth.on(0):
                return a.gpu() @ a

        self.assertEqual(berth.explain(lambda: a + 1).place, "cpu")
        berth.wait()
        before = berth.counters()
        decision = berth.explain(multiply)
        berth.wait()
        self.assertEqual((decision.place, decision.contexts), ("gpu", (0,)))
        self.assertEqual(berth.counters(), before)

    def test_each_asyncio_task_has_its_own_place(self):
        a = berth.zeros(2)

        async def add_on(place):
            with berth.on(place):
                await asyncio.sleep(0)
                return berth.explain(a + 1).place

        async def add_on_both():
            return await asyncio.gather(add_on("gpu"), add_on("cpu"))

        self.assertEqual(asyncio.run(add_on_both()), ["gpu", "cpu"])
        self.assertEqual(berth.explain(lambda: a + 1).place, "cpu")

    def test_a_plan_runs_nothing(self):
        a = berth.zeros(300, 300)
        berth.wait()
        before = berth.counters()
        with berth.on(0):
            self.assertEqual(berth.explain(lambda: a @ a).place, "gpu")
        berth.wait()
        self.assertEqual(berth.counters()["ops_gpu"], before["ops_gpu"])

    def test_a_device_tensor_is_borrowed_and_the_host_can_still_ask_for_it(self):
        a = uniform(30, 20)
        on_gpu = berth.asmatrix(a).gpu()

        class Tensor:
            __dlpack__ = on_gpu.__dlpack__
            __dlpack_device__ = on_gpu.__dlpack_device__

        self.assertNotEqual(Tensor.__dlpack_device__()[0], 1)
        borrowed = berth.asmatrix(Tensor)
        moved = berth.counters()["bytes_to_device"]
        with berth.on("gpu"):
            assert_close(borrowed * 2, a * 2)
        self.assertEqual(berth.counters()["bytes_to_device"], moved)
        assert_close(borrowed, a)

    def test_a_thread_that_waits_for_a_lease_lets_the_holder_run(self):
        asking, outcomes = threading.Event(), []

        def contend():
            try:
                with berth.lease(place=0, timeout_seconds=0):
                    pass
            except berth.TimedOutError:
                outcomes.append("refused")
            asking.set()
            with berth.lease(1024, place=0, timeout_seconds=30) as second:
                outcomes.append(second.context)

        thread = threading.Thread(target=contend)
        with berth.lease(place=0, exclusive=True) as first:
            thread.start()
            asking.wait()
            first.wait()
        thread.join()
        self.assertEqual(outcomes, ["refused", 0])
        self.assertRaisesRegex(ValueError, "released", first.wait)

    def test_a_lease_that_is_dropped_is_released(self):
        berth._berth.lease(0, -1, 0)
        with berth.lease(place=0, exclusive=True, timeout_seconds=5) as held:
            self.assertEqual(held.context, 0)
        self.assertRaises(TypeError, berth.Lease, 0, -1, 0)

    def test_another_thread_cannot_release_a_lease(self):
        with berth.lease(place=0) as held, ThreadPoolExecutor(1) as other:
            self.assertRaisesRegex(berth.ArgumentError, "thread", other.submit(held.release).result)
            self.assertEqual(held.context, 0)


if __name__ == "__main__":
    unittest.main()
