"""Makes the steps' data in one library, and times the steps there."""

import contextlib
import functools
import itertools
import operator
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from peer.jobs import Array, numpy
from peer.libraries import LIBRARIES, Berth, Library
from peer.steps import STEPS
from peer.tally import every_call_runs
from peer.timing import Timing, summarise

BATCH = 20
LEAST_SAMPLES, MOST_SAMPLES = 3, 101
BUDGET_SECONDS = 0.1
SLOW_SECONDS = 0.5  # a batch that takes this long is timed once
CHECKED_ELEMENTS = 1000

# As in harness/timing.c.
COMPILER_QUIET_SECONDS, COMPILER_LIMIT_SECONDS = 1.2, 20


@dataclass(frozen=True)
class Data:
    m: int
    n: int
    dtype: str = "float64"
    column_major: bool = False


@dataclass(frozen=True)
class Outcome:
    timing: Timing
    values: Array  # a sample of the last step's result
    note: str = ""


def run_until_compiled(
    calls: Sequence[Callable[[], object]],
    counters: Callable[[], Mapping[str, int]],
    limit_seconds: float = COMPILER_LIMIT_SECONDS,
) -> None:
    """Makes the calls in turns until berth has compiled no kernel for a while."""
    start = quiet_since = time.perf_counter()
    compiled = counters()["kernels_compiled"]
    while time.perf_counter() < min(quiet_since + COMPILER_QUIET_SECONDS, start + limit_seconds):
        for call in calls:
            call()
        if (latest := counters()["kernels_compiled"]) != compiled:
            compiled, quiet_since = latest, time.perf_counter()


class Runner:
    def __init__(self, library: Library, quick: bool) -> None:
        self.library, self.quick = library, quick
        self.arrays: tuple[Array, ...] = ()

    def version(self) -> str:
        return str(self.library.module.__version__)

    def unload(self) -> None:
        self.arrays = ()
        self.library.trim()

    def load(self, data: Data, names: list[str]) -> None:
        """X is a product of rank 2, so that little is drawn or uploaded. It lies in (0, 1)."""
        self.unload()
        random = numpy().random.default_rng([data.m, data.n])

        def uniform(low: float, high: float, *shape: int) -> Array:
            return random.uniform(low, high, shape).astype(data.dtype)

        left, right = uniform(0.1, 0.7, data.m, 2), uniform(0.1, 0.7, 2, data.n)
        if data.column_major:
            left, right = right.T.copy(), left.T.copy()
        self.arrays = (
            self.library.multiply(left, right),
            self.library.upload(uniform(0, 1, data.m, 1)),
            self.library.upload(uniform(0, 8 / data.n, data.n, 1)),
        )
        for array in self.arrays:
            self.library.wait(array)
        self.functions = {
            name: self.library.prepare(STEPS[name], data.column_major) for name in names
        }

    def run(self, name: str, count: int) -> tuple[float, Array]:
        """The seconds for that many steps from the start, and their result."""
        function, gives_y = self.functions[name], STEPS[name].gives_y
        x, y, w = self.arrays
        start = time.perf_counter()
        for _ in range(count):
            if gives_y:
                y = function(x, y, w)
            else:
                w = function(x, y, w)
        result = y if gives_y else w
        self.library.wait(result)
        return time.perf_counter() - start, result

    def sample(self, result: Array) -> Array:
        values = self.library.download(result).ravel()
        return values[:: -max(1, len(values) // CHECKED_ELEMENTS)].copy()

    def wants_more(self, samples: list[float]) -> bool:
        if self.quick or samples[-1] > SLOW_SECONDS or len(samples) == MOST_SAMPLES:
            return False
        return len(samples) < LEAST_SAMPLES or sum(samples) < BUDGET_SECONDS

    def measure(self, name: str) -> Outcome:
        self.run(name, 2)  # compiles kernels and fills the allocator's cache
        seconds, result = self.run(name, BATCH)
        samples = [seconds]
        while self.wants_more(samples):
            samples.append(self.run(name, BATCH)[0])
        return Outcome(summarise(samples, BATCH), self.sample(result))


class BerthRunner(Runner):
    """Also waits for berth's compiler, and checks that every timed call ran."""

    def __init__(self, library: Berth, quick: bool) -> None:
        super().__init__(library, quick)
        self.berth: Any = library.module
        self.place = library.place
        self.warm = False

    def load(self, data: Data, names: list[str]) -> None:
        super().load(data, names)
        self.warm = False

    def count(self, counter: str) -> int:
        return self.berth.counters()[counter]

    def wait_for_compiler(self) -> None:
        if not self.quick and self.place != "cpu":
            steps = [functools.partial(self.run, name, BATCH) for name in self.functions]
            run_until_compiled(steps, self.berth.counters)

    @contextlib.contextmanager
    def watch(self) -> Iterator[list[str]]:
        """On leaving, the list gets notes on where the work ran and what was compiled."""
        notes: list[str] = []
        before = self.berth.counters()
        with every_call_runs(self.berth.counters, may_fuse=True):
            yield notes
        added = {name: count - before[name] for name, count in self.berth.counters().items()}
        if self.place == "gpu" and added["ops_cpu"]:
            notes.append(f"{added['ops_cpu'] / (added['ops_cpu'] + added['ops_gpu']):.0%} on CPU")
        if added["kernels_compiled"]:
            notes.append("still compiling")

    def measure(self, name: str) -> Outcome:
        if not self.warm:
            self.wait_for_compiler()
            self.warm = True
        with self.watch() as notes:
            outcome = super().measure(name)
        return Outcome(outcome.timing, outcome.values, ", ".join(notes))

    def fill_cache(self) -> None:
        """Fills the memory cache and loads the kernels of ordinary calls, by a chain that is not
        timed. Its results are all kept, so that they take memory whether or not it is fused."""
        x, y, w = self.arrays
        kept = [y @ w.T, x.max(axis=1), x.sum(axis=0)]
        kept += itertools.accumulate([x] * 6, operator.add)
        self.berth.wait()

    def call_once(self, name: str) -> Outcome:
        with self.watch() as notes:
            seconds, result = self.run(name, 1)
        return Outcome(summarise([seconds], 1), self.sample(result), ", ".join(notes))

    def peak_bytes(self) -> int:
        return self.count("peak_device_bytes")


def runner_for(name: str, quick: bool) -> Runner:
    make, environment = LIBRARIES[name]
    os.environ.update(environment)
    library = make()
    return BerthRunner(library, quick) if isinstance(library, Berth) else Runner(library, quick)
