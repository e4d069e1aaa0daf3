"""The indices of take and put. They follow a formula, so that each library makes its own on the
GPU, and a check can tell what lands where without a search."""

import itertools
import math
from dataclasses import dataclass

import numpy

from peer.dense.cells import Cell
from peer.jobs import Array

GOLDEN_SHARE = 0.618034  # steps of this share of the whole keep neighbours far apart
ACCUMULATED_TOGETHER = 4
TABLE_GROUPS = 1000


@dataclass(frozen=True)
class Indices:
    """Index i is i * stride % count % targets, which is a permutation if targets is count."""

    count: int
    stride: int
    targets: int
    shape: tuple[int, int]
    out_shape: tuple[int, int]  # of a put

    def at(self, i: Array) -> Array:
        return i * self.stride % self.count % self.targets

    def sources(self, target: int) -> Array:
        """Every i whose index is `target`."""
        inverse = pow(self.stride, -1, self.count)
        return numpy.arange(target, self.count, self.targets) * inverse % self.count


def indices_of(cell: Cell) -> Indices:
    m, n = cell.m, cell.n
    shape = {"all": (m, n), "row": (m, 1), "col": (n, 1)}[cell.variant]
    count = math.prod(shape)
    strides = itertools.count(math.ceil(count * GOLDEN_SHARE))
    stride = next(stride for stride in strides if math.gcd(stride, count) == 1)
    fewer = {
        "accumulate": math.ceil(count / ACCUMULATED_TOGETHER),
        "table": min(count, TABLE_GROUPS),
    }
    targets = fewer.get(cell.operation, count)
    out_shape = {"all": (targets, 1), "row": (targets, n), "col": (m, targets)}[cell.variant]
    return Indices(count, stride, targets, shape, out_shape)
