"""The data operations in berth, forced to the GPU, into outputs that are made beforehand.

Each method returns its outputs, and the name and arguments of the call that is timed.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any

from peer import native
from peer.dense.cells import Cell
from peer.dense.data_checks import DIVISOR
from peer.dense.indices import indices_of
from peer.jobs import Array, Trial
from peer.native import AXES, FORCE_GPU, Matrix, Runtime

Call = tuple[list[Matrix], tuple[Any, ...]]


class BerthCalls:
    def __init__(self, runtime: Runtime, flat: Array) -> None:
        self.runtime, self.flat = runtime, flat
        self.resident: dict[tuple[int, int, bool], Matrix] = {}

    def trial(self, cell: Cell, check: Callable[..., None]) -> Trial:
        if cell.operation == "find":
            return self.find(cell, check)
        outputs, arguments = getattr(self, cell.operation)(cell, self.x(cell))
        self.runtime.call("runtime_wait", self.runtime)
        submit = self.runtime.bind(*arguments, FORCE_GPU)
        unused = ctypes.byref(ctypes.c_uint64())
        close_batch = self.runtime.bind("runtime_counter", self.runtime, "ops_gpu", unused)

        def call() -> list[Matrix]:
            submit()
            close_batch()
            return outputs

        return Trial(call, outputs[0].wait, lambda found: check(*found))

    def find(self, cell: Cell, check: Callable[..., None]) -> Trial:
        """It makes its own output, which the next call's replaces."""
        mask = self.mask(cell, self.x(cell))
        latest: list[Matrix] = []

        def call() -> Matrix:
            latest[:] = [Matrix(self.runtime)]
            self.runtime.call("find", mask, FORCE_GPU, latest[0].address())
            return latest[0]

        return Trial(call, lambda: latest[0].wait(), check)

    def x(self, cell: Cell) -> Matrix:
        key = cell.m, cell.n, cell.row_major
        if key not in self.resident:
            self.resident[key] = self.runtime.wrap(cell.lay_out(self.flat))
            self.resident[key].prefetch()
        return self.resident[key]

    def run(self, name: str, out: Matrix, *arguments: object) -> Matrix:
        self.runtime.call(name, out, *arguments, FORCE_GPU)
        out.wait()
        return out

    def output(self, cell: Cell, shape: tuple[int, int], dtype: str = "") -> Matrix:
        made = self.runtime.create(shape, dtype or cell.dtype, cell.row_major)
        return self.run("fill", made, -1.0 if dtype == "int64" else math.nan)

    def mask(self, cell: Cell, x: Matrix) -> Matrix:
        return self.run("binary_scalar", self.output(cell, x.shape), x, native.GT, 0.0)

    def indices(self, cell: Cell) -> Matrix:
        wanted = indices_of(cell)
        made = self.runtime.create(wanted.shape, "int64", cell.row_major)
        self.run("sequence", made, 0.0, float(wanted.stride))
        for divisor in (wanted.count, wanted.targets):
            self.run("binary_scalar", made, made, native.MOD, float(divisor))
        return made

    def into(self, out: Matrix, name: str, *arguments: object) -> Call:
        return [out], (name, out, *arguments)

    def where(self, cell: Cell, x: Matrix) -> Call:
        other = self.run("unary", self.output(cell, x.shape), native.FUNCTIONS["neg"], x)
        return self.into(self.output(cell, x.shape), "where", self.mask(cell, x), x, other)

    def sequence(self, cell: Cell, x: Matrix) -> Call:
        return self.into(self.output(cell, x.shape), "sequence", 0.0, 1.0)

    def random(self, cell: Cell, x: Matrix) -> Call:
        distribution = native.DISTRIBUTIONS[cell.operation]
        return self.into(self.output(cell, x.shape), "random", distribution, 1, 0)

    uniform = normal = random

    def function(self, cell: Cell, x: Matrix) -> Call:
        return self.into(self.output(cell, x.shape), "unary", native.FUNCTIONS[cell.operation], x)

    round = log1p = tanh = function

    def mod(self, cell: Cell, x: Matrix) -> Call:
        return self.into(self.output(cell, x.shape), "binary_scalar", x, native.MOD, DIVISOR)

    def reshape(self, cell: Cell, x: Matrix) -> Call:
        """The output is laid out in the order, as the peers' is."""
        by_rows = cell.variant == "row"
        out = self.run("fill", self.runtime.create((cell.n, cell.m), cell.dtype, by_rows), math.nan)
        return self.into(out, "reshape", x, native.ROW_MAJOR if by_rows else native.COL_MAJOR)

    def diagonal(self, cell: Cell, x: Matrix) -> Call:
        vector = self.output(cell, (cell.n, 1))
        if cell.variant == "read":
            return self.into(vector, "diagonal", x)
        return self.into(self.output(cell, x.shape), "diagonal", self.run("diagonal", vector, x))

    def argmax(self, cell: Cell, x: Matrix) -> Call:
        shape = {"all": (1, 1), "row": (cell.m, 1), "col": (1, cell.n)}[cell.variant]
        out = self.output(cell, shape, "int64")
        return self.into(out, "arg_reduce", native.REDUCTIONS["max"], AXES[cell.variant], x)

    def lines(self, cell: Cell, dtype: str = "") -> Matrix:
        """An output for a scan or a sort. Over all positions it is flat, as the peers' is."""
        shape = (cell.m * cell.n, 1) if cell.variant == "all" else (cell.m, cell.n)
        return self.output(cell, shape, dtype)

    def scan(self, cell: Cell, x: Matrix) -> Call:
        return self.into(self.lines(cell), "scan", native.REDUCTIONS["sum"], AXES[cell.variant], x)

    def sort(self, cell: Cell, x: Matrix) -> Call:
        return self.into(self.lines(cell), "sort", None, AXES[cell.variant], x)

    def argsort(self, cell: Cell, x: Matrix) -> Call:
        outputs = [self.lines(cell), self.lines(cell, "int64")]
        return outputs, ("sort", *outputs, AXES[cell.variant], x)

    def take(self, cell: Cell, x: Matrix) -> Call:
        out = self.output(cell, x.shape)
        return self.into(out, "take", AXES[cell.variant], self.indices(cell), x)

    def put(self, cell: Cell, x: Matrix) -> Call:
        out = self.run("fill", self.output(cell, indices_of(cell).out_shape), 0.0)
        combine = native.REPLACE if cell.operation == "put" else native.ACCUMULATE
        return self.into(out, "put", AXES[cell.variant], self.indices(cell), x, combine)

    accumulate = table = put
