"""Whether arrays have elements in common, which their memory on the host does not show."""

from typing import Any

import numpy
from numpy.lib.stride_tricks import as_strided

from ._core import Array, ndarray, require
from ._dispatch import Function, native

_ANCHOR = numpy.empty(1, numpy.uint8)


def _root(a: Array) -> Array:
    return a if a.base is None else a.base


def _outline(a: Array) -> numpy.ndarray:
    """It has a byte where each element lies in the root, and must not be read."""
    return as_strided(as_strided(_ANCHOR, (2,), (a._offset,))[1:], a.shape, a._steps)


def _by_outlines(original: Function) -> Function:
    def overlaps(a: Any, b: Any, /, *arguments: Any, **keywords: Any) -> bool:
        require(type(a) is ndarray and type(b) is ndarray)
        return _root(a) is _root(b) and original(_outline(a), _outline(b), *arguments, **keywords)

    return overlaps


for _name in ("shares_memory", "may_share_memory"):
    native(_name)(_by_outlines(getattr(numpy, _name)))
