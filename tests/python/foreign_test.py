"""Which of other libraries' arrays and numbers are taken, and which are refused."""

import contextlib
import operator
import sys
import tempfile
import types
import unittest
import warnings
from unittest import mock

import berth
from support import counting, np, run_child

try:
    import torch
except ImportError:
    torch = None

OPERATORS = ["add", "sub", "mul", "truediv", "pow", "matmul", "lt", "le", "gt", "ge", "eq", "ne"]
A = counting(3, 3)


class Exporter:
    """An array that comes by DLPack alone, with any other attributes."""

    def __init__(self, array, **attributes):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__
        vars(self).update(attributes)


class Subclass(np.ndarray):
    pass


def with_attributes(array, **attributes):
    marked = array.view(Subclass)
    vars(marked).update(attributes)
    return marked


class Case(unittest.TestCase):
    def assert_refused(self, array, text, error=TypeError):
        m = berth.asmatrix(A)
        uses = [berth.asmatrix, berth.sqrt, berth.exp, berth.log]
        uses += [lambda x: berth.lstsq(x, m), lambda x: berth.lstsq(m, x)]
        for use in uses:
            self.assertRaisesRegex(error, text, use, array)
        for name in OPERATORS:
            self.assertRaisesRegex(error, text, getattr(m, f"__{name}__"), array)
        for name in OPERATORS[:6]:
            self.assertRaisesRegex(error, text, getattr(m, f"__r{name}__"), array)

    def assert_taken(self, array):
        np.testing.assert_array_equal(berth.asmatrix(array).numpy(), A)
        np.testing.assert_array_equal((berth.asmatrix(A) + array).numpy(), 2 * A)


class Arrays(Case):
    def test_masked_elements_are_refused(self):
        masked = np.ma.masked_greater(A, 8)
        for array in (masked, masked[2], np.ma.masked, with_attributes(A, mask=A > 8)):
            self.assert_refused(array, "masked elements")
        for name in OPERATORS[:6]:
            apply = getattr(operator, name)
            self.assertRaisesRegex(TypeError, "masked", apply, masked, berth.asmatrix(A))

    def test_units_are_refused(self):
        for array in (with_attributes(A, unit="km"), Exporter(A, units="km")):
            self.assert_refused(array, "the unit km")

    def test_a_subclass_with_its_own_ufuncs_gives_its_elements(self):
        class Annotated(np.ndarray):
            def __array_ufunc__(self, *arguments, **keywords):
                return NotImplemented

        self.assert_taken(A.view(Annotated))

    def test_a_tensor_that_is_negated_lazily_is_refused(self):
        self.assert_refused(Exporter(A, is_neg=lambda: True), "resolve_neg")

    def test_other_elements_are_refused(self):
        for dtype in (A.dtype.newbyteorder(), "c16", "c8", "f2", "g", "i8", "?", "O"):
            self.assert_refused(A.astype(dtype), "float32 or float64")

    def test_an_array_that_hides_nothing_is_taken(self):
        self.assert_taken(np.ma.masked_array(A))
        self.assert_taken(np.ma.masked_greater(A, 100))
        self.assert_taken(with_attributes(A, title="counts", unit=None))
        self.assert_taken(with_attributes(A, unit=""))
        self.assert_taken(Exporter(A, units="dimensionless", is_neg=lambda: False))
        with tempfile.TemporaryFile() as file:
            A.tofile(file)
            self.assert_taken(np.memmap(file, A.dtype, "r", shape=A.shape))

    def test_a_numpy_matrix_is_taken_as_any_other_array(self):
        with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):
            legacy, m = np.matrix(A), berth.asmatrix(A)
        self.assert_taken(legacy)
        np.testing.assert_array_equal((legacy @ m).numpy(), A @ A)
        for pair in [(m, legacy), (legacy, m)]:
            np.testing.assert_array_equal(operator.mul(*pair).numpy(), A * A)

    def test_a_refused_array_is_let_go(self):
        for array in (A.astype("i8"), counting(4, 4)[::2, ::2].copy()[::-1]):
            for given in (array, Exporter(array)):
                before = sys.getrefcount(array)
                self.assertRaises((TypeError, ValueError), berth.asmatrix, given)
                self.assertEqual(sys.getrefcount(array), before)


