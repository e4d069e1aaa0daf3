"""numpy.linalg."""

from ._namespace import mirror_module

__getattr__ = mirror_module(globals(), "linalg")
