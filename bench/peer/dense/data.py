"""Times a data operation in each library, and spends little on one that is very slow."""

import math
import time
from dataclasses import replace

from peer.dense.cells import Cell, Findings, data_elements
from peer.dense.data_berth import BerthCalls
from peer.dense.data_checks import Checks
from peer.dense.data_peers import CuPyCalls, calls_of
from peer.jobs import Peer, Trial, draw_uniform
from peer.native import Runtime
from peer.runner import COMPILER_LIMIT_SECONDS, COMPILER_QUIET_SECONDS
from peer.tally import every_call_runs
from peer.timing import Timing, sample_in_turns, summarise, time_batch, time_once

BUDGET_SECONDS, QUICK_BUDGET_SECONDS = 0.015, 1e-6
BATCH_SECONDS, MOST_BATCH = 0.005, 10
WARM_UP_CALLS = 50  # for long enough that berth compiles a kernel, if it ever would

# A pilot on a part of the rows predicts the time. Short times are mostly overhead, and are not
# trusted; nor is any that could turn out to be the row's best.
PILOT_SHARE, LEAST_PILOT_ROWS = 64, 256
TRUSTED_SECONDS, HOPELESS_FACTOR, MOST_SECONDS = 0.1, 4, 2.0

Calls = BerthCalls | CuPyCalls


def predict_seconds(calls: Calls, cell: Cell) -> float:
    """Also loads or compiles the library's kernels."""
    small = replace(cell, m=cell.m // PILOT_SHARE)
    if cell.operation == "diagonal" or small.m < LEAST_PILOT_ROWS:
        return 0
    pilot = calls.trial(small, lambda *_: None)
    time_batch(pilot, 1)
    return time_batch(pilot, 1) * cell.m / small.m


class DataBench:
    def __init__(self, runtime: Runtime, peers: dict[str, Peer], dtype: str, quick: bool) -> None:
        self.runtime, self.quick = runtime, quick
        self.flat = draw_uniform(data_elements(dtype, quick), 0.0, 1.0).astype(dtype, copy=False)
        self.berth = BerthCalls(runtime, self.flat)
        self.peers = {name: calls_of(peer, self.flat) for name, peer in peers.items()}

    def trial(self, calls: Calls, cell: Cell) -> Trial:
        return calls.trial(cell, getattr(Checks(cell, cell.lay_out(self.flat)), cell.operation))

    def warm(self, cell: Cell) -> None:
        time_batch(self.trial(self.berth, cell), WARM_UP_CALLS)

    def wait_for_compiler(self) -> None:
        deadline, compiled = time.monotonic() + COMPILER_LIMIT_SECONDS, -1
        while compiled != self.runtime.counter("kernels_compiled") and time.monotonic() < deadline:
            compiled = self.runtime.counter("kernels_compiled")
            time.sleep(COMPILER_QUIET_SECONDS)

    def sample(self, trial: Trial) -> Timing:
        trial.check(time_once(trial)[1])
        budget_seconds = QUICK_BUDGET_SECONDS if self.quick else BUDGET_SECONDS
        seconds = time_batch(trial, 1)
        if seconds > budget_seconds:
            return summarise([seconds], 1)
        batch = min(MOST_BATCH, math.ceil(BATCH_SECONDS / seconds))
        return sample_in_turns({"": trial}, budget_seconds, batch)[""]

    def is_hopeless(self, seconds: float, found: Findings) -> bool:
        best = min((timing["seconds"] for timing in found.times.values()), default=math.inf)
        return seconds > min(MOST_SECONDS, max(TRUSTED_SECONDS, HOPELESS_FACTOR * best))

    def measure(self, cell: Cell) -> Findings:
        found = Findings()
        libraries: dict[str, Calls] = {"berth": self.berth, **self.peers}
        predicted = {}
        for name, calls in libraries.items():
            with found.of(name):
                predicted[name] = predict_seconds(calls, cell)
        for name in sorted(predicted, key=lambda name: (name != "berth", predicted[name])):
            if self.is_hopeless(predicted[name], found):
                found.times[name] = {"seconds": predicted[name], "samples": 0}
                found.complete &= name != "berth"  # whose result is then unchecked
                continue
            with found.of(name):
                trial = self.trial(libraries[name], cell)
                with every_call_runs(self.runtime.counters, may_fuse=False):
                    found.times[name] = self.sample(trial)
        found.times = {name: found.times[name] for name in libraries if name in found.times}
        return found
