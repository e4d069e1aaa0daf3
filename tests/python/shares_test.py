"""Each place's share in a Decision, on simulated GPUs of 3 and 5 MiB with a frozen model."""

import unittest

import berth
from support import np

MIB = 2**20
COLS = 64


def ones(size_bytes):
    return berth.asmatrix(np.ones((size_bytes // (8 * COLS), COLS)))


class Shares(unittest.TestCase):
    def assert_whole(self, decision):
        self.assertIsInstance(decision.context_shares, tuple)
        self.assertEqual(len(decision.context_shares), len(decision.contexts))
        self.assertAlmostEqual(decision.cpu_share + sum(decision.context_shares), 1)

    def test_work_in_one_place_has_all_its_share_there(self):
        a = ones(MIB)
        for place, expected in [("cpu", (1, (), ())), (1, (0, (1,), (1.0,)))]:
            with berth.on(place):
                made = berth.explain(a + 1)
            self.assertEqual((made.cpu_share, made.contexts, made.context_shares), expected)

    def test_contexts_share_a_matrix_by_their_sizes_in_a_plan_and_in_a_run(self):
        a = ones(5 * MIB)
        with berth.on("gpu"):
            planned, total = berth.explain(a.sum), a.sum()
        self.assertEqual(float(total), 5 * MIB // 8)
        for made in (planned, berth.explain(total)):
            self.assert_whole(made)
            self.assertEqual((made.place, made.contexts, made.cpu_share), ("gpu", (0, 1), 0))
            self.assertAlmostEqual(made.context_shares[0], 3 / 8, delta=0.03)

    def test_the_cpu_takes_what_the_contexts_cannot_keep(self):
        a = ones(9 * MIB)
        with berth.on("gpu"):
            a.sum().wait()
        total = a.sum()
        self.assertEqual(float(total), 9 * MIB // 8)
        made = berth.explain(total)
        self.assert_whole(made)
        self.assertEqual((made.place, made.contexts), ("gpu", (0, 1)))
        self.assertTrue(0.1 < made.cpu_share < 0.5, made)


if __name__ == "__main__":
    unittest.main()
