"""How an array leaves: as NumPy's, as a tensor, as Python's numbers, as text, and as a pickle."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy

from ._core import BOOL, INT, Array, download, number, sequence, to_host
from ._dispatch import NATIVE, Function

_ITERATED_AT_ONCE = 1024
_HOST = (1, 0)  # as a DLPack device


def _array(a: Array, dtype: Any = None, copy: bool | None = None) -> numpy.ndarray:
    return numpy.asarray(download(a), dtype, copy=copy)


def _dlpack(a: Array, **keywords: Any) -> Any:
    """berth has no bytes to lend for booleans."""
    if a.dtype is BOOL:
        return download(a).copy().__dlpack__(**keywords)
    return a._lend(True).__dlpack__(**keywords)


def _dlpack_device(a: Array) -> tuple[int, int]:
    return _HOST if a.dtype is BOOL else a._lend(False).__dlpack_device__()


def _like_numpy(a: Array) -> Any:
    """Enough of it for NumPy to convert, or to refuse."""
    if not a.ndim:
        return to_host(a)
    return download(a) if a.size == 1 else numpy.broadcast_to(a.dtype.type(0), a.shape)


def _as_number(convert: Function) -> Function:
    return lambda a: convert(_like_numpy(a) if a.ndim else number(a))


def _index(a: Array) -> int:
    if a.ndim or a.dtype is not INT:
        raise TypeError("only integer scalar arrays can be converted to a scalar index")
    return number(a)


def _hash(a: Array) -> int:
    if not a._is_scalar:
        raise TypeError("unhashable type: 'berth.numpy.ndarray'")
    return hash(number(a))


def _item(a: Array, *key: Any) -> Any:
    return number(a) if a.size == 1 and not key else download(a).item(*key)


def _elements(a: Array) -> Iterator[Any]:
    """A write meanwhile shows in what is still to come."""
    start = 0
    while start < len(a):
        version = a._version
        for element in download(a[start : start + _ITERATED_AT_ONCE]).copy():
            yield element
            start += 1
            if a._version != version:
                break


def _iterate(a: Array) -> Iterator[Any]:
    if not a.ndim:
        raise TypeError("iteration over a 0-d array")
    return _elements(a) if a.ndim == 1 else map(a.__getitem__, range(len(a)))


def _text(a: Array, show: Function) -> str:
    """Of a large array, it fetches only the edges that NumPy would show."""
    options = numpy.get_printoptions()
    edge = options["edgeitems"]
    if a.size <= options["threshold"] or not a.ndim:
        return show(to_host(a))
    shown = a
    for axis, length in enumerate(a.shape):
        if length > 2 * edge + 1:
            places = sequence(2 * edge + 1)
            shown = shown.take(places + (places > edge) * (length - 2 * edge - 1), axis)
    with numpy.printoptions(threshold=0):
        return show(download(shown)).replace(f"shape={shown.shape}", f"shape={a.shape}")


def _reduce(a: Array) -> tuple[Function, tuple[object, ...]]:
    """Saved pickles call berth.numpy.array."""
    return (
        (a.dtype.type, (number(a),))
        if a._is_scalar
        else (NATIVE["array"], (download(a if a.flags.forc else a.copy()),))
    )


METHODS: dict[str, Function] = {
    "__array__": _array,
    "__dlpack__": _dlpack,
    "__dlpack_device__": _dlpack_device,
    "__bool__": _as_number(bool),
    "__int__": _as_number(int),
    "__float__": _as_number(float),
    "__complex__": _as_number(complex),
    "__index__": _index,
    "__bytes__": lambda a: bytes(to_host(a)),
    "__round__": lambda a, *digits: round(_like_numpy(a), *digits),
    "__trunc__": lambda a: math.trunc(_like_numpy(a)),
    "__hash__": _hash,
    "__iter__": _iterate,
    "__contains__": lambda a, value: bool(operator.eq(a, value).any()),
    "__repr__": lambda a: _text(a, repr),
    "__str__": lambda a: _text(a, str),
    "__format__": lambda a, style: format(_like_numpy(a), style) if style or not a.ndim else str(a),
    "__reduce__": _reduce,
    "is_integer": lambda a: to_host(a).is_integer(),
    "as_integer_ratio": lambda a: to_host(a).as_integer_ratio(),
    "item": _item,
    "tolist": lambda a: download(a).tolist(),
    "tobytes": lambda a, order="C": download(a).tobytes(order),
    "tofile": lambda a, *arguments, **keywords: download(a).tofile(*arguments, **keywords),
}
