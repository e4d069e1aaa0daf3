"""Indexing by stepped slices, index arrays and masks, and every assignment that needs a cast."""

import operator
from collections.abc import Callable
from typing import Any

import numpy

from .._berth import arrays
from ._core import (
    BOOL,
    INT,
    PYTHON_NUMBERS,
    Array,
    Shape,
    as_result,
    axis_of,
    cast,
    copied,
    done,
    filled,
    ndarray,
    number,
    operand,
    plain,
    require,
    sequence,
    stored_as_real,
    upload,
)
from ._dispatch import fall_back, native
from ._reductions import max_, min_
from ._selection import Selection, fitted, select
from ._ufuncs import choose, values

_ALL = slice(None)


def find(a: Array) -> Array:
    """The positions, row by row, of the elements that are not 0."""
    positions = arrays.find(stored_as_real(a))
    positions._bounds = 0, a.size - 1
    return positions


def bounds_of(indices: Array, suffices: Callable[[int, int], bool]) -> tuple[int, int]:
    """The least and the greatest, or wider bounds that are known and suffice. It may wait."""
    known = indices._bounds
    if known is None or not suffices(*known):
        least, most = min_(indices), max_(indices)
        known = indices._bounds = number(least), number(most)
    return known


def _out_of_bounds(index: int, axis: int, length: int) -> IndexError:
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def within(indices: Array, length: int, axis: int) -> Array:
    """Counted from 0."""
    if not indices.size:
        return indices
    least, most = bounds_of(indices, lambda least, most: -length <= least and most < length)
    if least < -length or most >= length:
        raise _out_of_bounds(most if most >= length else least, axis, length)
    return indices if least >= 0 else indices % length


def index_array(given: Any) -> Array:
    if type(given) is ndarray:
        require(given.dtype.kind != "f")
        return given
    host = plain(given)
    if host.dtype == BOOL:
        return upload(host)
    require(host.dtype.kind in "iu" or (not host.size and type(given) is not numpy.ndarray))
    indices = upload(host.astype(INT, copy=False))
    if host.size:
        require(host.max() < 2**63)
        indices._bounds = int(host.min()), int(host.max())
    return indices


def _read_item(item: Any) -> Any:
    if item is None or item is Ellipsis or type(item) is slice or type(item) is int:
        return item
    require(not isinstance(item, bool | numpy.bool))
    if isinstance(item, numpy.integer) or getattr(item, "_is_scalar", False):
        return operator.index(item)
    indices = index_array(item)
    return indices if indices.ndim else operator.index(indices)


def _spell_out(a: Array, key: Any) -> list[Any]:
    """An item for each axis, or one mask for both, with any None among them."""
    items = [_read_item(item) for item in (key if type(key) is tuple else (key,))]
    gaps = [i for i, item in enumerate(items) if item is Ellipsis] or [len(items)]
    used = sum(
        item.ndim if getattr(item, "dtype", None) is BOOL else 1
        for item in items
        if item is not None and item is not Ellipsis
    )
    require(len(gaps) == 1 and used <= a.ndim)
    if 1 < gaps[0] < len(items) - 1 and items[0] is None:
        require(not _has_arrays(items))  # NumPy moves the axes of indices that it separates
    items[gaps[0] : gaps[0] + 1] = [_ALL] * (a.ndim - used)
    return items


def _view(a: Array, items: list[Any]) -> Array:
    """For items that are all integers, slices or None."""
    shift, shape, steps, is_window = 0, [], [], True
    sides = iter(enumerate(zip(a.shape, a._steps, strict=True)))
    for item in items:
        axis, (length, step) = (0, (1, 0)) if item is None else next(sides)
        if type(item) is int:
            if not -length <= item < length:
                raise _out_of_bounds(item, axis, length)
            shift += item % length * step
            continue
        chosen = range(length)[item or _ALL]
        stride = chosen.step if len(chosen) > 1 else 1
        shift, is_window = shift + chosen.start * step, is_window and stride == 1
        shape.append(len(chosen))
        steps.append(step * stride)
    require(len(shape) <= 2)
    return a[(*items, ...)] if is_window else arrays.mirror(a, shift, tuple(shape), tuple(steps))


