"""Making arrays."""

import math
import operator
from typing import Any

import numpy

from .._berth import Matrix, arrays
from ._core import (
    DOUBLE,
    EXACT_INTEGERS,
    INT,
    PYTHON_NUMBERS,
    Array,
    Shape,
    cast,
    check_device,
    copied,
    dtype_of,
    filled,
    is_held,
    ndarray,
    new,
    number,
    operand,
    require,
    sequence,
    shape_of,
    upload,
    with_axes,
)
from ._dispatch import native
from ._joining import stack
from ._shapes import order_of

_HOST = 1  # DLPack's device type
_NEEDS_COPY = "Unable to avoid copy while creating an array as requested."


def order_for(order: Any, a: Array = None) -> str:
    """C or F, where the other two follow `a`."""
    require(order in (None, "C", "F") or (a is not None and order in ("K", "A")))
    if order == "A":
        return order_of(order, a)
    return order if order in ("C", "F") else "C" if a is None else a._order


def _is_on_gpu(given: Any) -> bool:
    return hasattr(given, "__dlpack_device__") and given.__dlpack_device__()[0] != _HOST


def _holds_only_arrays(given: Any) -> bool:
    return type(given) in (list, tuple) and bool(given) and all(type(v) is ndarray for v in given)


def _import(given: Any, dtype: Any, order: Any, copy: bool | None) -> Array:
    if type(given) is Matrix:
        return copied(operand(given)) if copy else operand(given)
    if type(given) is not numpy.ndarray and _is_on_gpu(given):
        return arrays.from_foreign(given, copy is not False, False)
    if _holds_only_arrays(given) and copy is not False:
        require(dtype is None or dtype_of(dtype).kind == "f")
        return stack(given)
    host = numpy.asarray(given, dtype, copy=False if copy is False else None)
    if copy is not False:
        return upload(host if order != "A" or host.flags.forc else host.copy())
    require(is_held(host))
    if host.dtype == bool:
        raise ValueError(f"{_NEEDS_COPY} berth stores booleans as numbers.")
    return arrays.from_foreign(host, False, False)


@native("asarray")
def asarray(
    a: Any, dtype: Any = None, order: Any = None, *, device: Any = None, copy: bool | None = None
) -> Array:
    check_device(device)
    if dtype is not None:
        dtype = dtype_of(dtype)
    if type(a) is not ndarray:
        a, copy = _import(a, dtype, order, copy), None if copy else copy
    return _convert(a, dtype, order or "K", copy)


def _convert(a: Array, dtype: numpy.dtype | None, order: Any, copy: bool | None) -> Array:
    dtype, wanted = a.dtype if dtype is None else dtype, order_for(order, a)
    is_laid_out = order in ("K", "A") or a.flags[f"{order}_CONTIGUOUS"]
    if not copy and dtype is a.dtype and is_laid_out and not a._is_scalar:
        return a
    if copy is False:
        raise ValueError(_NEEDS_COPY)
    return copied(a, wanted) if dtype is a.dtype else arrays.cast(a, dtype, wanted)


@native("asanyarray")
def asanyarray(a: Any, *arguments: Any, **keywords: Any) -> Array:
    require(type(a) is numpy.ndarray or not isinstance(a, numpy.ndarray))
    return asarray(a, *arguments, **keywords)


@native("array")
def array(
    object: Any, dtype: Any = None, *, copy: bool | None = True, order: Any = "K", ndmin: int = 0
) -> Array:
    require(ndmin <= 2)
    return with_axes(asarray(object, dtype, order, copy=copy), ndmin)


native("ascontiguousarray")(lambda a, dtype=None: array(a, dtype, copy=None, order="C", ndmin=1))
native("asfortranarray")(lambda a, dtype=None: array(a, dtype, copy=None, order="F", ndmin=1))
native("copy")(lambda a, order="K": array(a, order=order))


@native("from_dlpack")
def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    require(hasattr(x, "__dlpack__"))
    is_known = type(x) in (ndarray, Matrix) or _is_on_gpu(x)
    return asarray(x if is_known else numpy.from_dlpack(x), device=device, copy=copy)


def astype(
    a: Array, dtype: Any, order: Any = "K", casting: Any = "unsafe", subok: Any = 1, copy: Any = 1
) -> Array:
    dtype = dtype_of(dtype)
    require(casting == "unsafe" or numpy.can_cast(a.dtype, dtype, casting))
    copy = copy or (order == "A" and not a.flags.forc)
    result = _convert(a, dtype, order, True if copy else None)
    result._is_scalar = a._is_scalar
    return result


