"""The table of steps from Python: which libraries run which steps, their sizes and targets."""

import contextlib
import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

from peer.report import Row, format_row, judged_row
from peer.runner import Data, Outcome, runner_for
from peer.steps import CHAINS, OTHER_CHAINS, PRODUCTS, STEPS
from peer.worker import Worker, WorkerError

GPU_RIVALS = ["jax.jit", "PyTorch", "CuPy"]
RIVALS = {
    "chains": ["jax.jit"],
    "first": [],
    "products": GPU_RIVALS,
    "small": [*GPU_RIVALS, "NumPy"],
    "memory": [],
    "cpu": ["jax.jit CPU", "NumPy"],
}

# Widest first: JAX never gives device memory back, but reuses it for anything smaller.
PRODUCT_TARGETS = {1000: 1.4, 500: 1.7, 200: 1.7, 50: 1.4}
TOLERANCES = {"float64": 1e-9, "float32": 1e-4}
QUICK_ROWS, QUICK_COLS_DIVISOR = 300, 10
SETTLE_SECONDS = 0.1  # for the threads of a library on the CPU to stop spinning


def disagreement(outcomes: dict[str, Outcome], dtype: str) -> str:
    """Empty if the results are finite and alike."""
    first, expected = next((name, outcome.values) for name, outcome in outcomes.items())
    for name, outcome in outcomes.items():
        if outcome.values.shape != expected.shape:
            return f"wrong result: {name} and {first} differ in shape"
        gap = abs(outcome.values - expected).max() / abs(expected).max()
        if not gap <= TOLERANCES[dtype]:
            return f"wrong result: {name} and {first} differ by {gap:.1e}"
    return ""


