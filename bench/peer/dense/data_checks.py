"""Checks samples of a data operation's results, whichever library made them, against X on the host.

Positions count row by row, so a result's layout, and whether it is flat, do not matter.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy

from peer.dense.cells import Cell
from peer.dense.indices import indices_of
from peer.jobs import Array

DIVISOR = 0.375  # of `mod`; exact in both types

PROBES, RANDOM_PROBES = 12, 200
LONG_LINE_ELEMENTS = CHUNK_ELEMENTS = 1 << 20
ROUNDINGS_A_TERM = 8

FORMULAS: dict[str, Callable[[float], float]] = {
    "where": abs,
    "round": round,
    "log1p": math.log1p,
    "tanh": math.tanh,
    "mod": lambda a: a % DIVISOR,
}


def expect(holds: bool, what: str) -> None:
    if not holds:
        raise ArithmeticError(f"wrong result: {what}")


def element(result: Array, position: int) -> float:
    return float(result[tuple(map(int, numpy.unravel_index(position, tuple(result.shape))))])


def probes(count: int, wanted: int = PROBES) -> list[int]:
    """The last of `count`, and then others at random."""
    drawn = numpy.random.default_rng(count).integers(count, size=wanted - 1)
    return list(dict.fromkeys([count - 1, *drawn.tolist()]))


def by_chunks(function: Callable[[Array], float], *blocks: Array) -> list[float]:
    """A pass over a long line would take one core as long as a whole row of the table."""
    chunks = []
    for block in blocks:
        count = min(len(block), math.ceil(block.size / CHUNK_ELEMENTS))
        chunks += numpy.array_split(block, count) if count else []
    if len(chunks) <= len(blocks):
        return list(map(function, chunks))
    with ThreadPoolExecutor() as threads:
        return list(threads.map(function, chunks))


def count_where(test: Callable[[Array], Array], *blocks: Array) -> float:
    return sum(by_chunks(lambda chunk: int(numpy.count_nonzero(test(chunk))), *blocks))


def leading(line: Array, count: int) -> list[Array]:
    """The blocks that hold the first `count` positions."""
    rows, rest = divmod(count, line.shape[1])
    return [line[:rows], line[rows : rows + 1, :rest]]


class Checks:
    """Each check takes the results of one call."""

    def __init__(self, cell: Cell, x: Array) -> None:
        self.cell, self.x = cell, x

    def expect_close(self, out: Array, position: int, expected: float, terms: int = 1) -> None:
        found = element(out, position)
        rounding = ROUNDINGS_A_TERM * float(numpy.finfo(self.x.dtype).eps)
        close = abs(found - expected) <= rounding * max(terms, abs(expected))
        expect(close, f"{found} at {position}, not {expected}")

    def lines(self) -> Iterator[tuple[int, Array, range]]:
        """Some lines along the axis: each one's number, its block of X, and its positions."""
        m, n = self.x.shape
        count = {"all": 1, "row": m, "col": n}[self.cell.variant]
        for i in probes(count, 1 if m * n // count > LONG_LINE_ELEMENTS else 3):
            if self.cell.variant == "row":
                yield i, self.x[i : i + 1], range(i * n, (i + 1) * n)
            elif self.cell.variant == "col":
                yield i, self.x[:, i : i + 1], range(i, m * n, n)
            else:
                yield i, self.x, range(m * n)

    def function(self, out: Array) -> None:
        for p in probes(self.x.size):
            self.expect_close(out, p, FORMULAS[self.cell.operation](float(self.x.flat[p])))

    where = round = log1p = tanh = mod = function

    def sequence(self, out: Array) -> None:
        for p in probes(self.x.size):
            self.expect_close(out, p, p)

    def draws(self, out: Array, mean: float, deviation: float) -> Array:
        """The mean and the deviation are each allowed more than six standard errors."""
        drawn = numpy.array([element(out, p) for p in probes(self.x.size, RANDOM_PROBES)])
        errors = abs(drawn.mean() - mean), abs(drawn.std() - deviation)
        close = all(error < 6.5 * deviation / math.sqrt(len(drawn)) for error in errors)
        expect(close, f"a mean of {drawn.mean()} and a deviation of {drawn.std()}")
        return drawn

    def uniform(self, out: Array) -> None:
        drawn = self.draws(out, 0.5, math.sqrt(1 / 12))
        expect(drawn.min() >= 0 and drawn.max() <= 1, "a number outside [0, 1]")

    def normal(self, out: Array) -> None:
        self.draws(out, 0, 1)

    def find(self, positions: Array) -> None:
        count, expected = positions.shape[0], count_where(lambda a: a > 0, self.x)
        expect(count == expected, f"{count} positions, not {expected}")
        k = count // 3
        p = int(element(positions, k))
        before = count_where(lambda a: a > 0, *leading(self.x, p))
        expect(before == k and self.x.flat[p] > 0, f"position {p} at {k}")

    def reshape(self, out: Array) -> None:
        m, n = self.x.shape
        for p in probes(self.x.size):
            row, col = divmod(p, m)
            expected = (
                self.x.flat[p] if self.cell.variant == "row" else self.x.T.flat[col * n + row]
            )
            self.expect_close(out, p, expected)

    def diagonal(self, out: Array) -> None:
        """The vector that is put on a diagonal is X's own."""
        n = self.cell.n
        for i in probes(n):
            if self.cell.variant == "read":
                self.expect_close(out, i, self.x[i, i])
            else:
                self.expect_close(out, i * n + i, self.x[i, i])
                self.expect_close(out, i * n + (i + 1) % n, 0)

    def argmax(self, indices: Array) -> None:
        for i, line, _ in self.lines():
            k = int(element(indices, i))
            is_largest = 0 <= k < line.size and line.flat[k] == max(by_chunks(numpy.max, line))
            expect(is_largest, f"index {k} for line {i}")

    def scan(self, out: Array) -> None:
        for _, line, positions in self.lines():
            k = line.size * 2 // 3
            sums = by_chunks(lambda a: a.sum(dtype="float64"), *leading(line, k + 1))
            self.expect_close(out, positions[k], sum(sums), k + 1)

    def expect_rank(self, line: Array, value: float, rank: int) -> None:
        below, up_to = (
            count_where(test, line) for test in (lambda a: a < value, lambda a: a <= value)
        )
        expect(below <= rank < up_to, f"{value} has rank {below}, not {rank}")

    def sort(self, out: Array, indices: Array = None) -> None:
        for _, line, positions in self.lines():
            k = line.size * 2 // 3
            value = element(out, positions[k])
            self.expect_rank(line, value, k)
            if indices is not None:
                was = int(element(indices, positions[k]))
                expect(0 <= was < line.size and line.flat[was] == value, f"index {was} at {k}")

    argsort = sort

    def moved(self, position: int, cols: int, source: Callable[[int], Array]) -> Array:
        """The elements of X that reach a position, where `source` says whence a line comes."""
        row, col = divmod(position, cols)
        if self.cell.variant == "row":
            return self.x[source(row), col]
        if self.cell.variant == "col":
            return self.x[row, source(col)]
        return self.x.flat[source(position)]

    def take(self, out: Array) -> None:
        for p in probes(self.x.size):
            self.expect_close(out, p, self.moved(p, self.cell.n, indices_of(self.cell).at))

    def put(self, out: Array) -> None:
        """After one call, on zeros."""
        indices = indices_of(self.cell)
        for p in probes(math.prod(indices.out_shape), 4):
            terms = self.moved(p, indices.out_shape[1], indices.sources)
            self.expect_close(out, p, terms.sum(dtype="float64"), len(terms))

    accumulate = table = put
