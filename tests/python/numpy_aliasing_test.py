"""Who sees a write: snapshots, exports, Matrix, DLPack, views and threads."""

import threading

import berth
from numpy_support import Case, bnp, counting, main, np

SHAPES = [(5,), (3, 4), (700, 300)]  # the last is copied by the library, and not at once


def address(host):
    return host.__array_interface__["data"][0]


def in_threads(count, work):
    threads = [threading.Thread(target=work, args=(i,)) for i in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


class WithNumPy(Case):
    def test_changing_the_source_alters_neither_the_array_nor_a_pending_result(self):
        for shape in SHAPES:
            for convert in bnp.asarray, bnp.array, bnp.from_dlpack, bnp.ascontiguousarray:
                host = counting(*shape)
                a = convert(host)
                pending = a * 2
                host[...] = -1
                self.assert_holds(a, counting(*shape))
                self.assert_holds(pending, counting(*shape) * 2)

    def test_a_bare_operand_key_or_value_is_free_on_return(self):
        for shape in SHAPES:
            host, key, a = counting(*shape), np.array([1, 0]), bnp.zeros(shape)
            a[...] = host
            total, rows = a + host, a[key]
            host[...], key[...] = -1, 2
            self.assert_holds(total, 2 * counting(*shape))
            self.assert_holds(rows, counting(*shape)[[1, 0]])

    def test_a_write_alters_neither_the_source_nor_a_pending_result(self):
        for shape in SHAPES:
            host = counting(*shape)
            a = bnp.asarray(host)
            pending = a + 1
            a[0] = 0
            a *= 3
            np.testing.assert_array_equal(host, counting(*shape))
            self.assert_holds(pending, host + 1)

    def test_an_export_is_read_only_and_keeps_its_elements_through_writes(self):
        for dtype in "float64", "float32", "int64", "bool":
            a = bnp.ones((3, 4), dtype)
            exports = [np.asarray(a), np.asarray(a[1:]), np.asarray(a[::2]), np.asarray(a[0, 0])]
            a[1] = 0
            a[::2, ::2] = 0
            a[[0], [1]] = 0
            for export in exports:
                self.assertTrue(export.all())
                self.assertRaises(ValueError, export.fill, 0)
            self.assertEqual(a.sum(), 3)

    def test_a_view_of_an_export_outlives_it(self):
        a = bnp.ones((3, 4))
        row = np.asarray(a)[1]
        a[1] = 5
        self.assertEqual(row.tolist(), [1] * 4)

    def test_numpys_copy_may_be_written(self):
        a = bnp.ones(3)
        np.array(a)[0] = 7
        self.assert_holds(a, np.ones(3))

    def test_copy_false_shares_until_the_array_is_written(self):
        host = counting(3, 4)
        a = bnp.asarray(host, copy=False)
        self.assertEqual(address(np.asarray(a)), address(host))
        own = a.copy()
        a[0] = 0
        np.testing.assert_array_equal(host, counting(3, 4))
        host[...] = -1
        self.assert_holds(own, counting(3, 4))
        self.assertEqual(a.sum(), counting(3, 4)[1:].sum())

    def test_copy_false_refuses_what_cannot_be_shared(self):
        for given in [1.0], counting(4, 4)[::2, ::2], np.ones(3, bool):
            self.assertRaises(ValueError, bnp.asarray, given, copy=False)
        self.assertRaises(ValueError, bnp.asarray, counting(3), "float32", copy=False)


class WithMatrix(Case):
    def test_an_array_shares_a_matrix_and_never_writes_it(self):
        host = counting(3, 4)
        matrix = berth.asmatrix(host)
        a = bnp.asarray(matrix)
        self.assertEqual(address(np.asarray(a)), address(host))
        a[1:, ::2] = 0
        a += 1
        np.testing.assert_array_equal(matrix.numpy(), counting(3, 4))
        self.assertEqual(a[1].tolist(), [1, 7, 1, 9])

    def test_a_copy_of_a_matrix_is_free_of_its_buffer(self):
        host = counting(3, 4)
        a = bnp.array(berth.asmatrix(host))
        host[...] = 0
        self.assert_holds(a, counting(3, 4))

    def test_a_matrix_shares_an_array_and_never_changes(self):
        a = bnp.asarray(counting(3, 4))
        self.assertEqual(address(berth.asmatrix(a).numpy()), address(np.asarray(a)))
        turned, column = berth.asmatrix(a).T, berth.asmatrix(a[:, 1])
        a[0] = 0
        a[:, 1] = 0
        np.testing.assert_array_equal(turned.numpy(), counting(3, 4).T)
        np.testing.assert_array_equal(column.numpy(), counting(3, 4)[:, 1:2])

    def test_a_matrix_holds_only_floats(self):
        for dtype in int, bool:
            self.assertRaisesRegex(TypeError, "float32", berth.asmatrix, bnp.ones(2, dtype))

    def test_the_left_operand_gives_the_class(self):
        a, matrix = bnp.ones((2, 2)), berth.asmatrix(counting(2, 2))
        self.assert_holds(a + matrix, counting(2, 2) + 1)
        self.assertIsInstance(matrix @ a, berth.Matrix)


class WithDLPack(Case):
    def test_a_tensor_has_the_axes_and_type_and_keeps_its_elements(self):
        for dtype in "float64", "float32", "int64", "bool":
            for key in np.s_[...], np.s_[1], np.s_[:, 1], np.s_[::2, 1:], np.s_[1, 1, ...]:
                host = counting(3, 4).astype(dtype)
                a = bnp.asarray(host)
                tensor = np.from_dlpack(a[key], device="cpu")
                a[1:] = 0
                a[0] = 0
                np.testing.assert_array_equal(tensor, host[key], strict=True)
                self.assert_holds(bnp.from_dlpack(tensor), host[key])

    def test_a_copy_is_made_only_on_request(self):
        a = bnp.ones(3)
        for copy in True, None:
            tensor = np.from_dlpack(a, device="cpu", copy=copy)
            self.assertEqual(np.shares_memory(tensor, np.asarray(a)), not copy)


class Views(Case):
    def test_a_view_that_numpy_makes_cannot_be_written(self):
        a = bnp.ones((2, 4))
        for view in a[:, :, None], a.reshape(2, 2, 2), a.view("int64"), bnp.atleast_3d(a):
            self.assertRaisesRegex(ValueError, "read-only", view.fill, 0)

    def test_a_view_of_numpys_own_array_reaches_it(self):
        host = np.ones((2, 4))
        bnp.reshape(host, -1)[0] = 5
        bnp.split(host, bnp.asarray([1]))[1][0, 0] = 6
        self.assertEqual(host[:, 0].tolist(), [5, 6])

    def test_any_depth_of_views_follows_and_writes_the_parent(self):
        parent = view = bnp.arange(12.0)
        for _ in range(1501):
            view = view.reshape(3, 4)[::-1, ::-1].reshape(-1)
        parent[0], view[0] = 100, 200
        self.assertIs(view.base, parent)
        self.assertEqual((view[-1], parent[-1]), (100, 200))

    def test_a_bad_index_leaves_the_target_as_it_was(self):
        a, bad = bnp.asarray(counting(3, 4)), bnp.asarray([0, 1]) * 4
        for key in bad, (..., bad), (bad, [0, 0]), ([0, 0], -bad - 1), [0, 3], bnp.ones(4, bool):
            for target in a, a[::-1]:
                self.assertRaises(IndexError, target.__setitem__, key, 0)
                self.assertRaises(IndexError, bnp.add.at, target, key, 1)
                self.assertRaises(IndexError, target.__getitem__, key)
        self.assert_holds(a, counting(3, 4))

    def test_indices_are_checked_again_once_they_have_changed(self):
        a = bnp.ones(3)
        indices = a.argsort()
        backwards = indices[::-1]
        self.assertEqual(a[backwards].sum(), 3)
        indices[1:][0] = 3
        for key in indices, backwards:
            self.assertRaises(IndexError, a.__getitem__, key)


class Threads(Case):
    def test_no_write_to_disjoint_parts_is_lost(self):
        count, rounds = 4, 100
        parts = {
            "rows": lambda a, flat, i: a[i],
            "steps": lambda a, flat, i: a[:, i::count],
            "a shared reshape": lambda a, flat, i: flat[i * 8 : i * 8 + 8],
            "both": lambda a, flat, i: a[i] if i % 2 else flat[i * 8 : i * 8 + 8],
        }
        for name, part_of in parts.items():
            a = bnp.zeros((count, 8))
            flat = a.reshape(-1)

            def add(i, a=a, flat=flat, part_of=part_of):
                for step in range(rounds):
                    part = part_of(a, flat, i)
                    part += 1
                    if step % 10 == i:
                        np.asarray(a), flat.copy()

            with self.subTest(name):
                in_threads(count, add)
                self.assert_holds(a, np.full((count, 8), float(rounds)))

    def test_no_write_through_disjoint_indices_is_lost(self):
        count, size = 4, 200
        a = bnp.zeros(size)

        def mark(i):
            for place in range(i, size, count):
                (a[::-1] if i % 2 else a)[[~place if i % 2 else place]] = 1

        in_threads(count, mark)
        self.assert_holds(a, np.ones(size))


if __name__ == "__main__":
    main()
