"""What ordinary programs count on, beyond the values of arrays."""

import copy
import itertools
import json
import pickle

import berth
from numpy_support import Case, bnp, counting, main, np


class Types(Case):
    def test_arrays_that_are_left_to_numpy_are_instances_too(self):
        for a in bnp.ones(2), bnp.ones((2, 2, 2)), bnp.ones(2, "uint8"), np.ones(2):
            self.assertIsInstance(a, bnp.ndarray)
        for other in [1.0], 1.0, np.float64(1):
            self.assertNotIsInstance(other, bnp.ndarray)

    def test_the_type_makes_arrays_and_annotations(self):
        self.assert_holds(bnp.ndarray((2, 3), dtype=int), np.zeros((2, 3), int))
        self.assertIs(bnp.ndarray[tuple[int], np.dtype].__origin__, bnp.ndarray)
        self.assertIs(pickle.loads(pickle.dumps(bnp.ndarray)), bnp.ndarray)

    def test_a_scalar_from_lists_and_numbers_is_numpys(self):
        losses = [bnp.ones(n).sum() for n in (1, 2)]
        with self.falls_back():
            found = [bnp.mean(losses), bnp.round(2.567, 1), bnp.clip(5.0, 0, 1), bnp.max((1.0, 2))]
        self.assertEqual(json.dumps(found), "[1.5, 2.6, 1.0, 2.0]")

    def test_such_a_scalar_can_still_be_planned(self):
        a = bnp.ones(3)
        self.assertEqual(berth.explain(lambda: a / bnp.mean([1.0, 2.0])).place, "cpu")

    def test_bytes_are_those_of_the_elements(self):
        self.assertEqual(bytes(bnp.arange(3)), bytes(np.arange(3)))

    def test_numpys_assertions_take_arrays_and_scalars(self):
        from berth.numpy.testing import assert_equal

        a = bnp.arange(3.0)
        with self.falls_back():
            assert_equal(a, desired=a)
            assert_equal(a.sum(), 3)
            self.assertRaises(AssertionError, bnp.testing.assert_equal, a, a + 1)


class Names(Case):
    def test_modules_list_only_what_they_offer(self):
        for ours, theirs in (bnp, np), (bnp.linalg, np.linalg), (bnp.random, np.random):
            extra = {name for name in dir(ours) if name[0] != "_"} - set(dir(theirs))
            self.assertLessEqual(extra, {"fallbacks"})

    def test_pickles_name_nothing_private(self):
        for value in bnp.abs, bnp.gcd, bnp.random.default_rng(1):
            self.assertNotIn(b"berth.numpy._", pickle.dumps(value))


class Memory(Case):
    def test_a_write_reaches_the_buffer(self):
        for make in bnp.frombuffer, lambda memory: bnp.ndarray(2, buffer=memory):
            memory = bytearray(16)
            make(memory)[1] = 7
            self.assertEqual(np.frombuffer(memory).tolist(), [0, 7])

    def test_overlaps_are_numpys(self):
        def views(a):
            return a, a.copy(), a[:2], a[2:], a[::2], a[1::2], a.T[::-1], a.ravel()[5:7], a[:0]

        pairs = list(zip(views(bnp.asarray(counting(4, 3))), views(counting(4, 3)), strict=True))
        for (a, host_a), (b, host_b) in itertools.product(pairs, repeat=2):
            with self.falls_back():
                self.assertEqual(bnp.shares_memory(a, b), np.shares_memory(host_a, host_b))
                self.assertEqual(bnp.may_share_memory(a, b), np.may_share_memory(host_a, host_b))


class Random(Case):
    def test_every_shuffle_is_numpys(self):
        def shuffled(xp, x):
            xp.random.seed(1)
            for source in xp.random, xp.random.RandomState(2), xp.random.default_rng(3):
                source.shuffle(x)
            return np.asarray(x).tolist()

        for make in lambda xp: xp.arange(18).reshape(9, 2), lambda xp: list(xp.eye(9)):
            self.assertEqual(shuffled(bnp, make(bnp)), shuffled(np, make(np)))

    def test_a_random_state_permutes_by_a_count_and_is_copied(self):
        state = bnp.random.RandomState(0)
        order = state.permutation(bnp.arange(4).sum())
        self.assertEqual(order.tolist(), np.random.RandomState(0).permutation(6).tolist())
        state.randn()
        twin = copy.deepcopy(state)
        self.assertIs(type(twin), type(state))
        self.assertEqual(twin.randn(3).tolist(), state.randn(3).tolist())

    def test_other_libraries_take_a_generator(self):
        rng = bnp.random.default_rng(1)
        self.assertIs(np.random.default_rng(rng), rng)

    def test_a_copy_goes_on_with_numpys_numbers_too(self):
        rng = bnp.random.default_rng(1)
        rng.integers(9, size=3)
        self.assertEqual(copy.deepcopy(rng).permutation(20).tolist(), rng.permutation(20).tolist())

    def test_two_generators_on_one_source_differ(self):
        source = np.random.default_rng(1)
        first, second = (bnp.random.default_rng(source) for _ in range(2))
        self.assertNotEqual(first.random(), second.random())


if __name__ == "__main__":
    main()
