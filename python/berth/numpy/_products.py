"""Products, and what is made of them."""

import operator
from typing import Any

from .._berth import arrays
from ._core import DOUBLE, Array, cast, copied, done, operand, require
from ._creation import above_diagonal
from ._dispatch import native
from ._joining import vstack
from ._reductions import mean, sum_
from ._shapes import copy_of_diagonal, flatten, squeeze
from ._ufuncs import choose, clip, multiply, sqrt


def matmul(a: Any, b: Any) -> Array:
    return done(arrays.matmul(a, b))


native("linalg.matmul")(lambda a, b, /: matmul(operand(a), operand(b)))


@native("dot")
def dot(a: Any, b: Any) -> Array:
    a, b = operand(a), operand(b)
    if a.ndim and b.ndim:
        return matmul(a, b)
    product = a * b
    return copied(product, "C") if product.ndim == 2 and product.dtype.kind == "f" else product


native("inner")(lambda a, b, /: dot(a, operand(b).T))


def _vector(given: Any) -> Array:
    a = operand(given)
    return a if a.ndim == 1 else flatten(a)


native("vdot")(lambda a, b, /: matmul(_vector(a), _vector(b)))
native("outer")(lambda a, b: _vector(a)[:, None] * _vector(b))


@native("linalg.outer")
def _outer_of_vectors(a: Any, b: Any, /) -> Array:
    a, b = operand(a), operand(b)
    require(a.ndim == b.ndim == 1)
    return a[:, None] * b


@native("linalg.vecdot")
def vecdot(a: Any, b: Any, /) -> Array:
    a, b = operand(a), operand(b)
    require(a.ndim and a.shape[-1:] == b.shape[-1:] and (a.dtype.kind, b.dtype.kind) != ("b", "b"))
    return sum_(multiply(a, b), -1)


@native("trace")
def trace(a: Any, offset: int = 0) -> Array:
    return sum_(copy_of_diagonal(operand(a), offset))


native("linalg.trace")(lambda x, /, *, offset=0: trace(x, offset))


def _triangle(m: Any, keeps: Any) -> Array:
    m = operand(m)
    require(m.ndim)
    return choose(keeps(above_diagonal(m.shape[0], m.shape[-1])), m, False)


tril = native("tril")(lambda m, k=0: _triangle(m, lambda height: height <= operator.index(k)))
triu = native("triu")(lambda m, k=0: _triangle(m, lambda height: height >= operator.index(k)))


def _variables(a: Any, rowvar: bool) -> Array:
    a = cast(operand(a), DOUBLE)
    require(a.ndim and a.size and (rowvar or a.ndim == 1 or len(a) > 1))  # NumPy's releases differ
    return a[None] if a.ndim == 1 else a if rowvar else a.T


@native("cov")
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Array:
    x = _variables(m, rowvar)
    if y is not None:
        x = vstack([x, _variables(y, rowvar)])
    freedom = x.shape[1] - (not bias if ddof is None else operator.index(ddof))
    centred = x - mean(x, 1, keepdims=True)
    return squeeze(centred @ centred.T / max(freedom, 0))


@native("corrcoef")
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Array:
    c = cov(x, y, rowvar)
    if not c.ndim:
        return c / c
    deviations = sqrt(copy_of_diagonal(c, 0))
    return clip(c / deviations[:, None] / deviations, -1, 1)
