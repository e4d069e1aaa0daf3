#!/usr/bin/env python3
"""Runs berth-bench, then times PyTorch, CuPy and NumPy on the same work, in the same way.

Suites, and options not listed here, go to berth-bench.
"""

import argparse
import functools
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peer.berth_cpu import BerthCpu
from peer.jobs import Job, Peer, Trial, load_peer, prepare
from peer.tally import SkippedWorkError, every_call_runs

Row = dict[str, Any]
Timing = dict[str, float]

GPU_PEERS = ["PyTorch", "CuPy"]
RIDGE_RIVALS = {(2000, 50): (["NumPy"], 1.0), (500000, 500): (GPU_PEERS, 2.5)}

MIN_SAMPLES, MAX_SAMPLES = 5, 101
BUDGET_SECONDS = 0.025
RIDGE_BUDGET_SECONDS = 0.25
MOST_TURNS, TURNS_BUDGET_SECONDS = 7, 0.1
SETTLE_SECONDS = 0.02  # for the other library's threads to stop spinning
OVERRUN_FACTOR = 4  # a peer stops short of MIN_SAMPLES once it has used this many budgets


def time_batch(trial: Trial, batch: int) -> float:
    start = time.perf_counter()
    for _ in range(batch):
        trial.call()
    trial.wait()
    return time.perf_counter() - start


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


def rivals(row: Row) -> tuple[list[str], float | None]:
    """The peers of which berth must beat the fastest, and by how much."""
    job = row["job"]
    if job["operation"] == "ridge":
        everyone = ["NumPy", *GPU_PEERS] if row["on_gpu"] else ["NumPy"]
        names, target = RIDGE_RIVALS.get((job["m"], job["n"]), (everyone, None))
        return (names, target) if set(names) <= set(everyone) else (everyone, None)
    if row["suite"] == "reduce":
        return GPU_PEERS, 1.5 if job["operation"] == "var" else 0.95
    if row["suite"] == "elementwise":
        return ["PyTorch"], 1.5 if job["operation"] == "transpose" else 0.95
    if row["suite"] == "cpu" and job["axis"]:
        return ["PyTorch CPU"], 0.95
    return [], None


def compare(
    row: Row, load: Callable[[str], Peer | str], own: Callable[[], BerthCpu], judged: bool
) -> Row:
    """Returns berth's row again, against the fastest of its rivals."""
    names, target = rivals(row)
    job = Job(*(row["job"][key] for key in ("operation", "axis", "m", "n")))
    budget_seconds = RIDGE_BUDGET_SECONDS if job.operation == "ridge" else BUDGET_SECONDS
    result = {key: row[key] for key in ("name", "job", "on_gpu", "berth")}
    result["suite"] = f"{row['suite']} peers"
    times: dict[str, Timing] = {}
    problems = []
    for name in names:
        peer = load(name)
        if isinstance(peer, str):
            problems.append(f"{name} is missing")
            continue
        try:
            trial = prepare(peer, job)
            if row["suite"] == "cpu":
                with every_call_runs(own().counters, may_fuse=False):
                    result["berth"], times[name] = measure_in_turns([own().reduction(job), trial])
            else:
                times[name] = measure(trial, row["berth"]["batch"], budget_seconds)
        except SkippedWorkError as error:
            del result["berth"]
            return result | {"peers": {}, "verdict": "failed", "error": str(error)}
        except Exception as error:  # noqa: BLE001 - one peer's fault must not cost the other rows
            problems.append(f"against {name}: {error!r:.120}")

    result |= {"peers": times, "note": "; ".join(problems)}
    result |= {"measure": "speedup", "figure": None, "verdict": "", "baseline_name": ""}
    if times:
        best = min(times, key=lambda name: times[name]["seconds"])
        figure = times[best]["seconds"] / result["berth"]["seconds"]
        result |= {"baseline_name": best, "baseline": times[best], "figure": figure}
        # With a rival absent, berth can fall short but cannot be said to have won.
        if judged and target is not None and (not problems or figure < target):
            result |= {"target": target, "verdict": "met" if figure >= target else "short"}
    return result


