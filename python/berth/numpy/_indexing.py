"""Indexing by stepped slices, index arrays and masks, and every assignment that needs a cast."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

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
    new_like,
    number,
    operand,
    plain,
    require,
    run,
    sequence,
    stored_as_real,
    upload,
)
from ._dispatch import fall_back, native
from ._reductions import max_, min_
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


def within(indices: Array, length: int, axis: int) -> Array:
    """Counted from 0."""
    if not indices.size:
        return indices
    least, most = bounds_of(indices, lambda least, most: -length <= least and most < length)
    if least < -length or most >= length:
        index = most if most >= length else least
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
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


class Selection(NamedTuple):
    """Elements of an array: along an axis or, if that is None, by position."""

    a: Array
    axis: int | None
    indices: Array

    @property
    def shape(self) -> Shape:
        if self.axis is None:
            return self.indices.shape
        count = self.indices.size
        return (self.a.shape[0], count) if self.axis else (count, self.a.shape[1])

    @property
    def along(self) -> str:
        return "ALL" if self.axis is None else "EACH_COL" if self.axis else "EACH_ROW"

    def read(self, order: str = "C") -> Array:
        out = new_like(self.a, self.shape, order)
        run("take", out, self.along, self.indices, self.a)
        if self.a._bounds is not None:
            out._bounds = self.a._bounds
        return out

    def write(self, value: Array, combine: str = "REPLACE") -> None:
        value = fitted(value, self.shape)
        if value.ndim == 1 and len(self.shape) == 2:
            value = value[None]
        if value._stored is not self.a._stored:  # they are booleans
            stored = new_like(self.a, value.shape)
            run("unary", stored, "COPY", value)
            value = stored
        run("put", self.a, self.along, self.indices, value, combine)


def select(a: Array, axis: int, indices: Array) -> Selection:
    require(a.ndim + indices.ndim <= 3)
    return Selection(a, axis if a.ndim == 2 else None, indices)


def fitted(value: Array, shape: Shape) -> Array:
    """Without any leading axes that the shape lacks."""
    while value.ndim > len(shape):
        require(shape and len(value) == 1)
        value = value[0]
    require(
        all(own in (1, side) for own, side in zip(value.shape[::-1], shape[::-1], strict=False))
    )
    return value


def _stepped(a: Array, axis: int, step: int) -> Array:
    """Every so many, from the first or from the last."""
    length = a.shape[axis]
    count, first = (length - 1) // abs(step) + 1, 0 if step > 0 else length - 1
    steps = tuple(own * step if i == axis else own for i, own in enumerate(a._steps))

    def selection(origin: Array) -> Selection:
        return select(origin, axis, sequence(count, first, step))

    return arrays.mirror(
        a,
        lambda origin: selection(origin).read(origin._order),
        lambda origin, value: selection(origin).write(value),
        steps,
    )


def _read_item(item: Any) -> Any:
    if item is None or item is Ellipsis or type(item) is slice or type(item) is int:
        return item
    require(not isinstance(item, bool | numpy.bool))
    if isinstance(item, numpy.integer) or getattr(item, "_is_scalar", False):
        return operator.index(item)
    indices = index_array(item)
    require(indices.ndim)
    return indices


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
    items[gaps[0] : gaps[0] + 1] = [_ALL] * (a.ndim - used)
    return items


def _view(a: Array, items: list[Any]) -> Array:
    """For items that are all integers, slices or None."""
    window, steps, sides = [], [], iter(enumerate(a.shape))
    for item in items:
        axis, length = (0, 0) if item is None else next(sides)
        if type(item) is int and not -length <= item < length:
            raise IndexError(f"index {item} is out of bounds for axis {axis} with size {length}")
        if type(item) is not int:
            chosen = range(1) if item is None else range(*item.indices(length))
            steps.append(chosen.step if len(chosen) > 1 else 1)
            if item is not None:
                ends = (chosen[0], chosen[-1]) if chosen else (0, -1)
                item = slice(min(ends), max(ends) + 1) if chosen else slice(0)
        window.append(item)
    require(len(steps) <= 2)
    view = a[(*window, ...)]
    for axis, step in enumerate(steps):
        view = view if step == 1 else _stepped(view, axis, step)
    return view


def _positions(item: Array, sides: Shape, axis: int) -> Array:
    if item.dtype is not BOOL:
        return within(item, sides[axis], axis)
    require(item.shape == sides[axis : axis + item.ndim])
    return find(item)


def _selection(a: Array, items: list[Any]) -> Selection:
    """For items of which some are arrays."""
    places = [i for i, item in enumerate(items) if type(item) is ndarray]
    if len(items) == 1:
        return Selection(a, None, _positions(items[0], a.shape, 0))
    if len(places) == 2:
        require(len(items) == 2)
        rows, cols = (_positions(item, a.shape, axis) for axis, item in enumerate(items))
        if a._order == "F":
            a, rows, cols = a.T, cols, rows
        return Selection(a, None, done(arrays.binary("ADD", rows * a.shape[1], cols)))
    place, kinds = places[0], set(map(type, items))
    item = items[place]
    require((item.dtype is INT or item.ndim == 1) and not {int, type(None)} <= kinds)
    view = _view(a, [_ALL if each is item else each for each in items])
    indices = _positions(item, a.shape, sum(each is not None for each in items[:place]))
    return select(view, sum(type(each) is not int for each in items[:place]), indices)


def _has_arrays(items: list[Any]) -> bool:
    return ndarray in map(type, items)


def _has_ellipsis(key: Any) -> bool:
    return any(item is Ellipsis for item in (key if type(key) is tuple else (key,)))


def _get(a: Array, key: Any) -> Array:
    items = _spell_out(a, key)
    if _has_arrays(items):
        selection = _selection(a, items)
        return selection.read("F" if selection.axis == 1 else "C")
    view = _view(a, items)
    return view if view.ndim or _has_ellipsis(key) else as_result(copied(view))


def _in_dtype(value: Any, dtype: numpy.dtype) -> Array:
    if type(value) is ndarray and value._is_scalar and dtype is INT and value.dtype.kind == "f":
        value = number(value)  # NumPy refuses a NaN here
    if type(value) is ndarray:
        return cast(value, dtype)
    if (
        type(value) in PYTHON_NUMBERS
        and (type(value) is not int or value in (0, 1))
        and dtype.kind == "f"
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


def add_at(a: Array, key: Any, value: Any) -> None:
    items = _spell_out(a, key)
    require(_has_arrays(items) and a.dtype is not BOOL and not a._is_read_only)
    require(numpy.result_type(a.dtype, getattr(value, "dtype", value)) == a.dtype)
    selection, value = _selection(a, items), _in_dtype(value, a.dtype)
    require(value.ndim <= len(selection.shape))
    selection.write(value, "ACCUMULATE")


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