def _positions(item: Array, sides: Shape, axis: int) -> Array:
    if item.dtype is not BOOL:
        return within(item, sides[axis], axis)
    require(item.shape == sides[axis : axis + item.ndim])
    return find(item)


def _points(a: Array, items: list[Any]) -> Selection:
    """For an array or an integer on each axis, or one mask for both."""
    if len(items) == 1:
        return Selection(a, None, _positions(items[0], a.shape, 0))
    if int in map(type, items):
        axis = int(type(items[0]) is int)
        line = _view(a, [items[0], _ALL] if axis else [_ALL, items[1]])
        return Selection(line, None, _positions(items[axis], a.shape, axis))
    rows, cols = (
        _positions(item, a.shape, axis) if item.dtype is BOOL else item
        for axis, item in enumerate(items)
    )
    if rows.size and cols.size:
        rows, cols = within(rows, a.shape[0], 0), within(cols, a.shape[1], 1)
    if a._order == "F":
        a, rows, cols = a.T, cols, rows
    return Selection(a, None, done(arrays.binary("ADD", rows * a.shape[1], cols)))


def _selection(a: Array, items: list[Any]) -> Selection:
    """For items of which some are arrays."""
    given = [item for item in items if item is not None]
    if slice in map(type, given):
        require(len(items) == 2)
        axis = int(type(items[0]) is slice)
        view = _view(a, [items[0], _ALL] if axis else [_ALL, items[1]])
        return select(view, axis, _positions(items[axis], a.shape, axis))
    points = _points(a, given)
    if len(items) == len(given):
        return points
    require(points.indices.ndim + len(items) - len(given) == 2)
    widened = points.indices[None] if items[0] is None else points.indices[:, None]
    return points._replace(indices=widened)


def _has_arrays(items: list[Any]) -> bool:
    return ndarray in map(type, items)


def _is_unlike_an_integer(item: Any) -> bool:
    """An array with no axes selects as an integer does, but gives a copy."""
    return type(item) is numpy.ndarray or (type(item) is ndarray and not item._is_scalar)


def _get(a: Array, key: Any) -> Array:
    items = _spell_out(a, key)
    if _has_arrays(items):
        selection = _selection(a, items)
        return selection.read("F" if selection.axis == 1 else "C")
    view, given = _view(a, items), key if type(key) is tuple else (key,)
    if not view.ndim and not any(item is Ellipsis for item in given):
        return as_result(copied(view))
    return copied(view) if any(map(_is_unlike_an_integer, given)) else view


def _in_dtype(value: Any, dtype: numpy.dtype) -> Array:
    if type(value) is ndarray:
        return cast(value, dtype)
    if type(value) in PYTHON_NUMBERS and (
        value in (0, 1) or (dtype.kind == "f" and type(value) is float)
    ):
        return filled((), value, dtype)
    host = numpy.empty(plain(value).shape, dtype)
    host[(...,) if host.ndim else ()] = value
    return upload(host)


def _set(a: Array, key: Any, value: Any) -> None:
    require(not a._is_read_only)
    items = _spell_out(a, key)
    if not _has_arrays(items):
        view = _view(a, items)
        require(type(value) not in (list, tuple) or numpy.ndim(value) <= view.ndim)
        if a.dtype is INT and getattr(value, "_is_scalar", False) and value.dtype.kind == "f":
            value = number(value)  # NumPy refuses a NaN here
        view[...] = fitted(_in_dtype(value, a.dtype), view.shape)
        return
    mask = items[0]
    is_mask = len(items) == 1 and mask.dtype is BOOL
    if is_mask and mask.shape == a.shape and type(value) in (int, float) and a.dtype.kind == "f":
        a[...] = choose(mask, float(value), a)
        return
    value = _in_dtype(value, a.dtype)
    require(not is_mask or value.ndim <= 1)
    if is_mask and mask.shape == a.shape and not value.ndim:
        a[...] = choose(mask, value, a)
    else:
        _selection(a, items).write(value)


