"""What is measured: each row's operation, size and target, and what a measurement gives."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from peer.jobs import AXES, Array
from peer.timing import Timing

DATA_BYTES, QUICK_DATA_BYTES = 1 << 30, 1 << 14
WIDTHS, QUICK_WIDTHS = [3, 100, 4099], [17]
SIDES, QUICK_SIDES = [32, 64, 128, 256, 512, 1024, 2048], [32]
QUICK_DIVISOR, QUICK_LIMITED_SIDE = 128, 384

ELEMENTWISE = ["where", "sequence", "uniform", "normal", "round", "log1p", "tanh", "mod"]
ALONG_AN_AXIS = ["argmax", "scan", "sort", "argsort", "take", "put", "accumulate"]
DATA_KINDS = [
    *((operation, "") for operation in [*ELEMENTWISE, "find"]),
    *itertools.product(["reshape"], ["row", "col"]),
    *itertools.product(ALONG_AN_AXIS, AXES),
    *itertools.product(["table"], ["all", "row"]),
]
FACTORISATIONS = ["cholesky", "lu", "qr", "eigh", "svd"]

# The operation, the variant, the sides, and the least speed-up.
FACTOR_ROWS = [
    *((name, "resident", n, n, 0.95) for name in ("cholesky", "lu", "eigh") for n in (2048, 8192)),
    ("cholesky", "host", 8192, 8192, 5.0),
    ("lu", "host", 8192, 8192, 2.0),
    ("svd", "gesvd", 3000, 3000, 4.0),
    ("svd", "resident", 10**6, 128, 4.0),
    ("qr", "resident", 10**6, 128, 4.0),
    ("cholesky", "limited", 16384, 16384, 8.0),
]
DATA_TARGET, PLACEMENT_TARGET = 0.9, 1.3


@dataclass(frozen=True)
class Settings:
    build: Path
    folder: Path  # for calibrations
    libraries: list[str]
    quick: bool = False
    calibrated: bool = False
    simulated: bool = False


@dataclass(frozen=True)
class Cell:
    part: str
    operation: str
    variant: str  # an axis, an order, or where the data is
    m: int
    n: int
    target: float
    dtype: str = "float64"
    row_major: bool = True

    @property
    def name(self) -> str:
        words = [self.operation, self.variant, f"{self.m}x{self.n}"]
        words += ["f32"] * (self.dtype == "float32") + ["col-major"] * (not self.row_major)
        return " ".join(filter(None, words))

    def lay_out(self, flat: Array, shape: tuple[int, int] | None = None) -> Array:
        """A view of any library's leading elements, in this layout, and by default this shape."""
        rows, cols = shape or (self.m, self.n)
        leading = flat[: rows * cols]
        return leading.reshape(rows, cols) if self.row_major else leading.reshape(cols, rows).T


@dataclass
class Findings:
    times: dict[str, Timing] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    complete: bool = True  # whether every baseline has a time

    @contextlib.contextmanager
    def of(self, name: str) -> Iterator[None]:
        """A fault of berth's fails the row, but a baseline's only takes that baseline out."""
        try:
            yield
        except Exception as error:
            if name == "berth":
                raise
            self.times.pop(name, None)
            self.notes.append(f"{name}: {error!r:.120}")
            self.complete = False


def data_elements(dtype: str, quick: bool) -> int:
    return (QUICK_DATA_BYTES if quick else DATA_BYTES) // (4 if dtype == "float32" else 8)


def data_cells(dtype: str, widths: list[int] | None, quick: bool) -> list[Cell]:
    count = data_elements(dtype, quick)
    widths = widths or (QUICK_WIDTHS if quick else WIDTHS)
    if max(widths) > count:
        raise ValueError(f"a width of {max(widths)} is more than all {count} elements")
    side = math.isqrt(count)
    return [
        *(Cell("data", *kind, count // n, n, DATA_TARGET) for kind in DATA_KINDS for n in widths),
        *(Cell("data", "diagonal", way, side, side, DATA_TARGET) for way in ("make", "read")),
    ]


def shrunk(cell: Cell) -> Cell:
    if cell.variant == "limited":
        return replace(cell, m=QUICK_LIMITED_SIDE, n=QUICK_LIMITED_SIDE)
    return replace(cell, m=cell.m // QUICK_DIVISOR, n=max(4, cell.n // QUICK_DIVISOR))


def factor_cells(quick: bool) -> list[Cell]:
    cells = [Cell("factors", *row) for row in FACTOR_ROWS]
    return list(map(shrunk, cells)) if quick else cells


def placement_cells(sides: list[int] | None, quick: bool) -> list[Cell]:
    return [
        Cell("placement", operation, "host", n, n, PLACEMENT_TARGET)
        for operation in FACTORISATIONS
        for n in sides or (QUICK_SIDES if quick else SIDES)
    ]
