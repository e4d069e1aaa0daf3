"""numpy.linalg. As NumPy does, it factors in float64 and rounds float32 results afterwards."""

import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError

from ._core import (
    DOUBLE,
    INT,
    PYTHON_NUMBERS,
    SINGLE,
    Array,
    as_result,
    axes_of,
    cast,
    copied,
    new,
    number,
    operand,
    real,
    require,
    run,
    sequence,
)
from ._creation import eye
from ._dispatch import native
from ._products import triu
from ._reductions import Fold, all_, count_nonzero, max_, min_, prod, sum_
from ._shapes import copy_of_diagonal
from ._ufuncs import choose, isfinite, log, sign, sqrt

_ONE = numpy.ones((1, 1))
EighResult, QRResult = type(numpy.linalg.eigh(_ONE)), type(numpy.linalg.qr(_ONE))
SVDResult, SlogdetResult = type(numpy.linalg.svd(_ONE)), type(numpy.linalg.slogdet(_ONE))


class _Problem:
    """A matrix in float64, with any right-hand side, and the type that its results are to have."""

    def __init__(self, a: Any, b: Any = None, square: bool = False) -> None:
        given = [operand(a)] if b is None else [operand(a), operand(b)]
        self.dtype = SINGLE if all(each.dtype is SINGLE for each in given) else DOUBLE
        self.a: Array = cast(given[0], DOUBLE)
        self.b: Array = cast(given[-1], DOUBLE) if len(given) > 1 else self.a
        require(self.a.ndim == 2 and self.a.size)
        self.m, self.n = self.a.shape
        self.k = min(self.m, self.n)
        require(not square or self.m == self.n)
        require(self.b.shape[:1] == (self.m,))
        self.finite = [all_(isfinite(each)) for each in given]

    def result(self, a: Array) -> Array:
        return as_result(cast(a, self.dtype))

    def check(self, output: Array, fault: str | None = None) -> None:
        """Waits. What is not finite goes to NumPy, and so does a failure that has no `fault`."""
        require(all(map(number, self.finite)))
        if not output._is_sound():
            require(fault)
            raise LinAlgError(fault)

    def lu(self) -> tuple[Array, Array]:
        factors, pivots = new(self.a.shape, DOUBLE, "F"), new((self.n,), INT)
        run("lu", factors, pivots, self.a)
        return factors, pivots

    def solve(self, b: Array) -> Array:
        x = new(b.shape, DOUBLE)
        run("lu_solve", x, *self.lu(), "NO_TRANS", b)
        self.check(x, "Singular matrix")
        return self.result(x)

    def svd(self, wants_vectors: bool) -> tuple[Array, Array, Array]:
        u = new((self.m, self.k), DOUBLE) if wants_vectors else None
        vt = new((self.k, self.n), DOUBLE) if wants_vectors else None
        values = new((self.k,), DOUBLE)
        run("svd", u, values, vt, self.a)
        self.check(values)
        return u, values, vt

    def eigh(self, triangle: Any, wants_vectors: bool) -> tuple[Array, Array]:
        require(triangle in ("L", "U", "l", "u"))
        values = new((self.n,), DOUBLE)
        vectors = new(self.a.shape, DOUBLE) if wants_vectors else None
        run("eigh", values, vectors, self.a if triangle in "Ll" else self.a.T)
        self.check(values)
        return self.result(values), vectors


@native("linalg.solve")
def solve(a: Any, b: Any) -> Array:
    require(b is not None)
    problem = _Problem(a, b, square=True)
    return problem.solve(problem.b)


@native("linalg.inv")
def inv(a: Any) -> Array:
    problem = _Problem(a, square=True)
    return problem.solve(eye(problem.n))


@native("linalg.cholesky")
def cholesky(a: Any, /, *, upper: bool = False) -> Array:
    problem = _Problem(a, square=True)
    factor = new(problem.a.shape, DOUBLE)
    run("cholesky", *((factor.T, problem.a.T) if upper else (factor, problem.a)))
    problem.check(factor, "Matrix is not positive definite")
    return problem.result(factor)


def _pivots(problem: _Problem) -> tuple[Array, Array]:
    """U's diagonal, and the sign of the exchanges."""
    factors, pivots = problem.lu()
    problem.check(factors)
    return copy_of_diagonal(factors, 0), 1.0 - count_nonzero(pivots != sequence(problem.n)) % 2 * 2


@native("linalg.slogdet")
def slogdet(a: Any) -> Any:
    problem = _Problem(a, square=True)
    diagonal, parity = _pivots(problem)
    signs, magnitude = parity * prod(sign(diagonal)) + 0.0, sum_(log(abs(diagonal)))
    return SlogdetResult(problem.result(signs), problem.result(magnitude))


@native("linalg.det")
def det(a: Any) -> Array:
    problem = _Problem(a, square=True)
    diagonal, parity = _pivots(problem)
    return problem.result(parity * prod(diagonal) + 0.0)


