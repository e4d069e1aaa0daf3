"""Other views of an array's elements, and copies where NumPy makes one."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy

from .._berth import arrays
from ._core import (
    INT,
    Array,
    Shape,
    as_line,
    as_result,
    axes_of,
    axis_of,
    is_line,
    ndarray,
    new_like,
    operand,
    require,
    reshaped,
    run,
    sequence,
    shape_of,
    with_axes,
)
from ._dispatch import F, Function, has_own_arrays, native, numpy_has
from ._selection import Selection


def viewing(*names: str) -> Callable[[F], F]:
    """Like `native`, but NumPy makes the view of its own array, or a write would be lost."""

    def register(own: F) -> F:
        for name in names:
            native(name)(_on_own_arrays(own, numpy_has(name)))
        return own

    return register


def _on_own_arrays(own: Function, original: Function) -> Function:
    def call(a: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(a, numpy.ndarray | numpy.generic | int | float):
            require(not has_own_arrays([*arguments, *keywords.values()]))
            return original(a, *arguments, **keywords)
        return own(operand(a), *arguments, **keywords)

    return call


def is_contiguous(a: Array, order: str) -> bool:
    expected = 1
    for side, step in list(zip(a.shape, a._steps, strict=True))[:: -1 if order == "C" else 1]:
        if side != 1 and step != expected:
            return not a.size
        expected *= side
    return True


def order_of(order: Any, a: Array) -> str:
    require(order in ("C", "F", "A", None))
    if order == "A":
        return "F" if is_contiguous(a, "F") and not is_contiguous(a, "C") else "C"
    return order or "C"


def _even_step(a: Array, order: str) -> int | None:
    """How far apart NumPy's elements would be in that order, if they were evenly spaced."""
    if is_line(a.shape):
        return as_line(a)._steps[0]
    (outer, inner), length = (a._steps, a.shape[1]) if order == "C" else (a._steps[::-1], len(a))
    return inner if outer == inner * length or not a.size else None


