"""berth beside PyTorch's capture of CUDA graphs. Exits with 77 unless PyTorch has a GPU.

In the global mode that PyTorch uses, a call such as cudaMalloc on any thread spoils a capture,
unless that thread has opted out. Each case runs in a process of its own, so that berth's first
start of the GPU falls inside a capture.
"""

import itertools
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import berth
from support import np

try:
    import torch
except ImportError:
    sys.exit(77)

ROUNDS = 6


def use_berth(turn):
    """Allocates, uploads, multiplies, solves, downloads, leases and frees, at a new size."""
    random = np.random.default_rng(turn)
    a, x = random.normal(size=(1500 + 700 * turn, 200)), random.normal(size=(200, 3))
    singular = a.copy()
    singular[:, 0] = a[:, 1]  # which takes the solve through QR
    with berth.on("gpu"):
        m = berth.asmatrix(a).gpu()
        gram, b = m.T @ m, m @ x
        np.testing.assert_allclose(gram.numpy(), a.T @ a, atol=1e-8)
        np.testing.assert_allclose(float((m * 2.0).sum()), 2 * a.sum(), atol=1e-8)
        np.testing.assert_allclose(berth.lstsq(m, b).x.numpy(), x, atol=1e-10)
        np.testing.assert_equal(berth.lstsq(singular, b).rank, 199)
    np.testing.assert_equal(berth.explain(gram).place, "gpu")
    with berth.lease(1 << 20) as held:
        held.wait()
    del m, gram, b
    berth.wait()


def capture_and_replay(meanwhile):
    """Captures y = 2x + 1, calling a function between the two kernels, and checks the graph."""
    x, graph = torch.zeros(1000, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x * 2
        meanwhile()
        y += 1
    for value in (3, 4):
        x.fill_(value)
        graph.replay()
        np.testing.assert_array_equal(y.cpu().numpy(), 2 * value + 1)


def on_the_capturing_thread():
    for turn in range(ROUNDS):
        capture_and_replay(lambda turn=turn: use_berth(turn))


def on_another_thread_within_each_capture():
    with ThreadPoolExecutor(1) as other:
        for turn in range(ROUNDS):
            capture_and_replay(lambda turn=turn: other.submit(use_berth, turn).result())


def on_another_thread_as_captures_begin_and_end():
    capturing = threading.Event()

    def work():
        capturing.wait()
        for turn in itertools.islice(itertools.cycle(range(ROUNDS)), 3 * ROUNDS):
            use_berth(turn)

    def linger():
        capturing.set()
        threading.Event().wait(0.005)

    with ThreadPoolExecutor(1) as other:
        working = other.submit(work)
        try:
            while not working.done():
                capture_and_replay(linger)
        finally:
            capturing.set()
        working.result()


def run_case(name):
    (torch.zeros(1000, device="cuda") * 2).add_(1).cpu()  # loads the kernels, outside any capture
    globals()[name]()
    counters = berth.counters()
    for counter in ("fallbacks", "devices_lost", "ops_failed"):
        np.testing.assert_equal(counters[counter], 0, counter)


class Captures(unittest.TestCase):
    def check(self, case):
        subprocess.run([sys.executable, "-B", __file__, case.__name__], check=True, timeout=90)

    def test_both_carry_on_with_berth_on_the_capturing_thread(self):
        self.check(on_the_capturing_thread)

    def test_both_carry_on_with_berth_on_another_thread(self):
        self.check(on_another_thread_within_each_capture)

    def test_both_carry_on_when_captures_begin_and_end_in_the_middle_of_berths_work(self):
        self.check(on_another_thread_as_captures_begin_and_end)


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].startswith("on_"):
        run_case(sys.argv[1])
    elif torch.cuda.is_available() and berth.gpu_count():
        unittest.main()
    else:
        sys.exit(77)
