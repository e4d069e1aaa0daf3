"""Loads a script on any library, makes its data, and compares its results."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peer.jobs import Array, numpy

Result = dict[str, Array]

FOLDER = Path(__file__).resolve().parents[3] / "examples" / "numpy"
IMPORT_LINE = "\nimport numpy as np\n"

# Each script, with the members of Inputs that its function takes.
SCRIPTS = {
    "clean": ["damaged"],
    "ridge": ["x", "amounts"],
    "logistic": ["x", "answers"],
    "softmax": ["x", "classes"],
    "kmeans": ["x"],
    "pca": ["x"],
    "mixture": ["x"],
    "nmf": ["x"],
    "network": ["x", "amounts"],
    "huber": ["x", "amounts"],
}

GROUPS = 5
CHUNK_ELEMENTS = 1 << 20
TOLERANCES = {"float64": 1e-8, "float32": 2e-2}


def load(script: str, module: str) -> Callable[..., Result]:
    """The script's function, which has the script's name, with `module` imported as np."""
    path = FOLDER / f"{script}.py"
    source = path.read_text(encoding="utf-8")
    if source.count(IMPORT_LINE) != 1:
        raise ValueError(f"{path} must have the line {IMPORT_LINE.strip()!r} once")
    names: dict[str, Any] = {"__name__": script}
    code = compile(source.replace(IMPORT_LINE, f"\nimport {module} as np\n"), path, "exec")
    exec(code, names)  # noqa: S102 - the source is one of this project's examples
    return names[script]


@dataclass(frozen=True)
class Shape:
    rows: int
    cols: int
    dtype: str = "float64"
    order: str = "C"

    @property
    def size_bytes(self) -> int:
        return self.rows * self.cols * (4 if self.dtype == "float32" else 8)

    def __str__(self) -> str:
        words = [f"{self.rows}x{self.cols}"]
        return " ".join(words + ["f32"] * (self.dtype == "float32") + ["col"] * (self.order == "F"))


class Inputs:
    """Host arrays that follow from the shape alone, so that every process makes the same.

    The rows of x are positive, and lie in five overlapping groups. The first five are one from each.
    """

    def __init__(self, shape: Shape) -> None:
        np = numpy()
        self.shape = shape
        random = np.random.default_rng(0)
        self.centres = 5 + random.normal(0, 4 / shape.cols**0.5, (GROUPS, shape.cols))
        self.weights = random.normal(0, 1 / shape.cols**0.5, shape.cols)

        self.x = np.empty((shape.rows, shape.cols), shape.dtype, shape.order)
        self.damaged = np.empty_like(self.x)  # with gaps and outliers
        self.amounts = np.empty(shape.rows, shape.dtype)  # linear in x, with heavy-tailed noise
        self.answers = np.empty_like(self.amounts)  # 0 or 1
        self.classes = np.empty(shape.rows, np.int64)  # the group, for nine rows in ten

        step = max(GROUPS, CHUNK_ELEMENTS // shape.cols)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(functools.partial(self.fill, count=step), range(0, shape.rows, step)))

    def fill(self, first: int, count: int) -> None:
        np = numpy()
        rows, count = slice(first, first + count), min(count, self.shape.rows - first)
        random = np.random.default_rng([1, first])
        groups = random.integers(GROUPS, size=count)
        groups[:GROUPS] = np.arange(GROUPS)[:count]
        x = abs(self.centres[groups] + random.standard_normal((count, self.shape.cols)))
        score = ((x - self.centres.mean(axis=0)) * self.weights).sum(axis=1)

        self.x[rows] = x
        self.amounts[rows] = 3 + score + 0.3 * random.standard_t(3, count)
        self.answers[rows] = 2 * score > random.logistic(size=count)
        self.classes[rows] = (groups + (random.random(count) < 0.1)) % GROUPS
        x.flat[random.integers(x.size, size=x.size // 500)] *= 100
        x.flat[random.integers(x.size, size=x.size // 25)] = np.nan
        self.damaged[rows] = x

    def of(self, script: str) -> list[Array]:
        return [getattr(self, name) for name in SCRIPTS[script]]


def disagreement(found: Result, expected: Result, dtype: str) -> str:
    """Empty if each member is finite, and near the expected one beside its largest element."""
    for name, wanted in expected.items():
        if found[name].shape != wanted.shape:
            return f"{name} has the shape {found[name].shape}, not {wanted.shape}"
        gap, size = abs(found[name] - wanted).max(), abs(wanted).max()
        if not gap <= TOLERANCES[dtype] * size:
            return f"{name} is off by {gap:.1e} in {size:.1e}"
    return ""