class Numbers(unittest.TestCase):
    def test_complex_numbers_and_times_are_refused(self):
        m = berth.asmatrix(A)
        times = [np.timedelta64(5, "ns"), np.datetime64(5, "ns")]
        for number in (1j, np.complex64(1j), np.complex128(1j), *times):
            for pair in [(m, number), (number, m)]:
                self.assertRaises(TypeError, operator.mul, *pair)
                # NumPy 1 makes an array of a time that it compares, and refuses its buffer.
                as_array = np.__version__.startswith("1.") and any(pair[0] is t for t in times)
                self.assertRaises(ValueError if as_array else TypeError, operator.lt, *pair)

    def test_real_numbers_of_any_type_are_taken(self):
        for number in (True, np.True_, np.int8(1), np.uint64(1), np.float16(1), np.longdouble(1)):
            np.testing.assert_array_equal((berth.asmatrix(A) + number).numpy(), A + 1)


class OtherGpu(Case):
    """Stand-ins, on host memory, for tensors on GPU 1 while GPU 0 is current."""

    def check_taken_from(self, library, class_name):
        current = [0]

        @contextlib.contextmanager
        def make_current(index):
            current.append(index)
            try:
                yield
            finally:
                current.pop()

        class Tensor:
            device = property(lambda self: make_current(1))

            def __dlpack_device__(self):
                return 2, 1

            def __dlpack__(self, stream):
                if (current[-1], stream) != (1, 1):
                    raise BufferError("the tensor's GPU is not current")
                return A.__dlpack__()

        module = types.SimpleNamespace(cuda=types.SimpleNamespace(device=make_current))
        setattr(module, class_name, Tensor)
        with mock.patch.dict(sys.modules, {library: module}):
            self.assert_taken(Tensor())
        self.assertEqual(current, [0])

    def test_a_pytorch_tensor_is_exported_with_its_gpu_current(self):
        self.check_taken_from("torch", "Tensor")

    def test_a_cupy_array_is_exported_with_its_gpu_current(self):
        self.check_taken_from("cupy", "ndarray")


@unittest.skipUnless(torch, "there is no PyTorch")
class PyTorch(Case):
    def test_a_tensor_whose_memory_is_not_its_value_is_refused(self):
        tensor = torch.from_numpy(A)
        conjugate = torch.complex(tensor, tensor).conj()
        self.assert_refused(conjugate.imag, "resolve_neg")
        self.assert_refused(conjugate, "conjugate", (BufferError, RuntimeError))
        self.assert_refused(tensor.to_sparse(), "strided", (BufferError, RuntimeError))
        self.assert_refused(tensor.clone().requires_grad_(), "grad", (BufferError, RuntimeError))
        with warnings.catch_warnings(action="ignore"):
            self.assert_refused(torch.masked.masked_tensor(tensor, tensor < 8), "of its own")

    def test_a_plain_tensor_or_parameter_is_taken(self):
        tensor = torch.from_numpy(A)
        self.assert_taken(tensor)
        self.assert_taken(torch.nn.Parameter(tensor, requires_grad=False))


class WithoutNumPy(unittest.TestCase):
    def test_the_package_computes_prints_and_pickles(self):
        program = """
            import array, copy, pickle, sys
            sys.modules["numpy"] = None
            import berth
            elements = memoryview(array.array("d", [1, 2, 3, 4.5])).cast("B").cast("d", (2, 2))
            m = berth.asmatrix(elements)
            print(pickle.loads(pickle.dumps(copy.deepcopy(m * elements).T)), int(m.sum()))
        """
        self.assertEqual(run_child(program), "[[1.0, 9.0]\n [4.0, 20.25]] 10\n")


if __name__ == "__main__":
    unittest.main()
