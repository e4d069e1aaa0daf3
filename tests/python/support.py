"""What the package's tests share. Importing it skips the whole program if there is no NumPy."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

try:
    import numpy as np
except ImportError:
    sys.exit(77)

HOST = (1, 0)  # as a DLPack device
SIGNAL_DELAY_SECONDS = 0.02
PROMPT_SECONDS = 0.2  # from a signal to its exception


def counting(rows, cols, dtype="float64"):
    """1.5, 2.5 and so on, row by row: exact in either type, and all different."""
    return np.arange(1.5, rows * cols + 1, dtype=dtype)[: rows * cols].reshape(rows, cols)


def layouts(dtype="float64"):
    """Arrays that are stored by rows, by columns, and either way with gaps; then odd shapes."""
    a = counting(5, 4, dtype)
    odd = [counting(*shape, dtype) for shape in [(1, 1), (1, 3), (3, 1), (0, 3), (3, 0)]]
    return [a, a.T, a[1:4, :3], a[1:4, :3].T, *odd]


@contextlib.contextmanager
def signal_soon(handler=signal.default_int_handler):
    """Yields a list that receives the time when SIGINT was sent."""
    sent = []

    def send():
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(SIGNAL_DELAY_SECONDS, send)
    timer.start()
    try:
        yield sent
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


def run_child(program, **variables):
    """Runs a program that must succeed in silence on standard error, and returns its output."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    if done.returncode or done.stderr:
        raise AssertionError(f"the child's status is {done.returncode}:\n{done.stderr}")
    return done.stdout
