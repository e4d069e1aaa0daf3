"""The host memory that a loop takes when it runs ahead of its work and reads nothing."""

import unittest

from support import run_child

LIMIT_BYTES = 200e6

# The peak in getrusage is inherited from the parent, and the one in /proc is not.
LOOP = """
    import berth, numpy as np, pathlib
    a = berth.asmatrix(np.ones(({side}, {side})))
    {before}
    total = berth.zeros({side}, {side})
    for _ in range(400):
        total = total + a * 2.0
    print(float(total.min()), float(total.max()))
    print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


class Loops(unittest.TestCase):
    def check_bounded(self, before="", side=1000, **variables):
        source = LOOP.format(before=before, side=side)
        least, greatest, peak_kib = run_child(source, **variables).split()
        self.assertEqual((least, greatest), ("800.0", "800.0"))
        self.assertLess(1024 * int(peak_kib), LIMIT_BYTES)

    def test_a_running_total_takes_bounded_memory(self):
        self.check_bounded()

    def test_so_does_one_whose_matrices_come_from_the_heap(self):
        self.check_bounded(side=700)

    def test_an_unrelated_result_that_is_lent_out_does_not_lift_the_bound(self):
        self.check_bounded("lent = (berth.zeros(2) + 1).numpy()", BERTH_MAX_PENDING="16")


if __name__ == "__main__":
    unittest.main()
