"""The names of a module: berth's where it has them, and otherwise NumPy's."""

import importlib
import types
from collections.abc import Callable
from typing import Any

import numpy

from ._dispatch import NATIVE, on_host
from ._ufunc_objects import ufunc_for


def mirror_module(names: dict[str, Any], submodule: str = "") -> Callable[[str], Any]:
    """Fills a module's globals, and gives its __getattr__."""
    prefix = f"{submodule}." if submodule else ""
    original = importlib.import_module(f"numpy.{prefix}".rstrip("."))
    for name, function in NATIVE.items():
        if name.rpartition(".")[0] == submodule:
            names[name.removeprefix(prefix)] = function
    names["__all__"] = [*original.__all__, *names.get("__all__", ())]
    names["__dir__"] = lambda: sorted({*names["__all__"], *(n for n in names if n[:2] == "__")})

    def get(name: str) -> Any:
        if name.startswith("__") and name != "__array_api_version__":
            raise AttributeError(f"module {names['__name__']!r} has no attribute {name!r}")
        if prefix + name == "testing":  # which takes long to import
            return importlib.import_module(".testing", __package__)
        value = getattr(original, name)
        if isinstance(value, numpy.ufunc):
            value = ufunc_for(value)
        elif callable(value) and not isinstance(value, type | types.ModuleType):
            value = on_host(prefix + name, value)
        names[name] = value
        return value

    return get
