"""Reductions and running sums."""

import math
from typing import Any

from ._core import (
    BOOL,
    DOUBLE,
    INT,
    SINGLE,
    Array,
    Shape,
    as_result,
    axes_of,
    axis_of,
    cast,
    dtype_of,
    lines_along,
    ndarray,
    new,
    new_like,
    number,
    operand,
    real,
    require,
    run,
    stored_as_real,
)
from ._dispatch import Function, native
from ._ufuncs import choose, isclose, isnan, sqrt, truth

_EXACT_COUNTS = 2**24  # in float32


class Fold:
    """An array, and the axes that it is reduced along."""

    __slots__ = ("a", "axes", "count", "keeps", "shape")

    def __init__(self, a: Any, axis: Any, keepdims: bool) -> None:
        self.a = a = operand(a)
        self.axes = axes = axes_of(axis, a.ndim)
        self.keeps = bool(keepdims)
        if len(axes) == a.ndim:
            self.count = a.size
            self.shape: Shape = (1,) * a.ndim if keepdims else ()
        else:
            require(axes)
            self.count, kept = a.shape[::-1] if axes[0] else a.shape
            self.shape = (kept,) if not keepdims else (kept, 1) if axes[0] else (1, kept)

    def into(self, out: Array, how: str, a: Array, call: str = "reduce") -> Array:
        if len(self.axes) == a.ndim:
            run(call, out, how, "ALL", a)
        elif self.axes[0]:
            run(call, out, how, "EACH_ROW", a)
        else:
            run(call, out if self.keeps else out[None], how, "EACH_COL", a)
        return as_result(out)

    def by(self, how: str, a: Array) -> Array:
        """In the type of `a`, which has the shape of the fold's own."""
        return self.into(new_like(a, self.shape), how, a)

    def count_of(self, mask: Array) -> Array:
        if mask._stored is SINGLE and self.count > _EXACT_COUNTS:
            mask = cast(mask, DOUBLE)
        return as_result(cast(self.into(new(self.shape, mask._stored), "SUM", mask), INT))


def _in_type(a: Array, dtype: Any, default: Function) -> Array:
    if dtype is None:
        return default(a)
    require(dtype_of(dtype) is not BOOL)
    return cast(a, dtype_of(dtype))


def _as_number(a: Array) -> Array:
    return cast(a, INT) if a.dtype is BOOL else a