def get_item(a: Array, key: Any) -> Any:
    try:
        return _get(a, key)
    except TypeError:
        pass
    return fall_back("getitem", operator.getitem, (a, key), {})


def set_item(a: Array, key: Any, value: Any) -> None:
    try:
        return _set(a, key, value)
    except TypeError:
        pass
    fall_back("setitem", operator.setitem, (a, key, value), {})


def _addend(value: Array, dtype: numpy.dtype) -> Array:
    """NumPy adds in the wider type, so a narrower will do only for a number that it holds."""
    narrowed = cast(value, dtype)
    if numpy.result_type(dtype, value.dtype) != dtype:
        require(dtype.kind == "f" and not value.ndim and narrowed == value)
    return narrowed


def add_at(a: Array, key: Any, value: Array) -> None:
    items = _spell_out(a, key)
    require(a.dtype is not BOOL)
    value = _addend(value, a.dtype)
    if not _has_arrays(items):
        view = _view(a, items)
        require(value.ndim <= view.ndim)
        view += fitted(value, view.shape)
        return
    selection = _selection(a, items)
    require(value.ndim <= len(selection.shape))
    selection.write(value, "ACCUMULATE")


@native("copyto")
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    require(type(dst) is ndarray and not dst._is_scalar)
    if type(src) in PYTHON_NUMBERS and numpy.result_type(dst.dtype, src) == dst.dtype:
        src = _in_dtype(src, dst.dtype)
    src = operand(src)
    require(numpy.can_cast(src.dtype, dst.dtype, casting))
    src = fitted(cast(src, dst.dtype), dst.shape)
    if where is not True:
        mask = operand(where)
        require(mask.dtype is BOOL and mask.ndim <= dst.ndim)
        src = choose(fitted(mask, dst.shape), src, dst)
    dst[...] = src


@native("putmask")
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    require(type(a) is ndarray and not a._is_scalar and not a._is_read_only)
    require(numpy.shape(mask) == a.shape and numpy.shape(values) in ((), a.shape))
    require(type(values) in PYTHON_NUMBERS or numpy.can_cast(operand(values).dtype, a.dtype))
    a[...] = choose(operand(mask), _in_dtype(values, a.dtype), a)


@native("take")
def take(a: Any, indices: Any, axis: Any = None) -> Array:
    a, indices = operand(a), cast(index_array(indices), INT)
    require(a.size)
    if axis is None:
        return as_result(Selection(a, None, within(indices, a.size, 0)).read())
    axis = axis_of(axis, a.ndim)
    taken = select(a, axis, within(indices, a.shape[axis], axis)).read()
    return (
        as_result(taken)
        if indices.ndim or a.ndim == 1
        else copied(taken[:, 0] if axis else taken[0])
    )


def _along_axis(a: Array, indices: Array, axis: Any) -> Selection:
    require(indices.dtype is INT and indices.ndim == a.ndim)
    axis = axis_of(axis, a.ndim)
    if a.ndim == 1:
        return _selection(a, [indices])
    others = sequence(a.shape[1 - axis])
    return _selection(a, [others[:, None], indices] if axis else [indices, others[None]])


@native("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Array:
    require(type(indices) in (ndarray, numpy.ndarray))
    return _along_axis(operand(arr), index_array(indices), axis).read()


@native("put_along_axis")
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    require(type(arr) is ndarray and type(indices) in (ndarray, numpy.ndarray))
    require(not arr._is_read_only)
    _along_axis(arr, index_array(indices), axis).write(_in_dtype(values, arr.dtype))


@native("nonzero")
def nonzero(a: Any) -> tuple[Array, ...]:
    a = operand(a)
    require(a.ndim)
    positions = find(a)
    if a.ndim == 1:
        return (positions,)
    cols = positions % max(a.shape[1], 1)
    return cast((positions - cols) / max(a.shape[1], 1), INT), cols


native("flatnonzero")(lambda a: find(operand(a)))


@native("where")
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return nonzero(condition)
    require(len(choices) == 2)
    return choose(operand(condition), *values(*choices))
