"""numpy.testing, whose assertions tell arrays and scalars by NumPy's own types."""

import functools
from typing import Any

import numpy.testing

from ._dispatch import as_numpys

__all__ = numpy.testing.__all__


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    original = getattr(numpy.testing, name)
    if not name.endswith(("equal", "close", "less")):
        return original

    @functools.wraps(original)
    def compare(*arguments: Any, **keywords: Any) -> None:
        original(*as_numpys(arguments), **{k: as_numpys(v) for k, v in keywords.items()})

    return compare