def format_timing(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    seconds = timing["seconds"]
    scale, unit = (1.0, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    spread = f"{timing['spread']:.0%}" if timing["samples"] > 1 else "once"
    return f"{seconds * scale:.3g}{unit} {spread}"


def print_worst(rows: list[Row]) -> None:
    row = min(rows, key=lambda row: -1 if row["verdict"] == "failed" else row["figure"] or 0)
    if row["verdict"] == "failed":
        print(f"{row['name']:35} failed: {row['error']}", flush=True)
        return
    baseline = f"{row['baseline_name']} {format_timing(row.get('baseline'))}"
    figure = f"{row['figure']:.2f}x" if row["figure"] else "-"
    target = f">={row['target']:.2f}x" if "target" in row else ""
    notes = [f"worst of {len(rows)}"] * (len(rows) > 1) + [row["note"]] * bool(row["note"])
    print(
        f"{row['name']:35} {format_timing(row['berth']):13} {baseline:24} {figure:>7} {target:7}",
        row["verdict"],
        *(f"({note})" for note in notes),
        flush=True,
    )


def group_key(row: Row) -> tuple[int, int, str, float | None]:
    """Rows that share a shape and a target share a line of the table."""
    return row["job"]["m"], row["job"]["n"], row["suite"], rivals(row)[1]


def add_peers(results: dict[str, Any], save: Callable[[], None], bench: str, verbose: bool) -> None:
    own = functools.cache(lambda: BerthCpu(shutil.which(bench) or bench))

    @functools.cache
    def load(name: str) -> Peer | str:
        peer = load_peer(name, results["hardware"]["threads"], results["hardware"]["gpu_ordinal"])
        results["peers"][name] = peer if isinstance(peer, str) else peer.version
        print(f"{name}: {results['peers'][name]}", file=sys.stderr)
        return peer

    results["peers"] = {}
    results["rows"] = [row for row in results["rows"] if "peers" not in row]
    timed = [row for row in results["rows"] if "job" in row and "berth" in row and rivals(row)[0]]
    added: list[Row] = []
    for suite, in_suite in itertools.groupby(timed, key=lambda row: row["suite"]):
        print(f"[{suite} peers]", flush=True)
        for _, group in itertools.groupby(sorted(in_suite, key=group_key), key=group_key):
            rows = [compare(row, load, own, results["standard_sizes"]) for row in group]
            for shown in [[row] for row in rows] if verbose else [rows]:
                print_worst(shown)
            added += rows
            results["rows"] += rows
            save()
    verdicts = [row["verdict"] for row in added]
    print(
        f"against peers: {verdicts.count('met')} met, {verdicts.count('short')} short, "
        f"{verdicts.count('')} not judged, {verdicts.count('failed')} failed"
    )


def find_bench() -> str:
    built = Path(__file__).resolve().parent.parent / "build" / "bin" / "berth-bench"
    return str(built) if built.exists() else shutil.which("berth-bench") or "berth-bench"


def run_bench(program: str, arguments: list[str]) -> tuple[int, str]:
    """Returns berth-bench's exit status and its JSON, which is empty if it did not start."""
    with tempfile.NamedTemporaryFile("r", suffix=".json", encoding="utf-8") as file:
        status = subprocess.call([program, *arguments, "--json", file.name])
        return status, file.read()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bench", default=find_bench(), help="the berth-bench program")
    parser.add_argument("--read", type=Path, help="take berth's results from this file instead")
    parser.add_argument("--json", type=Path, help="write berth's and the peers' results here")
    parser.add_argument("--verbose", action="store_true", help="print every cell")
    options, passed_on = parser.parse_known_args()
    try:
        if options.read:
            status, text = 0, options.read.read_text(encoding="utf-8")
        else:
            status, text = run_bench(options.bench, passed_on + ["--verbose"] * options.verbose)
        if status and not text:
            return status
        results = json.loads(text)
        if not isinstance(results, dict) or results.get("format") != 1:
            raise ValueError("this is not berth-bench's JSON")

        def save() -> None:
            if options.json:
                options.json.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")

        save()
        add_peers(results, save, options.bench, options.verbose)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    return 1 if status or any(row["verdict"] == "failed" for row in results["rows"]) else 0


if __name__ == "__main__":
    sys.exit(main())
