"""Questions about types, which need no elements."""

from typing import Any

import numpy

from ._core import DEVICE, DTYPES, check_device, ndarray
from ._dispatch import Function, native


def _by_dtype(original: Function) -> Function:
    return lambda *given, **named: original(
        *(value.dtype if type(value) is ndarray else value for value in given), **named
    )


def _by_example(original: Function) -> Function:
    return lambda a: original(numpy.zeros((), a.dtype) if type(a) is ndarray else a)


for _name in ("result_type", "can_cast", "finfo", "iinfo"):
    native(_name)(_by_dtype(getattr(numpy, _name)))
for _name in ("iscomplexobj", "isrealobj"):
    native(_name)(_by_example(getattr(numpy, _name)))
native("isscalar")(
    lambda value: value._is_scalar if type(value) is ndarray else numpy.isscalar(value)
)


class NamespaceInfo:
    """The array API standard's __array_namespace_info__."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 2}

    def default_device(self) -> str:
        return DEVICE

    def devices(self) -> tuple[str, ...]:
        return (DEVICE,)

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        check_device(device)
        return dict(numpy.__array_namespace_info__().default_dtypes())

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, numpy.dtype]:
        check_device(device)
        return {each.name: each for each in DTYPES if kind is None or numpy.isdtype(each, kind)}
