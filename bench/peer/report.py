"""Judges and prints berth's rows against their peers."""

import itertools
import math
import statistics
from collections.abc import Callable
from typing import Any

from peer.timing import format_seconds, format_timing

Row = dict[str, Any]

COST_SUITES = ("memory", "placement")  # where the figure is a cost, and not a speed-up


def judged_row(suite: str, name: str, target: float | None, complete: bool, **fields: Any) -> Row:
    """With a rival absent, berth can fall short but cannot be said to have won."""
    row: Row = {"suite": suite, "name": name, "times": {}, "figure": None, "note": ""} | fields
    row["verdict"] = "failed" if row.get("error") else ""
    if target and row["figure"] and not row["verdict"]:
        met = row["figure"] <= target if suite in COST_SUITES else row["figure"] >= target
        if complete or not met:
            row |= {"target": target, "verdict": "met" if met else "short"}
    return row


def format_row(row: Row) -> str:
    if row["verdict"] == "failed":
        return f"{row['name']:29} failed: {row['error']}"
    times = " ".join(
        f"{name} {'' if t['samples'] else '~'}{format_seconds(t['seconds'])}"
        for name, t in row["times"].items()
    )
    figure = f"{row['figure']:.2f}x" if row["figure"] else "-"
    sign = "<=" if row["suite"] in COST_SUITES else ">="
    target = f"{sign}{row['target']:g}" if "target" in row else ""
    note = f"({row['note']})" * bool(row["note"])
    return f"{row['name']:29} {figure:>6} {target:6} {row['verdict']:5} {times} {note}".rstrip()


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


def line_key(row: Row) -> str:
    """The cells of one operation, type and layout share a line of the grid."""
    job = row["job"]
    layout = "row-major" if job["row_major"] else "col-major"
    return f"{job['operation'] + ' ' + job['axis']:9} f{job['dtype'][-2:]} {layout}"


def print_grid(rows: list[Row], widths: list[int]) -> None:
    figures = {(line_key(row), row["job"]["n"]): row.get("figure") for row in rows}
    for name in dict.fromkeys(map(line_key, rows)):
        line = (figures.get((name, n)) or math.nan for n in widths)
        print(name, *(f"{x:4.2f}" if x < 9.99 else f"{x:4.0f}" for x in line), flush=True)


def compare_widths(
    cells: list[Row], against_peers: Callable[[Row], Row], verbose: bool
) -> list[Row]:
    """Prints a grid like berth-bench's, of speed-ups, then the worst cell and the mean."""
    widths = list(dict.fromkeys(cell["job"]["n"] for cell in cells))
    print(f"{'speed over PyTorch':23}", *(f"{n:4}" for n in widths))
    rows: list[Row] = []
    for _, kind in itertools.groupby(
        cells, key=lambda c: (c["job"]["dtype"], c["job"]["row_major"])
    ):
        compared = [against_peers(cell) for cell in kind]
        print_grid(compared, widths)
        rows += compared
    for shown in [[row] for row in rows] if verbose else [rows]:
        print_worst(shown)
    if figures := [row["figure"] for row in rows if row.get("figure")]:
        mean = statistics.geometric_mean(figures)
        print(f"geometric mean of {len(figures)} cells: {mean:.2f}x", flush=True)
    return rows


def print_verdicts(rows: list[Row]) -> None:
    verdicts = [row["verdict"] for row in rows]
    print(
        f"against peers: {verdicts.count('met')} met, {verdicts.count('short')} short, "
        f"{verdicts.count('')} not judged, {verdicts.count('failed')} failed"
    )
