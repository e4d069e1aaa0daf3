"""berth's C interface, through ctypes."""

import contextlib
import ctypes
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from peer.jobs import Array

# From berth/types.h and berth/ops.h, where they never change.
DTYPES = {"float64": 100, "float32": 101, "int64": 102}
COL_MAJOR, ROW_MAJOR = 200, 201
READ, READ_WRITE = 300, 302
AUTO, FORCE_GPU, FORCE_CPU = 0, 1, 2
NO_TRANS = 600
REDUCTIONS = {
    "sum": 800,
    "sumsq": 801,
    "min": 802,
    "max": 803,
    "mean": 804,
    "var": 805,
    "prod": 806,
}
AXES = {"all": 900, "row": 901, "col": 902}
FUNCTIONS = {"neg": 1005, "round": 1009, "log1p": 1010, "tanh": 1014}
GT, MOD = 1109, 1113
REPLACE, ACCUMULATE = 1400, 1401
DISTRIBUTIONS = {"uniform": 1500, "normal": 1501}

LIBRARY = "libberth.so.0"


def c_argument(value: object) -> object:
    """An enum or flags may be passed as 64 bits too, since each takes a whole register."""
    if isinstance(value, int):
        return ctypes.c_int64(value)
    if isinstance(value, float):
        return ctypes.c_double(value)
    return value.encode() if isinstance(value, str) else value


class Runtime:
    def __init__(self, prefix: Path, **options: str) -> None:
        """Takes the library under `prefix`, or else the system's. Every failure is an OSError."""
        self._as_parameter_ = ctypes.c_void_p()
        built = prefix / "lib" / LIBRARY
        self.library = ctypes.CDLL(str(built) if built.exists() else LIBRARY)
        self.library.berth_last_error.restype = ctypes.c_char_p
        self.library.berth_counter_name.restype = ctypes.c_char_p
        self.library.berth_runtime_pool.restype = ctypes.c_void_p
        config = ctypes.c_void_p()
        self.call("config_create", ctypes.byref(config))
        try:
            self.call("config_read_environment", config)
            for name, value in options.items():
                self.call("config_set", config, name, value)
            self.call("runtime_create", config, ctypes.byref(self._as_parameter_))
        finally:
            self.library.berth_config_destroy(config)
        self.pool = ctypes.c_void_p(self.library.berth_runtime_pool(self))

    def __del__(self) -> None:
        if self._as_parameter_:
            self.library.berth_runtime_destroy(self)

    def bind(self, name: str, *arguments: object) -> Callable[[], None]:
        """A call of berth_NAME that is cheap to repeat. A double must be given as a float."""
        function = getattr(self.library, f"berth_{name}")
        converted = [c_argument(argument) for argument in arguments]

        def call() -> None:
            if function(*converted):
                raise OSError(self.library.berth_last_error().decode(errors="replace"))

        return call

    def call(self, name: str, *arguments: object) -> None:
        self.bind(name, *arguments)()

    def start_gpus(self) -> int:
        """Returns how many contexts there are."""
        return self.library.berth_pool_context_count(self.pool)

    def counter(self, name: str) -> int:
        value = ctypes.c_uint64()
        self.call("runtime_counter", self, name, ctypes.byref(value))
        return value.value

    def counters(self) -> dict[str, int]:
        names = itertools.takewhile(bool, map(self.library.berth_counter_name, itertools.count()))
        return {name: self.counter(name) for name in map(bytes.decode, names)}

    def create(self, shape: tuple[int, int], dtype: str, row_major: bool) -> "Matrix":
        made = Matrix(self)
        layout = ROW_MAJOR if row_major else COL_MAJOR
        self.call("matrix_create", self, DTYPES[dtype], layout, *shape, made.address())
        return made

    def wrap(self, array: Array) -> "Matrix":
        """The array's rows, or its columns, are contiguous."""
        made = Matrix(self, array)
        rows, cols = array.shape
        layout, ld = (ROW_MAJOR, cols) if array.flags.c_contiguous else (COL_MAJOR, rows)
        dtype, data = DTYPES[array.dtype.name], ctypes.c_void_p(array.ctypes.data)
        self.call("matrix_wrap", self, dtype, layout, rows, cols, data, ld, made.address())
        return made


class MatrixInfo(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("dtype", ctypes.c_int),
        ("layout", ctypes.c_int),
        ("rows", ctypes.c_int64),
        ("cols", ctypes.c_int64),
        ("read_only", ctypes.c_int),
        ("on_host", ctypes.c_int),
        ("on_contexts", ctypes.c_uint64),
    )


class Matrix:
    """A handle, which is null until a call has written to its address."""

    def __init__(self, runtime: Runtime, array: Array = None) -> None:
        self._as_parameter_ = ctypes.c_void_p()
        self.runtime, self.array = runtime, array

    def __del__(self) -> None:
        self.runtime.library.berth_matrix_destroy(self)

    def address(self) -> object:
        return ctypes.byref(self._as_parameter_)

    @property
    def shape(self) -> tuple[int, int]:
        info = MatrixInfo(size=ctypes.sizeof(MatrixInfo))
        self.runtime.call("matrix_describe", self, ctypes.byref(info))
        return info.rows, info.cols

    def __getitem__(self, place: tuple[int, int]) -> float:
        value = ctypes.c_double()
        self.runtime.call("matrix_get", self, *place, ctypes.byref(value))
        return value.value

    def wait(self) -> None:
        self.runtime.call("matrix_wait", self, -1)

    def prefetch(self) -> None:
        self.runtime.call("matrix_prefetch", self, FORCE_GPU)
        self.runtime.call("runtime_wait", self.runtime)

    def touching(self, access: int) -> list[Callable[[], None]]:
        """The calls that acquire it on the host, and release it."""
        data = ctypes.byref(ctypes.c_void_p())
        return [
            self.runtime.bind("matrix_acquire", self, access, data, None),
            self.runtime.bind("matrix_release", self),
        ]

    @contextlib.contextmanager
    def reading(self) -> Iterator[Array]:
        """Lends out the array that it wraps."""
        acquire, release = self.touching(READ)
        acquire()
        try:
            yield self.array
        finally:
            release()
