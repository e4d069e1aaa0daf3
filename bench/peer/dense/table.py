"""Runs cells in a worker, prints each row, and starts a new worker after a fatal fault."""

import contextlib
import functools
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

from peer.dense.cells import ELEMENTWISE, Cell, Findings, Settings
from peer.dense.runner import DenseRunner
from peer.report import COST_SUITES, Row, format_row, judged_row
from peer.worker import Worker, WorkerError

START_SECONDS = 180


def figure_of(cell: Cell, found: Findings) -> float | None:
    others = [timing["seconds"] for name, timing in found.times.items() if name != "berth"]
    if not others:
        return None
    speed_up = min(others) / found.times["berth"]["seconds"]
    return 1 / speed_up if cell.part in COST_SUITES else speed_up


def summary(part: str, rows: list[Row]) -> str:
    compared = [row for row in rows if row["figure"]]
    if not compared:
        return ""
    worst = (max if part in COST_SUITES else min)(compared, key=lambda row: row["figure"])
    mean = statistics.geometric_mean(row["figure"] for row in compared)
    return f"; geometric mean {mean:.2f}x, worst {worst['figure']:.2f}x ({worst['name']})"


class DenseTable:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.is_standard = not settings.quick and not settings.simulated
        self.worker: Worker | None = None
        self.versions: dict[str, str] = {}
        self.fatal: dict[tuple[str, str, str], str] = {}
        self.rows: list[Row] = []

    def start(self) -> Worker:
        """Raises OSError if berth cannot start, since no row could then be measured."""
        if not self.worker:
            self.worker = Worker(functools.partial(DenseRunner, self.settings))
            try:
                self.versions |= self.worker.ask("versions", seconds=START_SECONDS)
            except WorkerError as error:
                raise OSError(f"cannot start: {error}") from None
        return self.worker

    def stop(self) -> None:
        if self.worker:
            self.worker.stop()
        self.worker = None

    def ask(self, method: str, cell: Cell) -> Any:
        """What has ended a worker once is not tried at other sizes, since a start takes seconds."""
        kind = cell.part, cell.operation, cell.variant
        if kind in self.fatal:
            raise WorkerError(self.fatal[kind])
        worker, problem = self.start(), "a peer failed"
        try:
            return worker.ask(method, cell)
        except WorkerError as error:
            problem = str(error)
            raise
        finally:
            try:
                worker.ask("check_health")
            except WorkerError:
                self.fatal[kind] = f"not run, after {cell.name}: {problem}"
                self.stop()

    def tell(self, method: str) -> None:
        """A fault here shows in the next row."""
        if self.worker:
            with contextlib.suppress(WorkerError):
                self.worker.ask(method)

    def compile_kernels(self, cells: list[Cell]) -> None:
        for cell in cells:
            with contextlib.suppress(WorkerError):
                self.ask("warm", cell)
        if cells:
            self.tell("wait_for_compiler")

    def measure(self, cell: Cell) -> Row:
        try:
            found = self.ask("measure", cell)
        except WorkerError as error:
            return judged_row(cell.part, cell.name, None, False, error=str(error))
        return judged_row(
            cell.part,
            cell.name,
            cell.target if self.is_standard else None,
            found.complete,
            times=found.times,
            figure=figure_of(cell, found),
            note="; ".join(found.notes),
        )

    def run_part(self, part: str, cells: list[Cell], save: Callable[[], None]) -> None:
        start, first = time.perf_counter(), len(self.rows)
        print(f"[{part}]", flush=True)
        if self.is_standard:
            self.compile_kernels([cell for cell in cells if cell.operation in ELEMENTWISE])
        for _, alike in itertools.groupby(cells, key=lambda cell: cell.operation):
            for cell in alike:
                self.rows.append(self.measure(cell))
                print(format_row(self.rows[-1]), flush=True)
                save()
            self.tell("trim")
        seconds = time.perf_counter() - start
        print(f"{part} took {seconds:.0f} s{summary(part, self.rows[first:])}", flush=True)

    def run(self, cells: list[Cell], save: Callable[[], None]) -> None:
        try:
            self.start()
            for name, version in self.versions.items():
                print(f"{name}: {version}", flush=True)
            if self.settings.simulated:
                print("The GPU is simulated and the peers are on the host: times mean nothing.")
            for part, chosen in itertools.groupby(cells, key=lambda cell: cell.part):
                self.run_part(part, list(chosen), save)
        finally:
            self.stop()