class Table:
    def __init__(self, libraries: list[str], steps: list[str], quick: bool) -> None:
        self.libraries, self.steps, self.quick = libraries, steps, quick
        self.workers: dict[str, Worker] = {}
        self.versions: dict[str, str] = {}
        self.missing: set[str] = set()
        self.rows: list[Row] = []
        self.part = ""

    def is_chosen(self, library: str) -> bool:
        return library.split()[0] in self.libraries and library not in self.missing

    def worker(self, library: str) -> Worker:
        """Starts it anew if it has crashed."""
        if library not in self.workers or not self.workers[library].process.is_alive():
            self.workers[library] = Worker(functools.partial(runner_for, library, self.quick))
        return self.workers[library]

    def stop(self, prefix: str = "") -> None:
        for library in [name for name in self.workers if name.startswith(prefix)]:
            self.workers.pop(library).stop()

    def start(self, libraries: list[str]) -> None:
        """They start side by side, and are all idle before anything is timed."""
        started = {name: self.worker(name) for name in libraries if self.is_chosen(name)}
        for name, worker in started.items():
            try:
                self.versions[name] = worker.ask("version")
            except WorkerError as error:
                self.versions[name] = str(error)
                self.missing.add(name)
        print(", ".join(f"{name} {self.versions[name]}" for name in started), flush=True)

    def data(self, m: int, n: int, dtype: str = "float64", column_major: bool = False) -> Data:
        if self.quick:
            m, n = QUICK_ROWS, n // QUICK_COLS_DIVISOR
        return Data(m, n, dtype, column_major)

    def add(self, name: str, target: float | None, complete: bool = True, **fields: Any) -> None:
        row = judged_row(self.part, name, None if self.quick else target, complete, **fields)
        self.rows.append(row)
        print(format_row(row), flush=True)

    def measure(
        self, libraries: list[str], data: Data, steps: list[str], method: str = "measure"
    ) -> Iterator[tuple[str, dict[str, Outcome | str]]]:
        """Each step, with each library's outcome or why it has none."""
        steps = [step for step in steps if step in self.steps]
        loaded: dict[str, Worker] = {}
        for step in steps:
            found: dict[str, Outcome | str] = {}
            for library in filter(self.is_chosen, libraries):
                worker = self.worker(library)
                try:
                    if loaded.get(library) is not worker:
                        worker.ask("load", data, steps)
                        if method == "call_once":
                            worker.ask("fill_cache")
                        loaded[library] = worker
                    found[library] = worker.ask(method, step)
                except WorkerError as error:
                    found[library] = str(error)
                if worker.hung:  # each further try would cost as long
                    self.missing.add(library)
                if library.endswith(("CPU", "NumPy")) and not self.quick:
                    time.sleep(SETTLE_SECONDS)
            yield step, found
        for worker in loaded.values():
            with contextlib.suppress(WorkerError):
                worker.ask("unload")

    def compare(
        self,
        name: str,
        data: Data,
        found: dict[str, Outcome | str],
        libraries: list[str],
        target: float | None,
    ) -> None:
        """The first of `libraries` against the fastest of the rest."""
        own, *rivals = libraries
        outcomes = {key: found[key] for key in libraries if key in found}
        if not outcomes:
            return
        good = {key: value for key, value in outcomes.items() if isinstance(value, Outcome)}
        notes = [f"{key}: {value}" for key, value in outcomes.items() if isinstance(value, str)]
        error = notes[0] if own in outcomes and own not in good else ""
        notes += [outcome.note for outcome in good.values() if outcome.note]
        seconds = [good[rival].timing["seconds"] for rival in rivals if rival in good]
        self.add(
            f"{name} {data.m}x{data.n}"
            + " f32" * (data.dtype == "float32")
            + " col" * data.column_major,
            target,
            complete=len(seconds) == len(rivals),
            times={key: outcome.timing for key, outcome in good.items()},
            figure=min(seconds) / good[own].timing["seconds"] if seconds and own in good else None,
            note="; ".join(notes + ["unchecked"] * (len(good) == 1)),
            error=error or (disagreement(good, data.dtype) if good else ""),
        )

    def against_rivals(self, data: Data, steps: list[str], target: float) -> None:
        libraries = ["berth", *RIVALS[self.part]]
        for step, found in self.measure(libraries, data, steps):
            self.compare(step, data, found, libraries, target)

    def chains(self) -> None:
        first = len(self.rows)
        for size, dtype in itertools.product([(10**5, 100), (10**6, 200)], TOLERANCES):
            steps = [step for step in CHAINS + OTHER_CHAINS if STEPS[step].dtype == dtype]
            self.against_rivals(self.data(*size, dtype), steps, 0.85)
        figures = [row["figure"] for row in self.rows[first:] if row["figure"] and not row["error"]]
        if figures:
            complete = len(figures) == 2 * len(CHAINS + OTHER_CHAINS)
            mean = statistics.geometric_mean(figures)
            self.add(f"geometric mean of {len(figures)}", 1, complete, figure=mean)

    def first(self) -> None:
        libraries, data = ["berth", "berth unfused"], self.data(10**6, 200)
        for step, found in self.measure(libraries, data, CHAINS, "call_once"):
            self.compare(step, data, found, libraries, 2)

    def products(self) -> None:
        for n, column_major in itertools.product(PRODUCT_TARGETS, [False, True]):
            data = self.data(10**6, n, column_major=column_major)
            self.against_rivals(data, PRODUCTS, 1.1 if column_major else PRODUCT_TARGETS[n])

    def small(self) -> None:
        self.against_rivals(self.data(2000, 50), PRODUCTS + CHAINS, 1.5)

    def memory(self) -> None:
        """A peak never falls, so each chain has a process of its own."""
        data = self.data(10**6, 200)
        x_bytes = 8 * data.m * data.n
        for step in [step for step in CHAINS if step in self.steps and self.is_chosen("berth")]:
            name, worker = f"{step} {data.m}x{data.n}", self.worker("berth")
            try:
                worker.ask("load", data, [step])
                note = f"inputs {worker.ask('peak_bytes') / x_bytes:.2f}x"
                worker.ask("call_once", step)
                self.add(name, 1.1, figure=worker.ask("peak_bytes") / x_bytes, note=note)
            except WorkerError as error:
                self.add(name, None, error=str(error))
            self.stop("berth")

    def cpu(self) -> None:
        data = self.data(10**5, 100)
        for step, found in self.measure(["berth CPU", *RIVALS["cpu"]], data, PRODUCTS + CHAINS):
            self.compare(step, data, found, ["berth CPU", "jax.jit CPU"], 0.9)
            self.compare(step, data, found, ["berth CPU", "NumPy"], 10 if step in CHAINS else None)

    def run(self, parts: list[str], save: Callable[[], None]) -> None:
        """berth starts each part afresh, with an empty memory cache and no compiled kernel."""
        try:
            own = ["berth CPU" if part == "cpu" else "berth" for part in parts]
            self.start(own + [rival for part in parts for rival in RIVALS[part]])
            for self.part in parts:
                start = time.perf_counter()
                print(f"[{self.part}]", flush=True)
                if self.part == "cpu" or "berth" not in self.missing:
                    getattr(self, self.part)()
                self.stop("berth")
                save()
                print(f"{self.part} took {time.perf_counter() - start:.0f} s", flush=True)
        finally:
            self.stop()
