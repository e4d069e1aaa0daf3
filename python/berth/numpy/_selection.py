"""Reading and writing the elements of an array that indices select."""

from typing import NamedTuple

from ._core import Array, Shape, new_like, require, run, sequence


def positions_in_origin(mirror: Array) -> Array:
    shape, steps = mirror.shape, mirror._steps
    first = sequence(shape[0], mirror._origin[1], steps[0])
    return first if len(shape) == 1 else first[:, None] + sequence(shape[1], 0, steps[1])


class Selection(NamedTuple):
    """Elements of an array: along an axis or, if that is None, by position."""

    a: Array
    axis: int | None
    indices: Array

    @property
    def shape(self) -> Shape:
        if self.axis is None:
            return self.indices.shape
        count = self.indices.size
        return (self.a.shape[0], count) if self.axis else (count, self.a.shape[1])

    @property
    def along(self) -> str:
        return "ALL" if self.axis is None else "EACH_COL" if self.axis else "EACH_ROW"

    def read(self, order: str = "C") -> Array:
        out = new_like(self.a, self.shape, order)
        run("take", out, self.along, self.indices, self.a)
        if self.a._bounds is not None:
            out._bounds = self.a._bounds
        return out

    def write(self, value: Array, combine: str = "REPLACE") -> None:
        if origin := self.a._origin:
            located = self._replace(a=positions_in_origin(self.a)).read()
            return Selection(origin[0], None, located).write(value, combine)
        value = fitted(value, self.shape)
        if value.ndim == 1 and len(self.shape) == 2:
            value = value[None]
        if value._stored is not self.a._stored:  # they are booleans
            stored = new_like(self.a, value.shape)
            run("unary", stored, "COPY", value)
            value = stored
        run("put", self.a, self.along, self.indices, value, combine)


def select(a: Array, axis: int, indices: Array) -> Selection:
    require(a.ndim + indices.ndim <= 3)
    return Selection(a, axis if a.ndim == 2 else None, indices)


def fitted(value: Array, shape: Shape) -> Array:
    """Without any leading axes that the shape lacks."""
    while value.ndim > len(shape):
        require(shape and len(value) == 1)
        value = value[0]
    require(
        all(own in (1, side) for own, side in zip(value.shape[::-1], shape[::-1], strict=False))
    )
    return value
