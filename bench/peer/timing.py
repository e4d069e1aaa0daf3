"""Samples a trial's time as harness/timing.c does."""

import statistics
import time

from peer.jobs import Array, Trial

Timing = dict[str, float]

MIN_SAMPLES, MAX_SAMPLES = 5, 101
MOST_TURNS, TURNS_BUDGET_SECONDS = 7, 0.1
SETTLE_SECONDS = 0.02  # for the other library's threads to stop spinning
MOST_SETTLE_STEPS = 12
OVERRUN_FACTOR = 4  # a peer stops short of MIN_SAMPLES once it has used this many budgets


def time_batch(trial: Trial, batch: int) -> float:
    trial.prepare()
    start = time.perf_counter()
    for _ in range(batch):
        trial.call()
    trial.wait()
    return time.perf_counter() - start


def time_once(trial: Trial) -> tuple[float, Array]:
    """The seconds for one call, and its result."""
    trial.prepare()
    start = time.perf_counter()
    result = trial.call()
    trial.wait()
    return time.perf_counter() - start, result


def wants_more(samples: list[float], budget_seconds: float) -> bool:
    factor = OVERRUN_FACTOR if len(samples) < MIN_SAMPLES else 1
    return len(samples) < MAX_SAMPLES and sum(samples) < factor * budget_seconds


def summarise(samples: list[float], batch: int) -> Timing:
    samples = sorted(samples)
    median, quarter = statistics.median(samples), len(samples) // 4
    return {
        "seconds": median / batch,
        "spread": (samples[-1 - quarter] - samples[quarter]) / median,
        "samples": len(samples),
        "batch": batch,
    }


def measure(trial: Trial, batch: int, budget_seconds: float) -> Timing:
    """Samples as berth-bench does. A call that alone fills the budget is not batched."""
    trial.check(trial.call())  # also compiles kernels and fills the allocator's cache
    trial.wait()
    samples = [time_batch(trial, 1)]
    if samples[0] > budget_seconds:
        batch = 1
    else:
        samples.clear()
    while wants_more(samples, budget_seconds):
        samples.append(time_batch(trial, batch))
    return summarise(samples, batch)


def measure_in_turns(trials: list[Trial]) -> list[Timing]:
    """Before each sample, an untimed call wakes that library's threads."""
    taken: list[list[float]] = [[] for _ in trials]
    for _ in range(MOST_TURNS):
        for trial, samples in zip(trials, taken, strict=True):
            if wants_more(samples, TURNS_BUDGET_SECONDS):
                time.sleep(SETTLE_SECONDS)
                trial.check(trial.call())
                samples.append(time_batch(trial, 1))
    return [summarise(samples, 1) for samples in taken]


def sample_in_turns(
    trials: dict[str, Trial], budget_seconds: float, batch: int = 1
) -> dict[str, Timing]:
    """The trials are warm already, and none leaves threads spinning that would slow another."""
    taken: dict[str, list[float]] = {name: [] for name in trials}
    while wanted := [name for name in trials if wants_more(taken[name], budget_seconds)]:
        for name in wanted:
            taken[name].append(time_batch(trials[name], batch))
    return {name: summarise(samples, batch) for name, samples in taken.items()}


def settle() -> None:
    """Waits until this process's threads, such as OpenBLAS's, have stopped spinning."""
    for _ in range(MOST_SETTLE_STEPS):
        before = time.process_time()
        time.sleep(SETTLE_SECONDS)
        if time.process_time() - before < SETTLE_SECONDS / 4:
            return


def format_seconds(seconds: float) -> str:
    scale, unit = (
        (1.0, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "us")
    )
    return f"{seconds * scale:.3g}{unit}"


def format_timing(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    spread = f"{timing['spread']:.0%}" if timing["samples"] > 1 else "once"
    return f"{format_seconds(timing['seconds'])} {spread}"
