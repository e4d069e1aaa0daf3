"""What consumers get from a matrix by the buffer protocol and by DLPack."""

import ctypes
import hashlib
import io
import itertools
import unittest

import berth
from support import HOST, counting, layouts, np

WRITABLE, FORMAT, SHAPE, STRIDES = 0x1, 0x4, 0x8, 0x18
C_CONTIGUOUS, F_CONTIGUOUS, ANY_CONTIGUOUS, INDIRECT = 0x38, 0x58, 0x98, 0x118
READ_ONLY, IS_COPIED = 1, 2


class Buffer(ctypes.Structure):
    _fields_ = (
        ("buf", ctypes.c_void_p),
        ("obj", ctypes.c_void_p),
        ("len", ctypes.c_ssize_t),
        ("itemsize", ctypes.c_ssize_t),
        ("readonly", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("format", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_ssize_t)),
        ("strides", ctypes.POINTER(ctypes.c_ssize_t)),
        ("suboffsets", ctypes.c_void_p),
        ("internal", ctypes.c_void_p),
    )


def request_buffer(exporter, flags):
    """What a request gives, or None if it is refused. Strides that mean nothing are left out."""
    view = Buffer()
    try:
        ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(exporter), ctypes.byref(view), flags)
    except BufferError:
        return None
    shape = view.shape[:2] if view.shape else None
    strides = view.strides and [view.strides[i] for i in (0, 1) if view.len and shape[i] > 1]
    found = (view.len and view.buf, view.len, view.itemsize, view.readonly, view.ndim, view.format)
    ctypes.pythonapi.PyBuffer_Release(ctypes.byref(view))
    return *found, shape, strides if view.strides else None


class Buffers(unittest.TestCase):
    def test_every_request_is_answered_as_a_read_only_memoryview_answers_it(self):
        orders = [0, SHAPE, STRIDES, C_CONTIGUOUS, F_CONTIGUOUS, ANY_CONTIGUOUS, INDIRECT]
        orders.append(C_CONTIGUOUS | F_CONTIGUOUS)
        for a, order, extra in itertools.product(
            layouts() + layouts("float32"), orders, [0, FORMAT, WRITABLE]
        ):
            if order or extra != FORMAT:  # a memoryview gives no format without a shape
                with self.subTest(strides=a.strides, flags=hex(order | extra)):
                    expected = request_buffer(memoryview(a).toreadonly(), order | extra)
                    self.assertEqual(request_buffer(berth.asmatrix(a), order | extra), expected)

    def test_consumers_of_plain_bytes_get_the_rows_in_order(self):
        a = counting(3, 4)
        for m in (berth.asmatrix(a), berth.asmatrix(a / 2) * 2, berth.asmatrix(a.T).T):
            self.assertEqual(hashlib.sha256(m).digest(), hashlib.sha256(a.tobytes()).digest())
            self.assertEqual(b"".join([m]), a.tobytes())
            self.assertEqual(bytes(m.T), a.T.tobytes())
            self.assertRaisesRegex(BufferError, "bytes", hashlib.sha256, m.T)
            self.assertRaises(TypeError, io.BytesIO(bytes(8)).readinto, m)


class Capsule:
    """Gives any consumer the export that was asked for here."""

    def __init__(self, matrix, **keywords):
        self.device = keywords.get("dl_device", matrix.__dlpack_device__())
        self.capsule = matrix.__dlpack__(**keywords)

    def __dlpack__(self, **ignored):
        return self.capsule

    def __dlpack_device__(self):
        return self.device


def address_of(matrix):
    capsule = matrix.__dlpack__()
    return read_capsule(capsule, b"dltensor", 0)


def read_capsule(capsule, name, word):
    get = ctypes.pythonapi.PyCapsule_GetPointer
    get.restype = ctypes.POINTER(ctypes.c_uint64)
    return get(ctypes.py_object(capsule), name)[word]


def computed_on_gpu(array, context=0):
    with berth.on(context):
        return berth.asmatrix(array / 2) * 2


