"""What stands in for NumPy's ufuncs, with their keywords and methods."""

import functools
from typing import Any

import numpy

from . import _indexing, _products, _reductions
from ._core import BOOL, Array, cast, dtype_of, ndarray, operand, require, spread
from ._dispatch import NATIVE, Function, deliver, fall_back, on_host, stand_in
from ._selection import fitted
from ._ufuncs import FORMULAS, choose, values

_REDUCTIONS: dict[str, Function] = {
    "add": _reductions.sum_,
    "multiply": _reductions.prod,
    "minimum": _reductions.min_,
    "maximum": _reductions.max_,
    "logical_and": _reductions.all_,
    "logical_or": _reductions.any_,
}
_SCANS = {"add": "SUM", "multiply": "PROD", "minimum": "MIN", "maximum": "MAX"}
_SCALARS = (int, float, complex, numpy.generic)


def _converted(value: Any, dtype: numpy.dtype) -> Any:
    if type(value) is not ndarray:
        return value
    require(numpy.can_cast(value.dtype, dtype, "same_kind"))
    return cast(value, dtype)


class Ufunc:
    __module__ = "berth.numpy"  # where pickles look for each by its name

    def __init__(self, original: numpy.ufunc) -> None:
        name = self.__name__ = original.__name__
        self.__doc__, self._original = original.__doc__, original
        self._formula = FORMULAS.get(name) if numpy.__dict__.get(name) is original else None
        self._nin = original.nin
        for method in ("reduce", "accumulate", "outer", "at"):
            own = getattr(self, f"_{method}")
            setattr(self, method, stand_in(f"{name}.{method}", getattr(original, method), own))
        self.reduceat = on_host(f"{name}.reduceat", original.reduceat)

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        if self._formula and len(inputs) == self._nin and not keywords:
            first, last = inputs[0], inputs[-1]
            if type(first) is ndarray and (type(last) is ndarray or type(last) is float):
                try:  # the usual call, which needs no preparing
                    return self._formula(*inputs)
                except TypeError:
                    pass
        if len(inputs) > self._nin and "out" not in keywords:
            outputs = inputs[self._nin :]
            padding = (None,) * (self._original.nout - len(outputs))
            inputs, keywords = inputs[: self._nin], keywords | {"out": outputs + padding}
        if not keywords and all(isinstance(value, _SCALARS) for value in inputs):
            return self._original(*inputs)
        try:
            return self.apply(*inputs, **keywords)
        except TypeError:
            pass
        return fall_back(self.__name__, self._original, inputs, keywords)

    def apply(self, *inputs: Any, out: Any = None, where: Any = True, dtype: Any = None) -> Any:
        """Raises Unsupported where a call would fall back."""
        require(self._formula and len(inputs) == self._nin)
        assert self._formula
        given = values(*inputs)
        require(ndarray in map(type, given))
        if dtype is not None and dtype_of(dtype) is not BOOL:
            given = [_converted(value, dtype_of(dtype)) for value in given]
        result = self._formula(*given)
        if out is None and where is True and dtype is None:
            return result
        require(self._original.nout == 1 and dtype_of(dtype, result.dtype) is result.dtype)
        if type(out) is tuple and len(out) == 1:
            out = out[0]
        if where is not True:
            mask = operand(where)
            require(type(out) is ndarray and mask.dtype is BOOL)
            require(numpy.can_cast(result.dtype, out.dtype, "same_kind"))
            result = choose(mask, cast(result, out.dtype), out)
        if type(out) is ndarray and out.shape != result.shape:
            require(result.ndim <= out.ndim and self._original.signature is None)
            result = spread(fitted(result, out.shape), out.shape)
        return result if out is None else deliver(result, out, "same_kind")

    def _reduce(self, array: Any, axis: Any = 0, **keywords: Any) -> Array:
        require(self._formula and self.__name__ in _REDUCTIONS)
        return _REDUCTIONS[self.__name__](array, axis, **keywords)

    def _accumulate(self, array: Any, axis: int = 0) -> Array:
        require(
            self._formula and self.__name__ in _SCANS and axis is not None and operand(array).ndim
        )
        return _reductions.scan(_SCANS[self.__name__], array, axis)

    def _outer(self, a: Any, b: Any) -> Array:
        a, b = operand(a), operand(b)
        require(a.ndim + b.ndim <= 2 and self._original.signature is None)
        return self.apply(a[:, None] if a.ndim and b.ndim else a, b)

    def _at(self, a: Any, indices: Any, b: Any = None, /) -> None:
        if getattr(a, "_is_read_only", False):  # which NumPy overlooks here
            raise ValueError("output array is read-only")
        require(self._original is numpy.add and type(a) is ndarray)
        _indexing.add_at(a, indices, operand(b))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<berth.numpy ufunc {self.__name__!r}>"


@functools.lru_cache(maxsize=1024)  # frompyfunc makes any number
def ufunc_for(original: numpy.ufunc) -> Ufunc:
    return Ufunc(original)


def array_ufunc(self: Array, ufunc: numpy.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    """Beside another library's array, such as a Series, this one becomes NumPy's."""
    if method != "__call__" and len(keywords.get("out", ())) == 1:
        keywords["out"] = keywords["out"][0]
    return getattr(ufunc_for(ufunc), method)(*inputs, **keywords)


FORMULAS["matmul"] = _products.matmul
FORMULAS["vecdot"] = _products.vecdot
NATIVE.update(
    (name, ufunc_for(value))
    for name, value in vars(numpy).items()
    if isinstance(value, numpy.ufunc) and value.__name__ in FORMULAS
)