@native("sum")
def sum_(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    fold = Fold(a, axis, keepdims)
    if fold.a.dtype is BOOL and dtype is None:
        return fold.count_of(fold.a)
    return fold.by("SUM", _in_type(fold.a, dtype, _as_number))


@native("prod")
def prod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    fold = Fold(a, axis, keepdims)
    a = _in_type(fold.a, dtype, _as_number)
    require(a.dtype is not INT)
    return fold.by("PROD", a)


def _extreme(how: str) -> Function:
    def reduce(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
        fold = Fold(a, axis, keepdims)
        require(fold.count)
        return fold.by(how, fold.a)

    return reduce


min_ = native("min", "amin")(_extreme("MIN"))
max_ = native("max", "amax")(_extreme("MAX"))


@native("ptp")
def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    a = operand(a)
    require(a.dtype is not BOOL)
    return max_(a, axis, keepdims=keepdims) - min_(a, axis, keepdims=keepdims)


@native("any")
def any_(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    fold = Fold(a, axis, keepdims)
    return fold.by("MAX" if fold.count else "SUM", truth(fold.a))


@native("all")
def all_(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    fold = Fold(a, axis, keepdims)
    return fold.by("MIN", truth(fold.a)) if fold.count else ~fold.by("SUM", truth(fold.a))


@native("count_nonzero")
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    fold = Fold(a, axis, keepdims)
    return fold.count_of(truth(fold.a))


@native("mean")
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    fold = Fold(a, axis, keepdims)
    a = _in_type(fold.a, dtype, real)
    require(a.dtype is not INT)
    return fold.by("MEAN", a)


def _freedom(ddof: Any, correction: Any) -> float:
    require(correction is None or not ddof)
    return float(ddof if correction is None else correction)


@native("var")
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: Any = None,
) -> Array:
    fold = Fold(a, axis, keepdims)
    a, freedom = _in_type(fold.a, dtype, real), fold.count - _freedom(ddof, correction)
    require(a.dtype is not INT)
    if fold.count < 2 or freedom <= 0:
        return fold.by("SUM_SQ", a - mean(a, axis, keepdims=True)) / max(freedom, 0)
    sample = fold.by("VAR", a)
    return sample if freedom == fold.count - 1 else sample * ((fold.count - 1) / freedom)


std = native("std")(lambda *arguments, **keywords: sqrt(var(*arguments, **keywords)))


def _position_of(how: str) -> Function:
    def find(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
        require(not isinstance(axis, tuple))
        fold = Fold(a, axis, keepdims)
        require(fold.count)
        a, wanted = fold.a, how
        if a.dtype is INT:  # a double may not hold it
            a, wanted = a == Fold(a, axis, True).by(how, a), "MAX"
        out = fold.into(new(fold.shape, INT), wanted, stored_as_real(a), "arg_reduce")
        out._bounds = 0, fold.count - 1
        return out

    return find


argmin = native("argmin")(_position_of("MIN"))
argmax = native("argmax")(_position_of("MAX"))


def scan(how: str, a: Any, axis: Any, dtype: Any = None) -> Array:
    a = operand(a)
    if how in ("SUM", "PROD"):
        a = _in_type(a, dtype, _as_number)
    require(how != "PROD" or a.dtype is not INT)
    shape, along = lines_along(a, axis)
    out = new_like(a, shape, a._order)
    run("scan", out, how, along, a)
    return out


cumsum = native("cumsum")(lambda a, axis=None, dtype=None: scan("SUM", a, axis, dtype))
cumprod = native("cumprod")(lambda a, axis=None, dtype=None: scan("PROD", a, axis, dtype))


def _cumulative(how: str) -> Function:
    def accumulate(
        x: Any, /, *, axis: Any = None, dtype: Any = None, include_initial: bool = False
    ) -> Array:
        x = operand(x)
        require(not include_initial and (axis is not None or x.ndim < 2))
        return scan(how, x, axis, dtype)

    return accumulate


native("cumulative_sum")(_cumulative("SUM"))
native("cumulative_prod")(_cumulative("PROD"))


def _without_nan(a: Any, value: float) -> Array:
    a = operand(a)
    return choose(isnan(a), value, a) if a.dtype.kind == "f" else a


native("nansum")(lambda a, *given, **named: sum_(_without_nan(a, 0), *given, **named))
native("nanprod")(lambda a, *given, **named: prod(_without_nan(a, 1), *given, **named))
native("nancumsum")(lambda a, *given, **named: cumsum(_without_nan(a, 0), *given, **named))


def _nan_extreme(reduce: Function, worst: float) -> Function:
    def skip(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
        a = operand(a)
        found = reduce(_without_nan(a, worst), axis, keepdims=keepdims)
        if a.dtype.kind != "f":
            return found
        return as_result(choose(all_(isnan(a), axis, keepdims=keepdims), math.nan, found))

    return skip


native("nanmin")(_nan_extreme(min_, math.inf))
native("nanmax")(_nan_extreme(max_, -math.inf))


@native("nanmean")
def nanmean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    fold = Fold(a, axis, keepdims)
    a = real(fold.a)
    return fold.by("SUM", _without_nan(a, 0)) / cast(fold.count_of(~isnan(a)), a.dtype)


@native("nanvar")
def nanvar(
    a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False, correction: Any = None
) -> Array:
    fold = Fold(a, axis, keepdims)
    if fold.a.dtype.kind != "f":
        return var(fold.a, axis, ddof=ddof, keepdims=keepdims, correction=correction)
    a = fold.a
    squares = fold.by("SUM_SQ", choose(isnan(a), 0, a - nanmean(a, axis, keepdims=True)))
    freedom = cast(fold.count_of(~isnan(a)), a.dtype) - _freedom(ddof, correction)
    return as_result(choose(freedom > 0, squares / freedom, math.nan))


native("nanstd")(lambda *arguments, **keywords: sqrt(nanvar(*arguments, **keywords)))


@native("average")
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Array:
    a = operand(a)
    require(a.size)
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    weights = operand(weights)
    if weights.shape != a.shape:
        require(weights.shape == (a.shape[axis_of(axis, a.ndim)],))
        weights = weights[None] if axis % 2 else weights[:, None]
    dtype = SINGLE if a.dtype is SINGLE and weights.dtype in (SINGLE, BOOL) else DOUBLE
    weights = cast(weights, dtype)
    total = sum_(weights, axis, keepdims=keepdims)
    require(not any_(total == 0))
    return sum_(a * weights, axis, keepdims=keepdims) / total


@native("allclose")
def allclose(*arguments: Any, **keywords: Any) -> bool:
    return number(all_(isclose(*arguments, **keywords)))


@native("array_equal")
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    require(ndarray in (type(a1), type(a2)))
    a, b = operand(a1), operand(a2)
    if a.shape != b.shape:
        return False
    return number(all_((a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b))