class Copies(unittest.TestCase):
    def test_a_copy_outlives_changes_to_the_array(self):
        for a in layouts() + layouts("float32"):
            original = a.copy(order="K")
            copied = np.from_dlpack(Capsule(berth.asmatrix(original), copy=True))
            original[:] = 0
            np.testing.assert_array_equal(copied, a, strict=True)

    def test_a_copy_is_flagged_and_may_be_written(self):
        m = berth.asmatrix(counting(2, 2))
        for copy, flags in [(True, IS_COPIED), (False, READ_ONLY), (None, READ_ONLY)]:
            capsule = m.__dlpack__(copy=copy, max_version=(1, 0))
            if "versioned" not in repr(capsule):
                self.skipTest("berth was built with a DLPack that has no flags")
            self.assertEqual(read_capsule(capsule, b"dltensor_versioned", 3), flags)

    def test_no_copy_is_made_unless_it_is_asked_for(self):
        a = counting(3, 2)
        for copy in (None, False):
            shared = np.from_dlpack(Capsule(berth.asmatrix(a), copy=copy))
            self.assertEqual(shared.ctypes.data, a.ctypes.data)

    def test_a_copy_is_real_inside_a_plan(self):
        m, kept = berth.asmatrix(counting(2, 2)), []
        berth.explain(lambda: kept.extend([np.from_dlpack(Capsule(m, copy=True)), m + 1]))
        np.testing.assert_array_equal(kept[0], counting(2, 2))

    def test_a_device_that_berth_lacks_is_refused(self):
        for copy in (None, False, True):
            self.assertRaises(BufferError, berth.zeros(2).__dlpack__, dl_device=(4, 0), copy=copy)


@unittest.skipUnless(berth.gpu_count(), "there is no GPU")
class CopiesOnGpu(unittest.TestCase):
    def test_a_copy_stays_on_the_matrixs_gpu(self):
        a = counting(30, 20)
        for context in range(berth.gpu_count()):
            m = computed_on_gpu(a, context)
            downloaded = berth.counters()["bytes_to_host"]
            copied = berth.asmatrix(Capsule(m, copy=True))
            self.assertEqual(copied.__dlpack_device__(), m.__dlpack_device__())
            self.assertNotEqual(address_of(copied), address_of(m))
            self.assertEqual(berth.counters()["bytes_to_host"], downloaded)
            np.testing.assert_array_equal(copied.numpy(), a)

    def test_a_copy_goes_to_the_device_that_is_asked_for(self):
        a = counting(30, 20)
        gpus = [computed_on_gpu(a, i).__dlpack_device__() for i in range(berth.gpu_count())]
        for device in (HOST, *gpus):
            for m in (berth.asmatrix(a), computed_on_gpu(a)):
                copied = berth.asmatrix(Capsule(m, copy=True, dl_device=device))
                self.assertEqual(copied.__dlpack_device__(), device)
                np.testing.assert_array_equal(copied.numpy(), a)

    def test_a_download_is_refused_only_where_copies_are_forbidden(self):
        a = counting(30, 20)
        m = computed_on_gpu(a)
        downloaded = berth.counters()["bytes_to_host"]
        self.assertRaisesRegex(BufferError, "download", Capsule, m, dl_device=HOST, copy=False)
        self.assertEqual(berth.counters()["bytes_to_host"], downloaded)
        self.assertEqual(address_of(berth.asmatrix(Capsule(m, copy=False))), address_of(m))
        np.testing.assert_array_equal(np.from_dlpack(Capsule(m, dl_device=HOST)), a)

    def test_a_host_copy_that_is_there_or_on_its_way_is_shared(self):
        a = counting(30, 20)
        for m in (berth.asmatrix(a).gpu(), computed_on_gpu(a).cpu()):
            np.testing.assert_array_equal(np.from_dlpack(Capsule(m, dl_device=HOST, copy=False)), a)


if __name__ == "__main__":
    unittest.main()