def _resolved(given: Any, size: int) -> Shape:
    shape = shape_of(given, allows_unknown=True)
    known = math.prod(side for side in shape if side >= 0)
    unknown = sum(side < 0 for side in shape)
    require(unknown == 1 and known and size % known == 0 or not unknown and known == size)
    return tuple(side if side >= 0 else size // known for side in shape)


@viewing("reshape")
def reshape(a: Array, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Array:
    shape, order = _resolved(shape, a.size), order_of(order, a)
    if copy or a._is_scalar:
        result = reshaped(a, shape, order)
        return as_result(result) if a._is_scalar else result
    if shape == a.shape:
        return a[...]
    if is_line(a.shape) and is_line(shape):
        line = as_line(a)
        if len(shape) < 2:
            return line if shape else line[0, ...]
        return line[None] if shape[0] == 1 else line[:, None]
    step = _even_step(a, order)
    if step is None:
        if copy is not None:
            raise ValueError("Unable to avoid creating a copy while reshaping.")
        return reshaped(a, shape, order)
    if len(shape) == 1:
        return arrays.mirror(a, 0, shape, (step,))
    steps = (step * shape[1], step) if order == "C" else (step, step * shape[0])
    return arrays.mirror(a, 0, shape, steps)


def _flat_order(order: Any, a: Array) -> str:
    return a._order if order == "K" else order_of(order, a)


@viewing("ravel")
def ravel(a: Array, order: Any = "C") -> Array:
    order = _flat_order(order, a)
    return reshape(a, -1 if a.size else 0, order, copy=None if is_contiguous(a, order) else True)


def flatten(a: Array, order: Any = "C") -> Array:
    return reshaped(a, (a.size,), _flat_order(order, a))


@viewing("transpose", "permute_dims")
def transpose(a: Array, axes: Any = None) -> Array:
    if axes is None:
        return a.T
    axes = axes_of(tuple(axes) if isinstance(axes, list) else axes, a.ndim)
    require(len(axes) == a.ndim)
    return a.T if axes == (1, 0) else a[...]


@viewing("matrix_transpose", "linalg.matrix_transpose")
def matrix_transpose(a: Array) -> Array:
    if a.ndim < 2:
        raise ValueError("matrix transpose with ndim < 2 is undefined")
    return a.T


@viewing("swapaxes")
def swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    return a[...] if axis_of(axis1, a.ndim) == axis_of(axis2, a.ndim) else a.T


viewing("moveaxis")(lambda a, source, destination: swapaxes(a, source, destination))


@viewing("squeeze")
def squeeze(a: Array, axis: Any = None) -> Array:
    ones = {i for i, side in enumerate(a.shape) if side == 1}
    dropped = ones if axis is None else set(axes_of(axis, a.ndim))
    require(dropped <= ones)
    return a[(*(0 if i in dropped else slice(None) for i in range(a.ndim)), ...)] if a.ndim else a


@viewing("expand_dims")
def expand_dims(a: Array, axis: Any) -> Array:
    require(a.ndim < 2)
    return a[:, None] if axis_of(axis, a.ndim + 1) else a[None]


viewing("atleast_1d")(lambda a: with_axes(a, 1))
viewing("atleast_2d")(lambda a: with_axes(a, 2))
viewing("real")(lambda a: a)


@viewing("flip")
def flip(a: Array, axis: Any = None) -> Array:
    axes = axes_of(axis, a.ndim)
    return a[tuple(slice(None, None, -1 if i in axes else 1) for i in range(a.ndim))]


viewing("flipud")(lambda a: flip(a, 0))
viewing("fliplr")(lambda a: flip(a, 1))


def part(a: Array, axis: int, start: Any, stop: Any) -> Array:
    return a[:, start:stop] if axis else a[start:stop]


@viewing("array_split")
def array_split(a: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    axis = axis_of(axis, a.ndim)
    if numpy.ndim(indices_or_sections):
        cuts = [0, *map(operator.index, indices_or_sections), a.shape[axis]]
    else:
        count = operator.index(indices_or_sections)
        require(count > 0)
        each, extra = divmod(a.shape[axis], count)
        cuts = [i * each + min(i, extra) for i in range(count + 1)]
    return [part(a, axis, cuts[i], cuts[i + 1]) for i in range(len(cuts) - 1)]


@viewing("split")
def split(a: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    parts = array_split(a, indices_or_sections, axis)
    require(numpy.ndim(indices_or_sections) or a.shape[axis] % len(parts) == 0)
    return parts


def _read_only(view: Array) -> Array:
    view._is_read_only = True
    return view


@viewing("broadcast_to")
def broadcast_to(a: Array, shape: Any) -> Array:
    shape = shape_of(shape)
    require(numpy.broadcast_shapes(a.shape, shape) == shape)
    own = [step * (side != 1) for side, step in zip(a.shape, a._steps, strict=True)]
    return _read_only(arrays.mirror(a, 0, shape, (0,) * (len(shape) - a.ndim) + tuple(own)))


def _corner(a: Array, offset: int) -> Array:
    require(a.ndim == 2)
    return a[:, offset:] if operator.index(offset) >= 0 else a[-offset:]


def diagonal_of(a: Array, offset: int) -> Selection:
    corner = _corner(a, offset)
    return Selection(corner, None, sequence(min(corner.shape), 0, corner.shape[1] + 1))


def copy_of_diagonal(a: Array, offset: int) -> Array:
    corner = _corner(a, offset)
    length = min(corner.shape)
    if a._stored is INT or length < 2:
        return diagonal_of(a, offset).read()
    out = new_like(a, (length,))
    run("diagonal", out, corner)
    return out


@viewing("diagonal")
def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    require(a.ndim == 2)
    corner = _corner(transpose(a, (axis1, axis2)), offset)
    return _read_only(arrays.mirror(corner, 0, (min(corner.shape),), (sum(corner._steps),)))


viewing("linalg.diagonal")(lambda a, *, offset=0: diagonal(a, offset))


@native("diag")
def diag(v: Any, k: int = 0) -> Array:
    v = operand(v)
    if v.ndim != 1:
        return diagonal(v, k)
    out = new_like(v, (len(v) + abs(operator.index(k)),) * 2)
    if k or v._stored is INT:
        diagonal_of(out, k).write(v)
    else:
        run("diagonal", out, v)
    return out


@native("fill_diagonal")
def fill_diagonal(a: Any, val: Any) -> None:
    require(type(a) is ndarray and a.ndim == 2 and numpy.shape(val) in ((), (min(a.shape),)))
    positions = sequence(min(a.shape))
    a[positions, positions] = val


native("shape")(lambda a: a.shape if type(a) is ndarray else numpy.shape(a))
native("ndim")(lambda a: a.ndim if type(a) is ndarray else numpy.ndim(a))


@native("size")
def size(a: Any, axis: Any = None) -> int:
    shape = numpy.shape(a)
    return (
        math.prod(shape[i] for i in axes_of(axis, len(shape)))
        if len(shape) <= 2
        else numpy.size(a, axis)
    )
