"""The protocols of Python and NumPy that Matrix answers in Python: text, rounding and pickles."""

import math
from collections.abc import Callable
from typing import Any, Literal

from . import _berth
from ._berth import Matrix

_MOST_ELEMENTS_SHOWN = 1000  # NumPy abridges an array from there on


def _to_text(matrix: Matrix) -> str:
    if not 0 < math.prod(matrix.shape) <= _MOST_ELEMENTS_SHOWN:
        return repr(matrix)
    try:
        return str(matrix.numpy())
    except ImportError:
        return "[" + "\n ".join(map(str, memoryview(matrix).tolist())) + "]"
    except _berth.Error:  # it was only planned, or it failed, so there are no values
        return repr(matrix)


def _format(matrix: Matrix, specification: str) -> str:
    return format(float(matrix), specification) if specification else str(matrix)


def _round(matrix: Matrix, ndigits: int | None = None) -> float:
    return round(float(matrix), ndigits)


def _truncate(matrix: Matrix) -> int:
    return int(matrix)


def _deep_copy(matrix: Matrix, memo: object) -> Matrix:
    return matrix.__copy__()


def _reduce(matrix: Matrix) -> tuple[Callable[..., Matrix], tuple[object, ...]]:
    with memoryview(matrix) as view:
        order: Literal["C", "F"] = "C" if view.c_contiguous or not view.f_contiguous else "F"
        return restore, (view.tobytes(order), view.format, *matrix.shape, order)


def restore(elements: bytes, code: Literal["d", "f"], rows: int, cols: int, order: str) -> Matrix:
    """Saved pickles call this, so its module, name and arguments must stay as they are."""
    if order == "F":
        return restore(elements, code, cols, rows, "C").T
    if not rows or not cols:  # a memoryview cannot be cast to an empty shape
        return _berth.zeros(rows, cols, _berth.F64 if code == "d" else _berth.F32)
    return _berth.asmatrix(memoryview(elements).cast(code, (rows, cols)))


def _call_numpy(
    matrix: Matrix,
    function: Callable[..., object],
    types: object,
    arguments: tuple[object, ...],
    keywords: dict[str, object],
) -> object:
    """Runs a NumPy function on arrays in place of matrices.

    Left alone, np.sum and its kin would call the matrix's methods, whose results keep both axes.
    """
    import numpy

    if function is numpy.shape:  # which needs no elements, and so no wait
        return matrix.shape
    replaced = False

    def replace(value: Any) -> Any:
        nonlocal replaced
        if isinstance(value, Matrix):
            replaced = True
            return value.numpy()
        return type(value)(map(replace, value)) if type(value) in (list, tuple) else value

    arguments = replace(arguments)
    keywords = {name: replace(value) for name, value in keywords.items()}
    if replaced:
        return function(*arguments, **keywords)
    # The matrix is in some other container, so calling the function would only lead back here.
    return numpy.empty(0).__array_function__(function, (numpy.ndarray,), arguments, keywords)


class _OnTypeOnly:
    """An attribute of a type that its instances lack.

    NumPy looks for __array_function__ on the type. xarray looks on the instance, and if it found it
    there, would keep the matrix as a full stand-in for an array instead of converting it.
    """

    def __init__(self, value: object) -> None:
        self.value = value

    def __get__(self, instance: object, owner: type | None = None) -> object:
        if instance is not None:
            raise AttributeError("only the type has this attribute")
        return self.value


def install() -> None:
    for name, method in {
        "__str__": _to_text,
        "__format__": _format,
        "__round__": _round,
        "__trunc__": _truncate,
        "__deepcopy__": _deep_copy,
        "__reduce__": _reduce,
        "__array_function__": _OnTypeOnly(_call_numpy),
        "__array_ufunc__": None,  # NumPy then leaves `array @ matrix` and the like to the matrix
    }.items():
        setattr(Matrix, name, method)
