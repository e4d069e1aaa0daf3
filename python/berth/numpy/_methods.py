"""The methods and attributes of ndarray that are written in Python."""

import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy

from .._berth import arrays
from . import (
    _creation,
    _exchange,
    _indexing,
    _joining,
    _mirrors,
    _operators,
    _products,
    _reductions,
    _shapes,
    _sorting,
    _ufuncs,
)
from ._core import DEVICE, DTYPES, PYTHON_NUMBERS, Array, check_device, copied, ndarray, require
from ._dispatch import Function, array_function, fall_back, on_host, stand_in
from ._ufunc_objects import array_ufunc

_FLAG_NAMES = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}


_construct = stand_in(
    "ndarray", numpy.ndarray, lambda shape, dtype=None: _creation.zeros(shape, dtype)
)


class _ArrayType(type):
    """To a program, np.ndarray is also the type of the arrays that are left to NumPy."""

    def __instancecheck__(cls, value: object) -> bool:
        return type(value) is cls or isinstance(value, numpy.ndarray)

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        return _construct(*arguments, **keywords)


class _Flags:
    def __init__(self, a: Array) -> None:
        self._array = a

    c_contiguous = contiguous = property(lambda self: _shapes.is_contiguous(self._array, "C"))
    f_contiguous = property(lambda self: _shapes.is_contiguous(self._array, "F"))
    forc = property(lambda self: self.c_contiguous or self.f_contiguous)
    owndata = property(lambda self: self._array.base is None)
    aligned = property(lambda self: True)

    @property
    def writeable(self) -> bool:
        return not self._array._is_read_only

    @writeable.setter
    def writeable(self, value: bool) -> None:
        if value and not self.writeable and not self.owndata:
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        self._array._is_read_only = not value

    def __getitem__(self, name: str) -> bool:
        return getattr(self, _FLAG_NAMES.get(name, name.lower()))

    def __setitem__(self, name: str, value: bool) -> None:
        setattr(self, _FLAG_NAMES.get(name, name.lower()), value)


class _Flat:
    """a.flat, which counts row by row."""

    def __init__(self, a: Array) -> None:
        self.base = a

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self.base.ravel())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> numpy.ndarray:
        return numpy.asarray(self.base.ravel(), dtype, copy=copy)

    def __getitem__(self, key: Any) -> Array:
        return self.base.ravel()[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        a = self.base
        line = a.ravel()
        is_plain = type(value) is ndarray or (type(value) in PYTHON_NUMBERS and a.dtype.kind == "f")
        if a._is_read_only or not is_plain or numpy.shape(value) not in ((), line[key].shape):
            fall_back("ndarray.flat", _set_flat, (a, key, value), {}, updates=True)
            return
        line[key] = value
        if not a.flags.c_contiguous:
            a[...] = line.reshape(a.shape)


def _set_flat(host: numpy.ndarray, key: Any, value: Any) -> None:
    host.flat[key] = value


def _copy(a: Array, order: Any = "C") -> Array:
    copy = copied(a, _creation.order_for(order or "C", a))
    copy._is_scalar = a._is_scalar
    return copy


def _fill(a: Array, value: Any) -> None:
    require(not numpy.ndim(value))
    a[...] = value


def _set_flags(a: Array, write: bool | None = None) -> None:
    if write is not None:
        a.flags.writeable = write


def _to_device(a: Array, device: Any, /, *, stream: None = None) -> Array:
    check_device(device)
    return a


def _view(a: Array) -> Array:
    return a if a._is_scalar else a[...]


def _imaginary_part(a: Array) -> Array:
    zeros = _creation.zeros_like(a, order="A")
    zeros._is_scalar, zeros._is_read_only = a._is_scalar, not a._is_scalar
    return zeros


def _namespace(a: Array, *, api_version: str | None = None) -> Any:
    numpy.empty(0).__array_namespace__(api_version=api_version)  # type: ignore[arg-type]
    return sys.modules[__package__]


def _spread_out(function: Function) -> Function:
    """a.reshape(2, 3) is a.reshape((2, 3))."""
    return lambda a, *given, **named: function(a, *([given] if len(given) > 1 else given), **named)


_NATIVE: dict[str, Function] = {
    "all": _reductions.all_,
    "any": _reductions.any_,
    "argmax": _reductions.argmax,
    "argmin": _reductions.argmin,
    "argpartition": _sorting.argpartition,
    "argsort": _sorting.argsort,
    "astype": _creation.astype,
    "clip": _ufuncs.clip,
    "conj": lambda a: a,
    "conjugate": lambda a: a,
    "copy": _copy,
    "cumprod": _reductions.cumprod,
    "cumsum": _reductions.cumsum,
    "diagonal": _shapes.diagonal,
    "dot": _products.dot,
    "fill": _fill,
    "flatten": _shapes.flatten,
    "max": _reductions.max_,
    "mean": _reductions.mean,
    "min": _reductions.min_,
    "nonzero": _indexing.nonzero,
    "partition": _sorting.partition_in_place,
    "prod": _reductions.prod,
    "ravel": _shapes.ravel,
    "repeat": _joining.repeat,
    "reshape": _spread_out(_shapes.reshape),
    "round": _ufuncs.round_,
    "sort": _sorting.sort_in_place,
    "squeeze": _shapes.squeeze,
    "std": _reductions.std,
    "sum": _reductions.sum_,
    "swapaxes": _shapes.swapaxes,
    "take": _indexing.take,
    "trace": _products.trace,
    "transpose": _spread_out(_shapes.transpose),
    "var": _reductions.var,
    "view": _view,
}
_ON_HOST = ("byteswap", "choose", "compress", "dump", "dumps", "put", "searchsorted")

_OTHERS = {
    "__array_function__": array_function,
    "__array_ufunc__": array_ufunc,
    "__array_namespace__": _namespace,
    "__class_getitem__": classmethod(types.GenericAlias),
    "__copy__": lambda a: _copy(a, "K"),
    "__deepcopy__": lambda a, memo: _copy(a, "K"),
    "setflags": _set_flags,
    "to_device": _to_device,
    "device": DEVICE,
    "mT": property(_shapes.matrix_transpose),
    "real": property(lambda a: a),
    "imag": property(_imaginary_part),
    "itemsize": property(lambda a: a.dtype.itemsize),
    "nbytes": property(lambda a: a.size * a.itemsize),
    "strides": property(lambda a: tuple(step * a.itemsize for step in a._steps)),
    "flags": property(_Flags),
    "flat": property(_Flat, lambda a, value: _Flat(a).__setitem__(slice(None), value)),
}


def _numpy_method(name: str) -> Function:
    return lambda a, *arguments, **keywords: getattr(a, name)(*arguments, **keywords)


def install() -> None:
    scalar_types = tuple(dtype.type for dtype in DTYPES)
    hooks = _operators.operate, _indexing.get_item, _indexing.set_item
    arrays.prepare(_ArrayType, DTYPES, scalar_types, *hooks, _mirrors.read, _mirrors.write)
    found = _OTHERS | _exchange.METHODS | _operators.METHODS
    for name, own in _NATIVE.items():
        found[name] = stand_in(f"ndarray.{name}", _numpy_method(name), own)
    for name in _ON_HOST:
        found[name] = on_host(f"ndarray.{name}", _numpy_method(name))
    for name, value in found.items():
        setattr(ndarray, name, value)
