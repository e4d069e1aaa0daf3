#!/usr/bin/env python3
"""Runs berth-bench, then times PyTorch, CuPy and NumPy on the same work, in the same way.

Suites, and options not listed here, go to berth-bench. With --table it does not run: berth is
called from Python instead, on the same source as jax.jit and the others.
"""

import argparse
import functools
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peer.berth_cpu import BerthCpu
from peer.command import fill_table, some_of, write_json
from peer.jobs import Job, Peer, load_peer, prepare
from peer.report import Row, compare_widths, print_verdicts, print_worst
from peer.singles import single
from peer.steps import STEPS
from peer.table import RIVALS, Table
from peer.tally import SkippedWorkError, every_call_runs
from peer.timing import Timing, measure, measure_in_turns

LIBRARIES = ["berth", "jax.jit", "PyTorch", "CuPy", "NumPy"]
GPU_PEERS = ["PyTorch", "CuPy"]
RIDGE_RIVALS = {(2000, 50): (["NumPy"], 1.0), (500000, 500): (GPU_PEERS, 2.5)}

BUDGET_SECONDS = 0.025
RIDGE_BUDGET_SECONDS = 0.25


def rivals(row: Row) -> tuple[list[str], float | None]:
    """The peers of which berth must beat the fastest, and by how much."""
    job = row["job"]
    if "dtype" in job:
        return ["PyTorch"], 0.95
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
    job = Job(**{key: value for key, value in row["job"].items() if key in Job.__annotations__})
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
            trial = single(peer, job) if "dtype" in row["job"] else prepare(peer, job)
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


def group_key(row: Row) -> tuple[int, int, str, float | None]:
    """Rows that share a shape and a target share a line of the table."""
    return row["job"]["m"], row["job"]["n"], row["suite"], rivals(row)[1]


def add_peers(
    results: dict[str, Any], save: Callable[[], None], options: argparse.Namespace
) -> None:
    own = functools.cache(lambda: BerthCpu(shutil.which(options.bench) or options.bench))

    @functools.cache
    def load(name: str) -> Peer | str:
        if name.split()[0] not in options.libraries:
            return "not chosen"
        peer = load_peer(name, results["hardware"]["threads"], results["hardware"]["gpu_ordinal"])
        results["peers"][name] = peer if isinstance(peer, str) else peer.version
        print(f"{name}: {results['peers'][name]}", file=sys.stderr)
        return peer

    def against_peers(row: Row) -> Row:
        results["rows"].append(compare(row, load, own, results["standard_sizes"]))
        return results["rows"][-1]

    results["peers"] = {}
    results["rows"] = [row for row in results["rows"] if "peers" not in row]
    timed = [row for row in results["rows"] if "job" in row and "berth" in row and rivals(row)[0]]
    for (suite, of_widths), rows in itertools.groupby(
        timed, key=lambda row: (row["suite"], "dtype" in row["job"])
    ):
        print(f"[{suite} peers]", flush=True)
        if of_widths:
            compare_widths(list(rows), against_peers, options.verbose)
            save()
            continue
        for _, group in itertools.groupby(sorted(rows, key=group_key), key=group_key):
            compared = [against_peers(row) for row in group]
            for shown in [[row] for row in compared] if options.verbose else [compared]:
                print_worst(shown)
            save()
    print_verdicts([row for row in results["rows"] if "peers" in row])


def run_table(options: argparse.Namespace) -> int:
    table = Table(options.libraries, options.steps, options.quick)
    fill = functools.partial(table.run, options.table)
    return fill_table(options.json, table.versions, table.rows, fill)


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
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it all runs")
    parser.add_argument(
        "--table",
        nargs="?",
        const=list(RIVALS),
        type=some_of(RIVALS),
        metavar="PART,...",
        help=f"the table of steps, or some of {','.join(RIVALS)}",
    )
    for name, choices in (("--libraries", LIBRARIES), ("--steps", list(STEPS))):
        parser.add_argument(
            name,
            default=choices,
            type=some_of(choices),
            metavar="NAME,...",
            help=f"only some of {','.join(choices)}",
        )
    options, passed_on = parser.parse_known_args()
    if options.table and (passed_on or options.read):
        parser.error("--table takes no suite, no --read and none of berth-bench's options")
    passed_on += ["--verbose"] * options.verbose + ["--quick"] * options.quick
    try:
        if options.table:
            return run_table(options)
        if options.read:
            status, text = 0, options.read.read_text(encoding="utf-8")
        else:
            status, text = run_bench(options.bench, passed_on)
        if status and not text:
            return status
        results = json.loads(text)
        if not isinstance(results, dict) or results.get("format") != 1:
            raise ValueError("this is not berth-bench's JSON")
        save = functools.partial(write_json, options.json, results)
        save()
        add_peers(results, save, options)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    return 1 if status or any(row["verdict"] == "failed" for row in results["rows"]) else 0


if __name__ == "__main__":
    sys.exit(main())
