"""Sorting, and what follows from it: medians, quantiles, distinct values and counts."""

import math
import operator
from typing import Any

import numpy

from ._core import (
    BOOL,
    DOUBLE,
    INT,
    PYTHON_NUMBERS,
    Array,
    as_result,
    axis_of,
    cast,
    filled,
    lines_along,
    new,
    new_like,
    operand,
    plain,
    real,
    require,
    run,
)
from ._dispatch import native
from ._indexing import bounds_of, find, index_array
from ._joining import concatenate, diff, stack
from ._reductions import Fold, cumsum
from ._selection import Selection
from ._shapes import flip
from ._ufuncs import choose, isnan

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


def _sort(a: Array, axis: Any, wants_values: bool, wants_indices: bool) -> tuple[Array, Array]:
    shape, along = lines_along(a, axis)
    ordered = new_like(a, shape, a._order) if wants_values else None
    indices = new(shape, INT) if wants_indices else None
    run("sort", ordered, indices, along, a)
    if indices is not None:
        indices._bounds = 0, shape[axis or 0] - 1
    return ordered, indices


def _check_kind(kind: Any, stable: Any) -> None:
    require(kind in _KINDS and (kind is None or stable is None))


@native("sort")
def sort(
    a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None, descending: bool = False
) -> Array:
    _check_kind(kind, stable)
    ordered, _ = _sort(operand(a), axis, True, False)
    return flip(ordered, axis) if descending else ordered


@native("argsort")
def argsort(
    a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None, descending: bool = False
) -> Array:
    _check_kind(kind, stable)
    a = operand(a)
    if not descending:
        return _sort(a, axis, False, True)[1]
    last = (a.size if axis is None else a.shape[axis_of(axis, a.ndim)]) - 1
    return last - flip(_sort(flip(a, axis), axis, False, True)[1], axis)


def sort_in_place(a: Array, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> None:
    a[...] = sort(a, operator.index(axis), kind, stable=stable)


def _check_kth(a: Array, kth: Any, axis: Any) -> Array:
    length = a.size if axis is None else a.shape[axis_of(axis, a.ndim)]
    require(type(kth) is not bool and -length <= operator.index(kth) < length)
    return a


# What is sorted is partitioned at every place.
native("partition")(lambda a, kth, axis=-1: sort(_check_kth(operand(a), kth, axis), axis))
argpartition = native("argpartition")(
    lambda a, kth, axis=-1: argsort(_check_kth(operand(a), kth, axis), axis)
)


def partition_in_place(a: Array, kth: Any, axis: int = -1) -> None:
    sort_in_place(_check_kth(a, kth, axis), axis)


class _Ranks:
    """The sorted lines of a fold."""

    def __init__(self, a: Any, axis: Any, keepdims: bool) -> None:
        self.fold = fold = Fold(a, axis, keepdims)
        require(fold.count and fold.a.ndim)
        whole = len(fold.axes) == fold.a.ndim
        ordered = sort(fold.a, None if whole else fold.axes[0])
        self.lines = ordered.T if not whole and fold.axes[0] else ordered

    def __getitem__(self, rank: int) -> Array:
        return real(self.lines[rank])

    def conclude(self, found: Array) -> Array:
        """A NaN sorts last, and spoils its line."""
        return as_result(choose(isnan(self[-1]), math.nan, found).reshape(self.fold.shape))


@native("median")
def median(a: Any, axis: Any = None, *, overwrite_input: Any = 0, keepdims: bool = False) -> Array:
    ranks = _Ranks(a, axis, keepdims)
    half, is_odd = divmod(ranks.fold.count, 2)
    return ranks.conclude(ranks[half] if is_odd else (ranks[half - 1] + ranks[half]) / 2)


def _interpolate(ranks: _Ranks, share: float) -> Array:
    last = ranks.fold.count - 1
    rank = min(math.floor(share * last), last)
    low, high, weight = ranks[rank], ranks[min(rank + 1, last)], share * last - rank
    gap = high - low
    return ranks.conclude(low + gap * weight if weight < 0.5 else high - gap * (1 - weight))


def _quantile(a: Any, q: Any, axis: Any, keepdims: bool, whole: float) -> Array:
    a, shares = operand(a), plain(q)
    require(shares.dtype.kind in "if" and 0 < shares.size and shares.ndim < 2)
    require(a.dtype is DOUBLE or type(q) in PYTHON_NUMBERS or shares.dtype == DOUBLE)
    require(a.dtype is not BOOL)
    require(((shares >= 0) & (shares <= whole)).all())
    require(whole > 1 or shares.dtype.kind == "f")  # 0 and 1 are not interpolated
    ranks = _Ranks(a if type(q) in PYTHON_NUMBERS else cast(a, DOUBLE), axis, keepdims)
    found = [_interpolate(ranks, share / whole) for share in shares.reshape(-1).tolist()]
    return stack(found) if shares.ndim else found[0]


native("quantile")(lambda a, q, axis=None, *, keepdims=False: _quantile(a, q, axis, keepdims, 1))
native("percentile")(
    lambda a, q, axis=None, *, keepdims=False: _quantile(a, q, axis, keepdims, 100)
)


@native("unique")
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    a = operand(ar)
    require(a.size)
    ordered, order = _sort(a, None, True, return_index or return_inverse)
    changes = ordered[1:] != ordered[:-1]
    if equal_nan:
        changes &= ~isnan(ordered[:-1])
    is_first = concatenate([filled((1,), 1, BOOL), changes])
    firsts = find(is_first)
    found = [ordered[firsts]]
    if return_index:
        found.append(order[firsts])
    if return_inverse:
        inverse = new((a.size,), INT)
        inverse[order] = cumsum(is_first) - 1
        found.append(inverse.reshape(a.shape))
    if return_counts:
        found.append(diff(concatenate([firsts, filled((1,), a.size, INT)])))
    return tuple(found) if len(found) > 1 else found[0]


def _unique_with(name: str, *extras: bool) -> None:
    result_type = type(getattr(numpy, name)(numpy.zeros(1)))
    native(name)(lambda x, /: result_type(*unique(x, *extras, equal_nan=False)))


native("unique_values")(lambda x, /: unique(x, equal_nan=False))
_unique_with("unique_all", True, True, True)
_unique_with("unique_inverse", False, True, False)
_unique_with("unique_counts", False, False, True)


@native("bincount")
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    x, length = cast(index_array(x), INT), operator.index(minlength)
    require(x.ndim == 1 and x.size and length >= 0)
    least, most = bounds_of(x, lambda least, most: least >= 0 and most < length)
    require(least >= 0)
    terms = filled((), 1, INT) if weights is None else cast(operand(weights), DOUBLE)
    require(weights is None or terms.shape == x.shape)
    totals = new((max(length, most + 1),), terms.dtype)
    Selection(totals, None, x).write(terms, "ACCUMULATE")
    return totals
