"""What every function is made of: new arrays, axes, types, and the way to and from the host."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy

from .._berth import Matrix, arrays

Array: TypeAlias = Any  # an ndarray. Its type is made in C, and gets its methods at import
Shape: TypeAlias = tuple[int, ...]

ndarray = arrays.ndarray
run = arrays.run

BOOL, INT, SINGLE, DOUBLE = DTYPES = tuple(map(numpy.dtype, ("?", "int64", "float32", "float64")))
DEVICE = "auto"
PYTHON_NUMBERS = frozenset({bool, int, float})
PLAIN_DATA = (list, tuple, range, bool, int, float, numpy.generic)
EXACT_INTEGERS = 2**53  # berth's scalars are doubles

_CANONICAL = {dtype: dtype for dtype in DTYPES}
_MOST_COPIED_AT_ONCE = 1 << 20  # bytes; more are worth several threads, or an upload


class Unsupported(TypeError):
    """The call is left to NumPy, which either knows how to do it or has the words for its fault."""


def require(condition: object) -> None:
    if not condition:
        raise Unsupported


def is_held(host: numpy.ndarray) -> bool:
    """Whether an array of berth's can stand for it."""
    return type(host) is numpy.ndarray and host.ndim <= 2 and host.dtype in _CANONICAL


def dtype_of(given: object, default: numpy.dtype = DOUBLE) -> numpy.dtype:
    dtype = default if given is None else _CANONICAL.get(numpy.dtype(given))  # type: ignore[call-overload]
    if dtype is None:
        raise Unsupported
    return dtype


def shape_of(given: Any, allows_unknown: bool = False) -> Shape:
    is_many = isinstance(given, tuple | list) or getattr(given, "ndim", 0) > 0
    shape = tuple(map(operator.index, given)) if is_many else (operator.index(given),)
    require(len(shape) <= 2 and (allows_unknown or min(shape, default=0) >= 0))
    return shape


def axis_of(given: Any, ndim: int) -> int:
    require(not isinstance(given, bool))
    axis = operator.index(given)
    require(-ndim <= axis < ndim)
    return axis % ndim


def axes_of(given: Any, ndim: int) -> Shape:
    if given is None:
        return (0, 1)[:ndim]
    if not isinstance(given, tuple):
        return (axis_of(given, ndim),)
    axes = tuple(axis_of(axis, ndim) for axis in given)
    require(len(set(axes)) == len(axes))
    return axes


def check_device(device: object) -> None:
    """NumPy's own is taken too."""
    if device not in (None, DEVICE, "cpu"):
        raise ValueError(f"the device is {device!r}, but berth places arrays itself; see berth.on")


def new(shape: Shape, dtype: numpy.dtype, order: str = "C") -> Array:
    """Zeros, which take no memory until they are used."""
    return arrays.create(shape, dtype, order, dtype)


def new_like(a: Array, shape: Shape, order: str = "C") -> Array:
    """The same, stored in the type that `a` is."""
    return arrays.create(shape, a.dtype, order, a._stored)


def filled(shape: Shape, value: float, dtype: numpy.dtype, order: str = "C") -> Array:
    out = new(shape, dtype, order)
    run("fill", out, bool(value) if dtype is BOOL else value)
    return out


def sequence(count: int, start: float = 0, step: float = 1, dtype: numpy.dtype = INT) -> Array:
    out = new((count,), dtype)
    run("sequence", out, start, step)
    if dtype is INT and count:
        out._bounds = tuple(sorted((start, start + step * (count - 1))))
    return out


def cast(a: Array, dtype: numpy.dtype) -> Array:
    return a if a.dtype is dtype else arrays.cast(a, dtype, a._order)


def real(a: Array) -> Array:
    """In a floating type, as NumPy's mean would choose it."""
    return a if a.dtype.kind == "f" else cast(a, DOUBLE)


def stored_as_real(a: Array) -> Array:
    return cast(a, DOUBLE) if a._stored is INT else a


def copied(a: Array, order: str = "K") -> Array:
    if order == "K" or order == a._order or a.ndim < 2:
        return a._copy()
    return arrays.cast(a, a.dtype, order)


def reshaped(a: Array, shape: Shape, order: str) -> Array:
    out = new_like(a, shape, order)
    run("reshape", out, a, "ROW_MAJOR" if order == "C" else "COL_MAJOR")
    if a._bounds is not None:
        out._bounds = a._bounds
    return out


def with_axes(a: Array, ndim: int) -> Array:
    """With leading axes of length 1, if it has fewer than `ndim`."""
    return a[(None,) * (ndim - a.ndim)] if a.ndim < ndim else a


def lines_along(a: Array, axis: Any) -> tuple[Shape, str]:
    """The shape of a scan or a sort along the axis, and berth's name for its lines."""
    if axis is None or (axis_of(axis, a.ndim) == 0 and a.ndim == 1):
        return (a.size,), "ALL"
    return a.shape, "EACH_ROW" if axis % 2 else "EACH_COL"


def as_line(a: Array) -> Array:
    """A view with one axis, of an array that has at most one longer than 1."""
    return a[None] if not a.ndim else a if a.ndim == 1 else a[0] if len(a) == 1 else a[:, 0]


def is_line(shape: Shape) -> bool:
    return len(shape) < 2 or 1 in shape


def spread(a: Array, shape: Shape) -> Array:
    """A broadcast copy."""
    out = new_like(a, shape)
    out[...] = a
    return out


def as_result(a: Array) -> Array:
    """Marks a new array with no axes as the scalar that NumPy would give."""
    a._is_scalar = not a.ndim
    return a


def done(result: Array) -> Array:
    require(result is not NotImplemented)
    return result


def common_dtype(parts: Sequence[Array]) -> numpy.dtype:
    return dtype_of(numpy.result_type(*{part.dtype for part in parts}))


def upload(host: numpy.ndarray) -> Array:
    """A snapshot."""
    require(is_held(host))
    dtype = _CANONICAL[host.dtype]
    if dtype is BOOL:
        host = host.astype(DOUBLE)
    elif not (host.flags.forc and host.flags.aligned):
        host = host.copy("K")
    if host.nbytes <= _MOST_COPIED_AT_ONCE:
        return arrays.from_buffer(host, dtype)
    return arrays.from_foreign(host, True, dtype is BOOL)


def plain(given: object) -> numpy.ndarray:
    """As NumPy's array, unless it is of a class whose own rules NumPy would follow."""
    require(type(given) is numpy.ndarray or isinstance(given, PLAIN_DATA))
    return numpy.asarray(given)


def operand(given: Any) -> Array:
    if type(given) is ndarray:
        return given
    return (
        arrays.from_foreign(given, False, False) if type(given) is Matrix else upload(plain(given))
    )


def download(a: Array) -> numpy.ndarray:
    """A read-only array that keeps the present elements."""
    host = a._lend(False).numpy()
    if a.dtype is BOOL:
        host = host.astype(BOOL)
        host.flags.writeable = False
    return host


def number(a: Array) -> Any:
    """The first element, as Python's own number."""
    value = a._first()
    if a.dtype is INT:
        return int(value) if abs(value) < EXACT_INTEGERS else download(a).item(0)
    return bool(value) if a.dtype is BOOL else value


def to_host(a: Array) -> Any:
    """What NumPy would have in its place."""
    return a.dtype.type(number(a)) if a._is_scalar else download(a)
