"""Arrays that are made of the parts of others."""

import operator
from typing import Any

from ._core import (
    BOOL,
    Array,
    axes_of,
    axis_of,
    cast,
    common_dtype,
    copied,
    ndarray,
    new,
    new_like,
    operand,
    require,
    reshaped,
    sequence,
    shape_of,
    with_axes,
)
from ._dispatch import native
from ._indexing import nonzero
from ._selection import select
from ._shapes import flatten, part


def _operands(given: Any) -> list[Array]:
    require(isinstance(given, list | tuple) and given)
    return [operand(each) for each in given]


@native("concatenate", "concat")
def concatenate(arrays: Any, /, axis: Any = 0) -> Array:
    parts = _operands(arrays)
    if axis is None:
        parts, axis = [flatten(each) for each in parts], 0
    axis = axis_of(axis, parts[0].ndim)
    require(len({(each.ndim, each.shape[:axis], each.shape[axis + 1 :]) for each in parts}) == 1)
    shape = list(parts[0].shape)
    shape[axis] = sum(each.shape[axis] for each in parts)
    orders = {each._order for each in parts if each.ndim == 2 and 1 not in each.shape}
    out, start = new(tuple(shape), common_dtype(parts), "F" if orders == {"F"} else "C"), 0
    for each in parts:
        part(out, axis, start, start + each.shape[axis])[...] = cast(each, out.dtype)
        start += each.shape[axis]
    return out


@native("stack")
def stack(arrays: Any, axis: int = 0) -> Array:
    parts = _operands(arrays)
    require(parts[0].ndim < 2 and len({each.shape for each in parts}) == 1)
    axis = axis_of(axis, parts[0].ndim + 1)
    return concatenate([each[:, None] if axis else each[None] for each in parts], axis)


@native("vstack")
def vstack(tup: Any) -> Array:
    return concatenate([with_axes(each, 2) for each in _operands(tup)])


@native("hstack")
def hstack(tup: Any) -> Array:
    parts = [with_axes(each, 1) for each in _operands(tup)]
    return concatenate(parts, parts[0].ndim - 1)


@native("column_stack")
def column_stack(tup: Any) -> Array:
    return concatenate([a if a.ndim == 2 else with_axes(a, 2).T for a in _operands(tup)], 1)


@native("append")
def append(arr: Any, values: Any, axis: Any = None) -> Array:
    return concatenate([arr, values], axis)


native("argwhere")(lambda a: stack(nonzero(a)).T)


def _along(a: Any, axis: Any) -> tuple[Array, int]:
    a = operand(a)
    return (flatten(a), 0) if axis is None else (a, axis_of(axis, a.ndim))


@native("repeat")
def repeat(a: Any, repeats: Any, axis: Any = None) -> Array:
    (a, axis), repeats = _along(a, axis), operator.index(repeats)
    require(repeats >= 0)
    return select(a, axis, sequence(a.shape[axis] * repeats) // max(repeats, 1)).read()


@native("tile")
def tile(A: Any, reps: Any) -> Array:
    reps = shape_of(reps)
    a = copied(with_axes(operand(A), len(reps)))
    for axis, count in enumerate(reps, a.ndim - len(reps)):
        length = a.shape[axis]
        a = a if count == 1 else select(a, axis, sequence(length * count) % max(length, 1)).read()
    return a


@native("roll")
def roll(a: Any, shift: Any, axis: Any = None) -> Array:
    a, shift = operand(a), operator.index(shift)
    if axis is None:
        return reshaped(roll(flatten(a), shift, 0), a.shape, "C")
    require(axis != ())
    for each in axes_of(axis, a.ndim):
        out, cut = new_like(a, a.shape, a._order), shift % max(a.shape[each], 1)
        rest = a.shape[each] - cut
        part(out, each, 0, cut)[...] = part(a, each, rest, None)
        part(out, each, cut, None)[...] = part(a, each, 0, rest)
        a = out
    return a


@native("diff")
def diff(a: Any, n: int = 1, axis: int = -1) -> Array:
    require(operator.index(n) > 0 or type(a) is ndarray and n == 0)
    a = operand(a)
    axis = axis_of(axis, a.ndim)
    for _ in range(n):
        later, earlier = part(a, axis, 1, None), part(a, axis, 0, -1)
        a = later != earlier if a.dtype is BOOL else later - earlier
    return a
