"""berth's CPU reductions on a peer's own array, through the C interface.

Both run at the speed of the host's memory, which differs between buffers and drifts by more than
they do. So they are compared on one array, in turns.
"""

import ctypes
import itertools
from pathlib import Path

from peer.jobs import AXES, Array, Job, Trial, check_reduction, numpy, terms

# From berth/types.h and berth/ops.h, where they never change.
F64, ROW_MAJOR, FORCE_CPU, FIRST_REDUCTION, FIRST_AXIS = 100, 201, 2, 800, 900
REDUCTIONS = ["sum", "sumsq", "min", "max", "mean", "var", "prod"]
LIBRARY = "libberth.so.0"


class BerthCpu:
    def __init__(self, bench_program: str) -> None:
        """Takes the library beside `bench_program`, or else the system's. Raises OSError."""
        beside = Path(bench_program).resolve().parent.parent / "lib" / LIBRARY
        self.library = ctypes.CDLL(str(beside) if beside.exists() else LIBRARY)
        self.library.berth_last_error.restype = ctypes.c_char_p
        self.library.berth_counter_name.restype = ctypes.c_char_p
        self.runtime = ctypes.c_void_p()
        self.wrapped: list[tuple[ctypes.c_void_p, Array]] = []
        self.expect(self.library.berth_runtime_create(None, ctypes.byref(self.runtime)))

    def expect(self, status: int) -> None:
        if status:
            raise OSError(self.library.berth_last_error().decode(errors="replace"))

    def counters(self) -> dict[str, int]:
        found = {}
        value = ctypes.c_uint64()
        names = map(self.library.berth_counter_name, itertools.count())
        for name in itertools.takewhile(bool, names):
            self.expect(self.library.berth_runtime_counter(self.runtime, name, ctypes.byref(value)))
            found[name.decode()] = value.value
        return found

    def wrap(self, array: Array) -> ctypes.c_void_p:
        matrix = ctypes.c_void_p()
        rows, cols = map(ctypes.c_int64, array.shape)
        data = ctypes.c_void_p(array.ctypes.data)
        self.expect(
            self.library.berth_matrix_wrap(
                self.runtime, F64, ROW_MAJOR, rows, cols, data, cols, ctypes.byref(matrix)
            )
        )
        self.wrapped.append((matrix, array))
        return matrix

    def reduction(self, job: Job) -> Trial:
        """Ends the trial before it."""
        while self.wrapped:
            self.expect(self.library.berth_matrix_destroy(self.wrapped[-1][0]))
            self.wrapped.pop()
        result = numpy().full(
            (job.m if job.axis == "row" else 1, job.n if job.axis == "col" else 1), numpy().nan
        )
        x, out = self.wrap(terms(job.m * job.n).reshape(job.m, job.n)), self.wrap(result)
        kind = FIRST_REDUCTION + REDUCTIONS.index(job.operation)
        axis = FIRST_AXIS + list(AXES).index(job.axis)

        def call() -> Array:
            self.expect(self.library.berth_reduce(out, kind, axis, x, FORCE_CPU))
            self.expect(self.library.berth_matrix_wait(out, ctypes.c_int64(-1)))
            return result

        return Trial(call, lambda: None, lambda found: check_reduction(job, found))
