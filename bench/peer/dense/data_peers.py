"""The data operations in CuPy and PyTorch. Each method returns the call that is timed.

A result comes from the library's memory cache, in the layout that suits the library.
"""

from collections.abc import Callable

from peer.dense.cells import Cell
from peer.dense.data_checks import DIVISOR
from peer.dense.indices import indices_of
from peer.jobs import AXES, Array, Peer, Trial

Call = Callable[[], Array]

INDEXED_AXES = {"all": None, "row": 0, "col": 1}


class CuPyCalls:
    """NumPy runs these too."""

    def __init__(self, peer: Peer, flat: Array) -> None:
        self.peer, self.library, self.flat = peer, peer.library, peer.upload(flat)

    def trial(self, cell: Cell, check: Callable[..., None]) -> Trial:
        call = getattr(self, cell.operation)(cell, cell.lay_out(self.flat))

        def check_each(found: Array) -> None:
            check(*found) if isinstance(found, tuple) else check(found)

        return Trial(call, self.peer.wait, check_each)

    def arange(self, count: int, dtype: object) -> Array:
        return self.library.arange(count, dtype=dtype)

    def zeros(self, count: int, dtype: object) -> Array:
        return self.library.zeros(count, dtype=dtype)

    def mask(self, cell: Cell) -> Array:
        """Ones and zeros of X's type, which is what berth's comparisons give."""
        mask = self.zeros(cell.m * cell.n, self.flat.dtype)
        mask += self.flat[: len(mask)] > 0
        return cell.lay_out(mask)

    def indices(self, cell: Cell) -> Array:
        wanted = indices_of(cell)
        values = wanted.at(self.arange(wanted.count, self.library.int64))
        if cell.variant != "all":
            return values
        laid_out = cell.lay_out(self.zeros(wanted.count, self.library.int64))
        laid_out[...] = values.reshape(wanted.shape)
        return laid_out

    def destination(self, cell: Cell) -> Array:
        rows, cols = indices_of(cell).out_shape
        flat = self.zeros(rows * cols, self.flat.dtype)
        return flat if cell.variant == "all" else cell.lay_out(flat, (rows, cols))

    def where(self, cell: Cell, x: Array) -> Call:
        mask, other = self.mask(cell), -x
        return lambda: self.library.where(mask != 0, x, other)

    def sequence(self, cell: Cell, x: Array) -> Call:
        return lambda: self.arange(cell.m * cell.n, x.dtype)

    def uniform(self, cell: Cell, x: Array) -> Call:
        generator = self.library.random.default_rng(1)
        return lambda: generator.random(x.shape, dtype=x.dtype)

    def normal(self, cell: Cell, x: Array) -> Call:
        generator = self.library.random.default_rng(1)
        return lambda: generator.standard_normal(x.shape, dtype=x.dtype)

    def round(self, cell: Cell, x: Array) -> Call:
        return lambda: self.library.rint(x)

    def log1p(self, cell: Cell, x: Array) -> Call:
        return lambda: self.library.log1p(x)

    def tanh(self, cell: Cell, x: Array) -> Call:
        return lambda: self.library.tanh(x)

    def mod(self, cell: Cell, x: Array) -> Call:
        return lambda: self.library.remainder(x, DIVISOR)

    def find(self, cell: Cell, x: Array) -> Call:
        mask = self.mask(cell)
        return lambda: self.library.flatnonzero(mask)

    def row_major_copy(self, x: Array) -> Array:
        return x.copy(order="C")

    def reshape(self, cell: Cell, x: Array) -> Call:
        if cell.variant == "row":
            return lambda: self.row_major_copy(x).reshape(cell.n, cell.m)
        return lambda: self.row_major_copy(x.T).reshape(cell.m, cell.n).T

    def diagonal(self, cell: Cell, x: Array) -> Call:
        def read() -> Array:
            return self.row_major_copy(x.diagonal())

        vector = read()
        return read if cell.variant == "read" else lambda: self.library.diag(vector)

    def argmax(self, cell: Cell, x: Array) -> Call:
        return lambda: x.argmax(AXES[cell.variant])

    def along(self, cell: Cell, x: Array) -> tuple[Array, int]:
        """X and the axis, or X flattened, which takes a copy unless it is row-major."""
        axis = AXES[cell.variant]
        return (x.ravel(), 0) if axis is None else (x, axis)

    def scan(self, cell: Cell, x: Array) -> Call:
        return lambda: self.library.cumsum(*self.along(cell, x))

    def sort(self, cell: Cell, x: Array) -> Call:
        return lambda: self.library.sort(x, axis=AXES[cell.variant])

    def argsort(self, cell: Cell, x: Array) -> Call:
        def call() -> Array:
            lines, axis = self.along(cell, x)
            order = self.library.argsort(lines, axis=axis)
            return self.library.take_along_axis(lines, order, axis), order

        return call

    def take(self, cell: Cell, x: Array) -> Call:
        indices = self.indices(cell)
        return lambda: self.library.take(x, indices, axis=INDEXED_AXES[cell.variant])

    def put(self, cell: Cell, x: Array) -> Call:
        out, indices = self.destination(cell), self.indices(cell)
        key = (slice(None), indices) if cell.variant == "col" else indices

        def call() -> Array:
            if cell.operation == "put":
                out[key] = x
            else:
                self.library.add.at(out, key, x)
            return out

        return call

    def accumulate(self, cell: Cell, x: Array) -> Call:
        return self.put(cell, x)

    table = accumulate


class PyTorchCalls(CuPyCalls):
    """Only where its spelling differs."""

    def arange(self, count: int, dtype: object) -> Array:
        return self.library.arange(count, dtype=dtype, device=self.flat.device)

    def zeros(self, count: int, dtype: object) -> Array:
        return self.flat.new_zeros(count, dtype=dtype)

    def uniform(self, cell: Cell, x: Array) -> Call:
        return lambda: self.library.rand_like(x)

    def normal(self, cell: Cell, x: Array) -> Call:
        return lambda: self.library.randn_like(x)

    def round(self, cell: Cell, x: Array) -> Call:
        return x.round

    def find(self, cell: Cell, x: Array) -> Call:
        mask = self.mask(cell)
        return lambda: mask.ravel().nonzero()

    def row_major_copy(self, x: Array) -> Array:
        return x.clone(memory_format=self.library.contiguous_format)

    def argsort(self, cell: Cell, x: Array) -> Call:
        def call() -> Array:
            lines, axis = self.along(cell, x)
            return lines.sort(dim=axis, stable=True)

        return call

    def sort(self, cell: Cell, x: Array) -> Call:
        """It has no sort without indices."""
        return lambda: self.library.sort(*self.along(cell, x)).values

    def take(self, cell: Cell, x: Array) -> Call:
        indices, axis = self.indices(cell), INDEXED_AXES[cell.variant]
        return lambda: x.take(indices) if axis is None else x.index_select(axis, indices)

    def put(self, cell: Cell, x: Array) -> Call:
        out, indices, axis = self.destination(cell), self.indices(cell), INDEXED_AXES[cell.variant]
        adds = cell.operation != "put"
        if axis is None:
            return lambda: out.put_(indices, x, accumulate=adds)
        update = out.index_add_ if adds else out.index_copy_
        return lambda: update(axis, indices, x)


def calls_of(peer: Peer, flat: Array) -> CuPyCalls:
    return (PyTorchCalls if peer.library.__name__ == "torch" else CuPyCalls)(peer, flat)
