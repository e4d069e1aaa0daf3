"""numpy.random, whose default_rng draws uniform and normal numbers in berth."""

import math
import threading
from typing import Any

import numpy

from ._core import DOUBLE, dtype_of, ndarray, new, number, require, run, shape_of
from ._dispatch import Function, as_numpys, fall_back, on_host, stand_in
from ._namespace import mirror_module
from ._reductions import all_
from ._ufuncs import isfinite, values

_SHARED = (numpy.random.BitGenerator, numpy.random.Generator, numpy.random.RandomState)

_drawing = threading.Lock()


def _numpys_method(name: str) -> Function:
    return lambda self, *given, **named: getattr(self._host, name)(*given, **named)


def _drawing_method(name: str, own: Function) -> Function:
    return stand_in(f"random.{name}", _numpys_method(name), own)


def _shuffle(original: Function, x: Any, *arguments: Any, **keywords: Any) -> None:
    """A list must reach NumPy as itself, and an array as NumPy's, or its rows are swapped badly."""
    if type(x) is ndarray:
        fall_back("random.shuffle", original, (x, *arguments), keywords, updates=True)
    else:
        original(x, *arguments, **keywords)


def _size_for(size: Any, out: Any) -> Any:
    return numpy.shape(out) if size is None and out is not None else size


class Generator(numpy.random.Generator):
    """Its uniform and normal numbers are berth's stream for the seed, which is not NumPy's. The
    rest of its methods are those of a generator of NumPy's.
    """

    def __init__(self, bit_generator: numpy.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        self._host = numpy.random.Generator(bit_generator)
        self._seed, self._position = int(bit_generator.random_raw()), 0

    def _draw(self, distribution: str, size: Any, dtype: Any) -> Any:
        require(dtype_of(dtype).kind == "f")
        out = new(shape_of(() if size is None else size), dtype_of(dtype))
        with _drawing:
            first, self._position = self._position, self._position + out.size
        run("random", out, distribution, self._seed, first)
        return number(out) if size is None else out

    def _shifted(self, distribution: str, start: Any, scale: Any, size: Any) -> Any:
        shape = numpy.broadcast_shapes(numpy.shape(start), numpy.shape(scale))
        if size is not None:
            require(numpy.broadcast_shapes(shape, shape_of(size)) == shape_of(size))
        drawn = self._draw(distribution, (shape or None) if size is None else size, DOUBLE)
        return drawn * scale + start

    def _uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        low, high = values(low, high)
        width = high * 1.0 - low
        require(
            all_(isfinite(width) & (width >= 0))
            if type(width) is ndarray
            else 0 <= width < math.inf
        )
        return self._shifted("UNIFORM", low, width, size)

    def _normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        loc, scale = values(loc, scale)
        require(all_(scale >= 0) if type(scale) is ndarray else scale >= 0)
        return self._shifted("NORMAL", loc, scale, size)

    def spawn(self, n_children: int) -> list[numpy.random.Generator]:
        return [Generator(child) for child in self._host.bit_generator.spawn(n_children)]

    _random = _drawing_method("random", lambda self, *given: self._draw("UNIFORM", *given))
    _standard_normal = _drawing_method(
        "standard_normal", lambda self, *given: self._draw("NORMAL", *given)
    )
    uniform = _drawing_method("uniform", _uniform)
    normal = _drawing_method("normal", _normal)

    def random(self, size: Any = None, dtype: Any = DOUBLE, out: Any = None) -> Any:
        return self._random(_size_for(size, out), dtype, out=out)

    def standard_normal(self, size: Any = None, dtype: Any = DOUBLE, out: Any = None) -> Any:
        return self._standard_normal(_size_for(size, out), dtype, out=out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        _shuffle(self._host.shuffle, x, axis)

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (numpy.random.PCG64(0),), (self.bit_generator, self._seed, self._position)

    def __setstate__(self, state: Any) -> None:
        bit_generator, self._seed, self._position = state
        super().__init__(bit_generator)
        self._host = numpy.random.Generator(bit_generator)


for _name in dir(numpy.random.Generator):
    if not _name.startswith("_") and _name not in (*vars(Generator), "bit_generator"):
        setattr(Generator, _name, on_host(f"random.{_name}", _numpys_method(_name)))


class RandomState(numpy.random.RandomState):
    """It gives NumPy's arrays, as the libraries that it is handed to expect."""

    def shuffle(self, x: Any) -> None:
        _shuffle(super().shuffle, x)

    def permutation(self, x: Any) -> Any:
        return super().permutation(as_numpys(x))

    def __reduce__(self) -> tuple[Any, ...]:
        return RandomState, (self._bit_generator,), self.get_state(legacy=False)


def shuffle(x: Any) -> None:
    _shuffle(numpy.random.shuffle, x)


def default_rng(seed: Any = None) -> Generator:
    if isinstance(seed, Generator):
        return seed
    seed = numpy.asarray(seed) if type(seed) is ndarray and seed.ndim else seed
    seed = number(seed) if type(seed) is ndarray else seed
    source = numpy.random.default_rng(seed).bit_generator
    state, made = source.state, Generator(source)
    if not isinstance(seed, _SHARED):  # so the rest starts where NumPy's does
        source.state = state
    return made


__getattr__ = mirror_module(globals(), "random")
