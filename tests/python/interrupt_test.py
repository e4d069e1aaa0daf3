"""Ctrl-C and other signals during waits, and a program's end with work still queued."""

import contextlib
import copy
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import berth
from support import PROMPT_SECONDS, np, signal_soon

MAX_PENDING = 8
os.environ["BERTH_MAX_PENDING"] = str(MAX_PENDING)
ONES = np.ones((2, 2))


@contextlib.contextmanager
def gpu_taken():
    """Another thread holds the GPU, so work for it stays queued. Yields the event that frees it."""
    taken, done = threading.Event(), threading.Event()

    def hold():
        with berth.lease(place=0, exclusive=True):
            taken.set()
            done.wait(2)

    with ThreadPoolExecutor(1) as other:
        other.submit(hold)
        taken.wait()
        try:
            yield done
        finally:
            done.set()


def queue_two():
    """A 2 x 2 matrix of twos, which the GPU has to compute."""
    with berth.on(0):
        return berth.asmatrix(ONES) * 2


def fill_the_queue(m):
    for _ in range(2 * MAX_PENDING):
        m = m + 1


WAITS = {
    "wait": lambda m: berth.wait(),
    "Matrix.wait": berth.Matrix.wait,
    "numpy": berth.Matrix.numpy,
    "float": lambda m: float(m.sum()),
    "memoryview": memoryview,
    "np.asarray": np.asarray,
    "np.array of a list": lambda m: np.array([m, m]),
    "np.sum": np.sum,
    "np.from_dlpack": lambda m: np.from_dlpack(m.cpu()),
    "a DLPack copy": lambda m: m.__dlpack__(copy=True),
    "str": str,
    "pickle": pickle.dumps,
    "copy": copy.copy,
    "explain": berth.explain,
    "a bare array": lambda m: m + ONES,
    "lstsq": lambda m: berth.lstsq(m, m),
    "room in the queue": fill_the_queue,
    "lease": lambda m: berth.lease(place=0).__enter__(),
    "lease with a timeout": lambda m: berth.lease(place=0, timeout_seconds=60).__enter__(),
}


class Signals(unittest.TestCase):
    def test_ctrl_c_ends_every_wait_promptly_and_the_work_goes_on(self):
        for name, wait in WAITS.items():
            with self.subTest(name):
                with gpu_taken():
                    m = queue_two()
                    with signal_soon() as sent, self.assertRaises(KeyboardInterrupt):
                        wait(m)
                    self.assertLess(time.monotonic() - sent[0], PROMPT_SECONDS)
                np.testing.assert_array_equal(m.__array__(), 2 * ONES)
                berth.wait()

    def test_a_handlers_own_exception_comes_through(self):
        with gpu_taken(), signal_soon(lambda *_: 1 / 0), self.assertRaises(ZeroDivisionError):
            np.asarray(queue_two())

    def test_a_wait_outlasts_a_handler_that_returns(self):
        ready, seen = berth.asmatrix(ONES), []

        def handle(*_):
            seen.append(float(ready.sum()))
            done.set()

        with gpu_taken() as done, signal_soon(handle) as sent:
            self.assertEqual(float(queue_two().sum()), 8)
            self.assertLess(time.monotonic() - sent[0], 1)
        self.assertEqual(seen, [4])

    def test_a_handler_may_wait_for_unfinished_work(self):
        seen = []

        def handle(*_):
            done.set()
            seen.append(float(queue_two().sum()))

        with gpu_taken() as done, signal_soon(handle):
            self.assertEqual(float(queue_two().sum()), 8)
        self.assertEqual(seen, [8])

    def test_another_threads_wait_is_left_alone(self):
        with ThreadPoolExecutor(1) as other:
            with gpu_taken():
                total = other.submit(lambda: float(queue_two().sum()))
                with signal_soon(), self.assertRaises(KeyboardInterrupt):
                    queue_two().wait()
            self.assertEqual(total.result(), 8)


# A minute of work in short steps. Each gives back two arrays as it ends, one by each protocol.
LONG_QUEUE = """
import berth, numpy as np, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
one = np.ones((1, 1))
class Tensor:
    __dlpack__, __dlpack_device__ = one.__dlpack__, one.__dlpack_device__
m = a = berth.asmatrix(np.full((1000, 1000), 1e-3))
for _ in range(1200):
    m = a @ m * berth.asmatrix(one) * berth.asmatrix(Tensor)
print(flush=True)
"""


class Exit(unittest.TestCase):
    def check_ends_soon(self, program, interrupt):
        variables = {"BERTH_BACKEND": "none", "BERTH_MAX_PENDING": ""}
        with subprocess.Popen(
            [sys.executable, "-c", program],
            env=os.environ | variables | {"OPENBLAS_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as child:
            try:
                child.stdout.readline()
                if interrupt:
                    child.send_signal(signal.SIGINT)
                return child.wait(timeout=10), child.stderr.read()
            finally:
                child.kill()

    def test_a_program_ends_without_running_its_queue(self):
        self.assertEqual(self.check_ends_soon(LONG_QUEUE, interrupt=False), (0, ""))

    def test_an_interrupted_program_ends_without_running_its_queue(self):
        status, errors = self.check_ends_soon(LONG_QUEUE + "m.wait()", interrupt=True)
        self.assertEqual((status, errors.split()[-1]), (-signal.SIGINT, "KeyboardInterrupt"))

    def test_a_later_exit_handler_can_still_compute(self):
        program = """
import atexit, sys
atexit.register(lambda: print(float((m @ m).sum()), file=sys.stderr))
import berth, numpy as np
m = berth.asmatrix(np.ones((300, 300))) * 2
print(flush=True)
"""
        self.assertEqual(self.check_ends_soon(program, interrupt=False), (0, "108000000.0\n"))


if __name__ == "__main__":
    unittest.main()