def _householder(a: Array, q_cols: int) -> tuple[Array, Array]:
    """The first columns of Q, if any are wanted, and the factors, with LAPACK's signs."""
    factors, tau = new(a.shape, DOUBLE, "F"), new((min(a.shape),), DOUBLE)
    run("qr", factors, tau, a)
    q = new((len(a), q_cols), DOUBLE)
    if q_cols:
        run("qr_form_q", q, factors, tau)
    return q, factors


@native("linalg.qr")
def qr(a: Any, mode: str = "reduced") -> Any:
    problem = _Problem(a)
    require(mode in ("reduced", "complete", "r"))
    height = problem.m if mode == "complete" else problem.k
    q, factors = _householder(problem.a, 0 if mode == "r" else height)
    r = triu(copied(factors[:height], "C"))
    problem.check(r)
    return problem.result(r) if mode == "r" else QRResult(problem.result(q), problem.result(r))


@native("linalg.eigh")
def eigh(a: Any, UPLO: str = "L") -> Any:
    problem = _Problem(a, square=True)
    values, vectors = problem.eigh(UPLO, True)
    return EighResult(values, problem.result(vectors))


native("linalg.eigvalsh")(lambda a, UPLO="L": _Problem(a, square=True).eigh(UPLO, False)[0])


def _completed(columns: Array) -> Array:
    """Orthonormal columns, with more after them to make a square."""
    rows, cols = columns.shape
    if rows == cols:
        return columns
    square, _ = _householder(columns, rows)
    square[:, :cols] = columns
    return square


@native("linalg.svd")
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: Any = 0) -> Any:
    require(not hermitian)
    problem = _Problem(a)
    u, values, vt = problem.svd(compute_uv)
    if not compute_uv:
        return problem.result(values)
    if full_matrices:
        u, vt = _completed(u), copied(_completed(vt.T).T, "C")
    return SVDResult(*map(problem.result, (u, values, vt)))


svdvals = native("linalg.svdvals")(lambda x, /: svd(x, compute_uv=False))


def _share(given: Any, default: float) -> float:
    require(given is None or type(given) in PYTHON_NUMBERS or isinstance(given, numpy.floating))
    return default if given is None else float(given)


@native("linalg.lstsq")
def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[Array, Array, Any, Array]:
    require(b is not None)
    problem = _Problem(a, b)
    a, b, epsilon = problem.a, problem.b, math.ulp(1.0)
    require(b.size)
    cut = _share(rcond, epsilon * max(a.shape))
    cut = cut if 0 < cut < 1 else epsilon / 2  # as LAPACK does
    x, values = new((problem.n, *b.shape[1:]), DOUBLE), new((problem.k,), DOUBLE)
    run("solve_rcond", x, values, a, b, cut)
    problem.check(x)
    rank = number(count_nonzero(values > cut * values[0]))
    residuals = new((0,), DOUBLE)
    if rank == problem.n < problem.m:
        residuals = sum_((b - a @ x) ** 2, 0).reshape(-1)
    return problem.result(x), problem.result(residuals), numpy.int32(rank), problem.result(values)


@native("linalg.pinv")
def pinv(a: Any, rcond: Any = None, *, rtol: Any = 1e-15) -> Array:
    problem = _Problem(a)
    require(rcond is None or rtol == 1e-15)
    cut = _share(rcond, _share(rtol, max(problem.a.shape) * float(numpy.finfo(problem.dtype).eps)))
    u, values, vt = problem.svd(True)
    return problem.result((vt.T * choose(values > cut * values[0], 1 / values, 0)) @ u.T)


@native("linalg.matrix_rank")
def matrix_rank(A: Any, tol: Any = None) -> Array:
    values = svdvals(A)
    noise = values[0] * (max(numpy.shape(A)) * float(numpy.finfo(values.dtype).eps))
    return count_nonzero(values > (noise if tol is None else _share(tol, 0)))


@native("linalg.vector_norm")
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Array:
    fold = Fold(x, axis, keepdims)
    x = real(fold.a)
    require(ord is None or type(ord) in PYTHON_NUMBERS)
    if ord in (None, 2):
        return sqrt(fold.by("SUM_SQ", x))
    if ord == 0:
        return as_result(cast(fold.count_of(x != 0), x.dtype))
    if math.isinf(ord):
        return (max_ if ord > 0 else min_)(abs(x), axis, keepdims=keepdims)
    return fold.by("SUM", abs(x)) if ord == 1 else fold.by("SUM", abs(x) ** ord) ** (1 / ord)


@native("linalg.matrix_norm")
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    x = real(operand(x))
    require(x.ndim == 2 and ord in (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf))
    if ord in (None, "fro"):
        return vector_norm(x, keepdims=keepdims)
    if ord == "nuc":
        found = sum_(svdvals(x))
    else:
        sizes = svdvals(x) if abs(ord) == 2 else sum_(abs(x), 0 if abs(ord) == 1 else 1)
        found = max_(sizes) if ord > 0 else min_(sizes)
    return found[None, None] if keepdims else found


@native("linalg.norm")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    x = operand(x)
    axes = axes_of(axis, x.ndim)
    if len(axes) == 2:
        return matrix_norm(x.T if axes[0] else x, keepdims=keepdims, ord=ord)
    require(axes or (ord is None and axis is None))
    return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
