"""The operators, for whatever the extension leaves to Python."""

import operator
from typing import Any

import numpy

from ._core import Array, ndarray, require, to_host
from ._dispatch import Function, fall_back
from ._ufunc_objects import ufunc_for

# By the names in Python's module `operator`.
_UFUNCS = {
    name: ufunc_for(getattr(numpy, ufunc))
    for name, ufunc in {
        "add": "add",
        "sub": "subtract",
        "mul": "multiply",
        "truediv": "divide",
        "floordiv": "floor_divide",
        "mod": "remainder",
        "divmod": "divmod",
        "pow": "power",
        "matmul": "matmul",
        "and": "bitwise_and",
        "or": "bitwise_or",
        "xor": "bitwise_xor",
        "lshift": "left_shift",
        "rshift": "right_shift",
        "lt": "less",
        "le": "less_equal",
        "eq": "equal",
        "ne": "not_equal",
        "gt": "greater",
        "ge": "greater_equal",
        "neg": "negative",
        "pos": "positive",
        "abs": "absolute",
        "invert": "invert",
    }.items()
}


def operate(name: str, *operands: Any) -> Any:
    """A name that begins with an extra i is in place."""
    in_place = name not in _UFUNCS
    ufunc = _UFUNCS[name[1:] if in_place else name]
    python = divmod if name == "divmod" else getattr(operator, f"__{name}__")
    if any(isinstance(v, list | tuple | str) for v in operands) and any(
        getattr(v, "_is_scalar", False) for v in operands
    ):  # an integer repeats a sequence
        return python(*(to_host(v) if type(v) is ndarray else v for v in operands))
    try:
        require(name != "imatmul" or numpy.ndim(operands[1]) == 2)
        return ufunc.apply(*operands, out=operands[0] if in_place else None)
    except TypeError:
        pass
    return fall_back(ufunc.__name__, python, operands, {}, updates=in_place)


def _methods_for(name: str) -> dict[str, Function]:
    def in_place(self: Array, other: Any) -> Any:
        return NotImplemented if self._is_scalar else operate(f"i{name}", self, other)

    return {
        f"__{name}__": lambda self, other: operate(name, self, other),
        f"__r{name}__": lambda self, other: operate(name, other, self),
        f"__i{name}__": in_place,
    }


# Those that the extension has no part in.
METHODS: dict[str, Function] = {
    "__pos__": lambda self: operate("pos", self),
    "__invert__": lambda self: operate("invert", self),
    "__imatmul__": _methods_for("matmul")["__imatmul__"],
}
for _name in ("floordiv", "divmod", "xor", "lshift", "rshift"):
    METHODS |= _methods_for(_name)
del METHODS["__idivmod__"]
