"""numpy.fft, which runs in NumPy on the host."""

from ._namespace import mirror_module

__getattr__ = mirror_module(globals(), "fft")