@native("astype")
def _astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Array:
    check_device(device)
    require(type(x) in (ndarray, numpy.ndarray))
    return astype(operand(x), dtype, copy=copy)


def _full(shape: Shape, value: Any, dtype: numpy.dtype, order: str) -> Array:
    if type(value) in PYTHON_NUMBERS and (dtype.kind == "f" or value in (0, 1)):
        return filled(shape, value, dtype, order)
    out = new(shape, dtype, order)
    out[...] = cast(operand(value), dtype)
    return out


@native("zeros", "empty")
def zeros(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Array:
    check_device(device)
    return new(shape_of(shape), dtype_of(dtype), order_for(order))


@native("full")
def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", *, device: Any = None
) -> Array:
    check_device(device)
    if dtype is None:
        dtype = getattr(fill_value, "dtype", None) or numpy.asarray(fill_value).dtype
    return _full(shape_of(shape), fill_value, dtype_of(dtype), order_for(order))


@native("ones")
def ones(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Array:
    return full(shape, 1, dtype_of(dtype), order, device=device)


def _like(
    a: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> tuple[Shape, numpy.dtype, str]:
    check_device(device)
    if type(a) is numpy.ndarray and order == "K":  # whose elements are not needed
        order = "F" if a.ndim == 2 and abs(a.strides[0]) < abs(a.strides[1]) else "C"
    else:
        a = operand(a)
    shape = shape_of(a.shape if shape is None else shape)
    return shape, dtype_of(a.dtype if dtype is None else dtype), order_for(order, a)


@native("zeros_like", "empty_like")
def zeros_like(a: Any, *arguments: Any, **keywords: Any) -> Array:
    return new(*_like(a, *arguments, **keywords))


@native("full_like")
def full_like(a: Any, fill_value: Any, *arguments: Any, **keywords: Any) -> Array:
    shape, dtype, order = _like(a, *arguments, **keywords)
    return _full(shape, fill_value, dtype, order)


native("ones_like")(lambda a, *arguments, **keywords: full_like(a, 1, *arguments, **keywords))


def _plain_number(given: Any) -> Any:
    """NumPy would work in the type of a narrower one."""
    if type(given) in PYTHON_NUMBERS:
        return given
    require(getattr(given, "ndim", 1) == 0 and given.dtype in (INT, DOUBLE))
    return number(given) if type(given) is ndarray else given.item()


@native("arange")
def arange(
    start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None, *, device: Any = None
) -> Array:
    check_device(device)
    if stop is None:
        start, stop = 0, start
    limits = [_plain_number(v) for v in (start or 0, stop, 1 if step is None else step)]
    start, stop, step = limits
    require(step and all(abs(v) < EXACT_INTEGERS for v in limits))
    is_whole = float not in map(type, limits)
    dtype = dtype_of(dtype, INT if is_whole else DOUBLE)
    require(dtype.kind == "f" or (dtype is INT and is_whole))
    count = len(range(*limits)) if is_whole else max(math.ceil((stop - start) / step), 0)
    first, second = dtype.type(start), dtype.type(start + step)
    return sequence(count, first.item(), (second - first).item(), dtype)


@native("linspace")
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    *,
    device: Any = None,
) -> Any:
    check_device(device)
    start, stop, num = float(_plain_number(start)), float(_plain_number(stop)), operator.index(num)
    dtype, intervals = dtype_of(dtype), num - bool(endpoint)
    require(num >= 0 and dtype.kind == "f" and math.isfinite(stop - start))
    step = (stop - start) / intervals if intervals > 0 else math.nan
    points = sequence(num, dtype=DOUBLE) * (step if intervals > 0 else 0.0) + start
    if endpoint and num > 1:
        points[-1] = stop
    points = cast(points, dtype)
    return (points, numpy.float64(step) if intervals > 0 else step) if retstep else points


def above_diagonal(rows: int, cols: int) -> Array:
    """How far above it each element is."""
    rows, cols = shape_of((rows, cols))
    return sequence(cols, dtype=DOUBLE) - sequence(rows, dtype=DOUBLE)[:, None]


@native("eye")
def eye(
    N: int, M: Any = None, k: int = 0, dtype: Any = None, order: Any = "C", *, device: Any = None
) -> Array:
    check_device(device)
    is_one = above_diagonal(N, N if M is None else M) == operator.index(k)
    return arrays.cast(is_one, dtype_of(dtype), order_for(order))


native("identity")(lambda n, dtype=None: eye(n, dtype=dtype))


@native("tri")
def tri(N: int, M: Any = None, k: int = 0, dtype: Any = None) -> Array:
    return cast(above_diagonal(N, N if M is None else M) <= operator.index(k), dtype_of(dtype))
