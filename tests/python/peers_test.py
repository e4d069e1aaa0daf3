"""CUDA memory from and to PyTorch and CuPy. Exits with 77 unless both have a GPU."""

import sys
import time
import unittest

import berth
from support import PROMPT_SECONDS, signal_soon

try:
    import cupy
    import torch
except ImportError:
    sys.exit(77)
if not torch.cuda.is_available() or not berth.gpu_count():
    sys.exit(77)

DELAY_CYCLES = 100_000_000


def bytes_moved():
    return {name: n for name, n in berth.counters().items() if name.startswith("bytes_")}


class Peers(unittest.TestCase):
    def test_a_cuda_tensor_comes_back_with_the_same_pointer_and_no_bytes_moved(self):
        tensor = torch.rand(500, 300, dtype=torch.float64, device="cuda")[3:, 5:]
        before = bytes_moved()
        matrix = berth.asmatrix(tensor)
        back = torch.from_dlpack(matrix)
        with berth.on("gpu"):
            gram = torch.from_dlpack(matrix.T @ matrix)
        self.assertEqual(back.data_ptr(), tensor.data_ptr())
        self.assertEqual(back.stride(), tensor.stride())
        torch.testing.assert_close(gram, tensor.T @ tensor)
        self.assertEqual(bytes_moved(), before)

    def test_a_busy_side_stream_is_followed_both_ways(self):
        tensor = torch.zeros(1000, 1000, device="cuda")
        torch.cuda.synchronize()
        for value in (1, 2):  # the first turn also loads kernels, which waits
            with torch.cuda.stream(torch.cuda.Stream()), berth.on("gpu"):
                torch.cuda._sleep(DELAY_CYCLES)
                tensor.fill_(value)
                doubled = berth.asmatrix(tensor) * 2
            with torch.cuda.stream(torch.cuda.Stream()):
                result = torch.from_dlpack(doubled)
                self.assertEqual(result.min().item(), 2 * value)

    def test_a_cupy_array_comes_back_with_the_same_pointer(self):
        array = cupy.arange(12.0).reshape(3, 4)
        matrix = berth.asmatrix(array)
        self.assertEqual(cupy.from_dlpack(matrix).data.ptr, array.data.ptr)
        with berth.on("cpu"):
            squares = matrix * matrix
        self.assertTrue((cupy.from_dlpack(squares.gpu()) == array * array).all())

    @unittest.skipUnless(torch.cuda.device_count() > 1, "there is only one GPU")
    def test_a_tensor_on_a_gpu_that_is_not_current_is_taken(self):
        with cupy.cuda.Device(1):
            arrays = [torch.arange(4.0, device="cuda:1"), cupy.arange(4.0)]
        for array in arrays:
            matrix = berth.asmatrix(array)
            self.assertEqual((matrix.__dlpack_device__(), float(matrix.sum())), ((2, 1), 6))
            self.assertEqual(torch.cuda.current_device(), 0)

    def test_a_copy_on_the_gpu_may_be_changed(self):
        tensor = torch.rand(50, 30, device="cuda")
        matrix = berth.asmatrix(tensor)
        copied = torch.from_dlpack(matrix.__dlpack__(copy=True))
        torch.testing.assert_close(copied.add_(1), tensor + 1)

    def test_ctrl_c_ends_a_wait_for_a_busy_stream(self):
        with berth.lease() as held, torch.cuda.stream(torch.cuda.ExternalStream(held.stream)):
            torch.cuda._sleep(20 * DELAY_CYCLES)
            with signal_soon() as sent, self.assertRaises(KeyboardInterrupt):
                held.wait()
            self.assertLess(time.monotonic() - sent[0], PROMPT_SECONDS)
            held.wait()

    def test_a_host_tensor_is_shared(self):
        tensor = torch.rand(4, 3)
        back = torch.from_dlpack(berth.asmatrix(tensor))
        self.assertEqual(back.data_ptr(), tensor.data_ptr())


if __name__ == "__main__":
    unittest.main()
