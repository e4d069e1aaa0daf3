"""A factorisation's inputs, the shapes of its outputs, and its check by a random vector."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy

from peer.dense.cells import Cell
from peer.dense.data_checks import expect
from peer.jobs import Array, draw_uniform

BAND_ROWS = 128
TOLERANCE_FACTOR = 300  # of epsilon, times the root of the longer side


def by_bands(function: Callable[[int, int], None], rows: int) -> None:
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda top: function(top, top + BAND_ROWS), range(0, rows, BAND_ROWS)))


def make_symmetric(a: Array) -> None:
    def mirror(top: int, end: int) -> None:
        a[:top, top:end] = a[top:end, :top].T
        corner = a[top:end, top:end]
        corner[...] = (corner + corner.T) / 2

    by_bands(mirror, len(a))


def times(a: Array, v: Array) -> Array:
    """In float64, and without the BLAS, whose threads would spin on into the next measurement."""
    return numpy.einsum("ij,j->i", a, v.astype("float64"))


class Problem:
    """A check is named after its operation, and takes the outputs. `lu` includes a solve."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        m, n = cell.m, cell.n
        self.a = cell.lay_out(draw_uniform(m * n, 0.0, 1.0).astype(cell.dtype, copy=False))
        if cell.operation in ("cholesky", "eigh"):
            make_symmetric(self.a)
        if cell.operation == "cholesky":
            self.a[numpy.diag_indices(n)] += n
        self.probe = draw_uniform(n, 0.0, 1.0).astype(cell.dtype)
        self.inputs = [self.a, self.probe.reshape(n, 1)] if cell.operation == "lu" else [self.a]
        self.output_shapes = {
            "cholesky": [(n, n)],
            "lu": [(n, 1)],
            "qr": [(m, n), (n, n)],
            "eigh": [(n, 1), (n, n)],
            "svd": [(m, n), (n, 1), (n, n)],
        }[cell.operation]

    def poisoned_outputs(self) -> list[Array]:
        return [
            self.cell.lay_out(numpy.full(math.prod(shape), math.nan, self.a.dtype), shape)
            for shape in self.output_shapes
        ]

    def check(self, outputs: list[Array]) -> None:
        getattr(self, self.cell.operation)(*outputs)

    def expect_close(self, found: Array, expected: Array, what: str, scale: float = 0) -> None:
        error = math.hypot(*(found - expected)) / (scale or math.hypot(*expected))
        tolerance = TOLERANCE_FACTOR * numpy.finfo(self.a.dtype).eps * math.sqrt(self.cell.m)
        expect(error <= tolerance, f"{what} is out by {error:.1e}")

    def expect_factors(self, product: Array, *orthonormal: Array) -> None:
        """`product` is the factors times the probe."""
        self.expect_close(product, times(self.a, self.probe), "the product of the factors")
        for q in orthonormal:
            self.expect_close(times(q.T, times(q, self.probe)), self.probe, "orthogonality")

    def cholesky(self, factor: Array) -> None:
        expect(not factor[0, 1:].any(), "L is not lower triangular")
        self.expect_factors(times(factor, times(factor.T, self.probe)))

    def lu(self, x: Array) -> None:
        scale = math.sqrt(self.cell.n) * math.hypot(*x.ravel())  # about |A| |x|
        self.expect_close(times(self.a, x.ravel()), self.probe, "the residual", scale)

    def qr(self, q: Array, r: Array) -> None:
        expect(not numpy.tril(r, -1).any(), "R is not upper triangular")
        self.expect_factors(times(q, times(r, self.probe)), q)

    def eigh(self, values: Array, vectors: Array) -> None:
        self.expect_factors(times(vectors, values.ravel() * times(vectors.T, self.probe)), vectors)

    def svd(self, u: Array, values: Array, vt: Array) -> None:
        self.expect_factors(times(u, values.ravel() * times(vt, self.probe)), u, vt.T)
