"""Views that are no windows, such as a[::2]: the cheapest way to their elements in the origin."""

from ._core import Array, as_line, is_line, new_like, reshaped, run, sequence, spread, with_axes
from ._selection import Selection, positions_in_origin


def _locate_line(line: Array, memory: Array, offset: int) -> Array | Selection:
    count, step, width = line.size, line._steps[0], memory.shape[1]
    top, left = divmod(offset, width)
    if step % width == 0:
        whole, first, step = memory[:, left], top, step // width
    elif 0 <= left + (count - 1) * step < width:
        whole, first = memory[top], left
    elif step == 1 and left == count % width == 0:
        return memory[top : top + count // width]
    else:
        whole, first = memory, offset
    if whole.ndim == 1 and (step == 1 or count == 1):
        return whole[first : first + count]
    return Selection(whole, None, sequence(count, first, step))


def _locate_grid(grid: Array, memory: Array, offset: int) -> Array | Selection:
    (rows, cols), (down, across), width = grid.shape, grid._steps, memory.shape[1]
    top, left = divmod(offset, width)
    if down % width == 0 and across == 1 and left + cols <= width:
        band = memory[:, left : left + cols]
        if down == width:
            return band[top : top + rows]
        return Selection(band, 0, sequence(rows, top, down // width))
    if down == width and 0 <= left + (cols - 1) * across < width:
        return Selection(memory[top : top + rows], 1, sequence(cols, left, across))
    if (down, across) == (cols, 1) and left + grid.size <= width:
        return memory[top, left : left + grid.size]
    if (down, across) == (cols, 1) and left == grid.size % width == 0:
        return memory[top : top + grid.size // width]
    return Selection(memory, None, positions_in_origin(grid))


def _upright(a: Array, mirror: Array) -> Array:
    """Seen so that an array like the mirror is a line, or lies row by row."""
    if is_line(mirror.shape):
        return as_line(a)
    a = with_axes(a, 2)
    return a.T if mirror._order == "F" else a


def _locate(mirror: Array, memory: Array, offset: int) -> Array | Selection:
    """A window with the same elements row by row, or else a selection of the same shape."""
    upright = _upright(mirror, mirror)
    return (_locate_line if upright.ndim == 1 else _locate_grid)(upright, memory, offset)


def read(mirror: Array) -> Array:
    """A new array of the mirror's shape and order."""
    origin, out = mirror._origin, new_like(mirror, mirror.shape, mirror._order)
    if not out.size:
        return out
    sides = zip(mirror.shape, mirror._steps, strict=True)
    distinct = [slice(1 if side > 1 and not step else None) for side, step in sides]
    if slice(1) in distinct:
        out[...] = mirror[tuple(distinct)]
        return out
    found, target = _locate(mirror, *origin), _upright(out, mirror)
    if isinstance(found, Selection):
        run("take", target, found.along, found.indices, found.a)
    else:
        run("reshape", target, found, "ROW_MAJOR")
    return out


def write(mirror: Array, value: Array) -> None:
    origin = mirror._origin
    if not mirror.size:
        return
    found, value = _locate(mirror, *origin), _upright(value, mirror)
    if isinstance(found, Selection):
        found.write(value)
        return
    shape = _upright(mirror, mirror).shape
    if found.shape != shape:
        value = reshaped(spread(value, shape), found.shape, "C")
    found[...] = value
