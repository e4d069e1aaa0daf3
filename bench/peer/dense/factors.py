"""Times a factorisation, forced to the GPU, against PyTorch or against LAPACK on the CPU."""

import functools
from collections.abc import Callable

from peer.dense.cells import Cell, Findings
from peer.dense.factor_trials import (
    in_berth,
    in_potrf,
    in_torch,
    in_torch_from_host,
    openblas_threads,
)
from peer.dense.problems import Problem
from peer.jobs import Peer, Trial
from peer.native import FORCE_GPU, Runtime
from peer.tally import every_call_runs
from peer.timing import sample_in_turns, settle, summarise, time_once

BUDGET_SECONDS, QUICK_BUDGET_SECONDS = 0.12, 1e-6
LIMIT_DIVISOR = 4


def compare(makers: dict[str, Callable[[], Trial]], quick: bool) -> Findings:
    """Results are checked last, since berth plans for a result that the host has read before."""
    found = Findings()
    trials, results = {}, {}
    for name, make in makers.items():
        with found.of(name):
            trial = make()
            results[name], trials[name] = time_once(trial)[1], trial
    found.times = sample_in_turns(trials, QUICK_BUDGET_SECONDS if quick else BUDGET_SECONDS)
    for name, trial in trials.items():
        with found.of(name):
            trial.check(results[name])
    return found


def against_torch(cell: Cell, runtime: Runtime, torch: Peer | None, quick: bool) -> Findings:
    problem, resident = Problem(cell), cell.variant != "host"
    makers: dict[str, Callable[[], Trial]] = {
        "berth": functools.partial(in_berth, problem, runtime, FORCE_GPU, resident)
    }
    if torch and resident:
        makers["PyTorch"] = functools.partial(in_torch, problem, torch)
    elif torch:
        makers["PyTorch"] = functools.partial(in_torch_from_host, problem, torch, True)
        makers["PyTorch .cpu()"] = functools.partial(in_torch_from_host, problem, torch, False)
    with every_call_runs(runtime.counters, may_fuse=True):
        return compare(makers, quick)


def within_a_limit(
    cell: Cell, start: Callable[..., Runtime], lapack: bool, quick: bool
) -> Findings:
    """LAPACK takes seconds, so it runs once, after berth."""
    problem = Problem(cell)
    limit_bytes = problem.a.nbytes // LIMIT_DIVISOR
    runtime = start(MEMORY_LIMIT=str(limit_bytes))
    with every_call_runs(runtime.counters, may_fuse=True):
        found = compare({"berth": lambda: in_berth(problem, runtime, FORCE_GPU, False)}, quick)
    if (peak_bytes := runtime.counter("peak_device_bytes")) > limit_bytes:
        raise MemoryError(f"berth held {peak_bytes} bytes, over its limit of {limit_bytes}")
    if lapack:
        with found.of("potrf"):
            trial = in_potrf(problem)
            seconds, result = time_once(trial)
            trial.check(result)
            found.times["potrf"] = summarise([seconds], 1)
            found.notes.append(f"OpenBLAS threads: {openblas_threads()}")
        settle()
    return found
