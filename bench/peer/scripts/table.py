"""The table of whole scripts: each part's baseline and targets, and the order of its calls."""

import contextlib
import functools
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from peer.report import Row, format_row, judged_row
from peer.runner import Outcome
from peer.scripts.programs import SCRIPTS, Shape, disagreement
from peer.scripts.runner import runner_for
from peer.timing import format_seconds
from peer.worker import Worker, WorkerError


@dataclass(frozen=True)
class Part:
    baseline: str
    least: float | None  # speed-up of any script
    mean: float
    size_bytes: int | None = None  # of X, if it is not small
    limited: bool = False  # berth may hold half of X, and the baseline is timed once


PARTS = {
    "large": Part("CuPy", 1, 2, 1 << 30),
    "small": Part("NumPy", 0.7, 1.2),
    "limited": Part("NumPy", None, 3, 1 << 29, limited=True),
}
PILOT_ROWS = 20_000


def fill_cupys_cache(scripts: list[str], shape: Shape) -> None:
    """CuPy compiles its kernels one by one, and keeps them on disk. So a process for each script
    compiles them side by side, on a small X. A fault here shows in that script's row."""

    def run(script: str) -> None:
        pilot = replace(shape, rows=min(shape.rows, PILOT_ROWS))
        worker = Worker(functools.partial(runner_for, "CuPy", pilot, True))
        with contextlib.suppress(WorkerError):
            worker.ask("call_once", script)
        worker.stop()

    with ThreadPoolExecutor(len(scripts)) as pool:
        list(pool.map(run, scripts))


class ScriptTable:
    def __init__(self, scripts: list[str], libraries: list[str], quick: bool) -> None:
        self.scripts, self.libraries, self.quick = scripts, libraries, quick
        self.workers: dict[str, Worker] = {}
        self.versions: dict[str, str] = {}
        self.rows: list[Row] = []

    def worker(self, library: str) -> Worker:
        """Starts it anew if it has crashed."""
        if library not in self.workers or not self.workers[library].process.is_alive():
            limit_bytes = self.shape.size_bytes // 2 if self.part.limited else None
            make = functools.partial(runner_for, library, self.shape, self.quick, limit_bytes)
            self.workers[library] = Worker(make)
        return self.workers[library]

    def ask(self, library: str, method: str, *arguments: object) -> Any:
        return self.worker(library).ask(method, *arguments)

    def stop(self) -> None:
        while self.workers:
            self.workers.popitem()[1].stop()

    def start(self) -> None:
        """They make their data side by side. Raises OSError if berth cannot start."""
        baseline = self.part.baseline
        self.worker("berth")
        self.has_baseline = False
        if baseline in self.libraries:
            try:
                self.versions[baseline] = self.ask(baseline, "version")
                self.has_baseline = True
            except WorkerError as error:
                self.versions[baseline] = str(error)
        try:
            self.versions["berth"] = self.ask("berth", "version")
        except WorkerError as error:
            raise OSError(f"cannot start berth: {error}") from None
        self.is_judged = self.ask("berth", "has_real_gpu") and not self.quick
        print(", ".join(f"{name} {self.versions[name]}" for name in self.workers), flush=True)
        if baseline == "CuPy" and self.has_baseline and not self.quick:
            fill_cupys_cache(self.scripts, self.shape)

    def add(self, name: str, target: float | None, complete: bool, **fields: Any) -> None:
        row = judged_row(self.suite, name, target if self.is_judged else None, complete, **fields)
        self.rows.append(row)
        print(format_row(row), flush=True)

    def first_calls(self) -> dict[str, Outcome]:
        """berth's, for the scripts that ran. The others get their rows here."""
        outcomes = {}
        for script in self.scripts:
            try:
                outcomes[script] = self.ask("berth", "call_once", script)
            except WorkerError as error:
                self.add(f"{script} {self.shape}", None, False, error=str(error))
        return outcomes

    def compare(self, script: str, own_first: Outcome) -> None:
        name, baseline = f"{script} {self.shape}", self.part.baseline
        try:
            own = self.ask("berth", "measure", script)
        except WorkerError as error:
            self.add(name, None, False, error=str(error))
            return
        first, warm, notes = {"berth": own_first}, {"berth": own}, [own.note]
        if self.has_baseline:
            try:
                first[baseline] = once = self.ask(baseline, "call_once", script)
                warm[baseline] = (
                    once if self.part.limited else self.ask(baseline, "measure", script)
                )
            except WorkerError as error:
                notes.append(f"{baseline}: {error}")

        figure, problem = None, ""
        if other := warm.get(baseline):
            figure = other.timing["seconds"] / own.timing["seconds"]
            for outcome in (own_first, own):
                problem = problem or disagreement(outcome.values, other.values, self.shape.dtype)
        seconds = {library: outcome.timing["seconds"] for library, outcome in first.items()}
        firsts = " ".join(f"{library} {format_seconds(seconds[library])}" for library in seconds)
        self.add(
            name,
            self.part.least,
            complete=True,
            times={library: outcome.timing for library, outcome in warm.items()},
            first_seconds=seconds,
            figure=figure,
            note="; ".join(
                filter(None, [f"first: {firsts}", *notes, "" if other else "unchecked"])
            ),
            error=problem and f"wrong result: {problem}",
        )

    def add_mean(self) -> None:
        """It is judged only if every script counts in it."""
        rows = [row for row in self.rows if row["suite"] == self.suite and not row.get("error")]
        if figures := [row["figure"] for row in rows if row["figure"]]:
            target = self.part.mean if len(figures) == len(SCRIPTS) else None
            mean = statistics.geometric_mean(figures)
            self.add(f"geometric mean of {len(figures)}", target, True, figure=mean)

    def run_part(self, suite: str, shape: Shape, save: Callable[[], None]) -> None:
        """Each library starts afresh, so berth has learned and compiled nothing."""
        self.suite, self.part, self.shape = suite, PARTS[suite], shape
        start = time.perf_counter()
        print(f"[{suite}]", flush=True)
        try:
            self.start()
            first = self.first_calls()
            with contextlib.suppress(WorkerError):  # a fault shows in that script's row
                self.ask("berth", "wait_for_compiler", list(first))
            for script, outcome in first.items():
                self.compare(script, outcome)
                save()
        finally:
            self.stop()
        self.add_mean()
        save()
        print(f"{suite} took {time.perf_counter() - start:.0f} s", flush=True)
