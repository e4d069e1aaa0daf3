#!/usr/bin/env python3
"""Draws berth-bench's JSON: the crossover, regret, speed-ups, and time across the budget."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

Results = dict[str, Any]

INK, FAINT, RULE = "#1f2933", "#66707a", "#e4e7eb"
BLUE, GREEN, AMBER, RED = "#3b78c3", "#3a9d5d", "#e39b1b", "#c8354a"

# The forced places are broad, pale bands, so that a policy's line shows inside the one it follows.
BAND = {"linewidth": 7, "alpha": 0.35, "solid_capstyle": "round"}
LINES: dict[str, dict[str, Any]] = {
    "cpu": {"label": "forced to the CPU", "color": BLUE, **BAND},
    "gpu": {"label": "forced to the GPU", "color": GREEN, **BAND},
    "budget": {"label": "budget: the GPU if it fits", "color": AMBER, "linestyle": (0, (3, 2))},
    "cost": {"label": "cost: the default", "color": INK, "marker": "o", "markersize": 4},
}


def apply_style() -> None:
    mpl.rc("font", size=10)
    mpl.rc("text", color=INK)
    mpl.rc("axes", edgecolor=RULE, labelcolor=FAINT, axisbelow=True, titlelocation="left")
    mpl.rc("axes.spines", top=False, right=False)
    mpl.rc("grid", color=RULE)
    mpl.rc("legend", edgecolor="white", framealpha=1)
    mpl.rc("figure.constrained_layout", h_pad=0.08, w_pad=0.08)
    for ticks in ("xtick", "ytick"):
        mpl.rc(ticks, color=RULE, labelcolor=FAINT)


def new_figure(results: Results, title: str, height_inches: float) -> Figure:
    hardware = results["hardware"]
    gpu = hardware["gpu"] if hardware["gpu"] and not hardware["simulated"] else "no GPU"
    figure = Figure(figsize=(10, height_inches), layout="constrained")
    figure.suptitle(title, x=0.008, ha="left", fontsize=14, fontweight="bold")
    caption = f"float64, medians  ·  {gpu}  ·  {hardware['cpu']}, {hardware['threads']} threads"
    figure.supxlabel(caption, x=0.992, ha="right", fontsize=8, color=FAINT, parse_math=False)
    return figure


def format_seconds(seconds: float, _position: int | None = None) -> str:
    scale, unit = (1.0, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:g} {unit}"


def format_times(ratio: float, _position: int | None = None) -> str:
    return f"{ratio:.3g}×"


def mark_crossover(axes: Axes, cells: list[dict[str, Any]]) -> None:
    """Shades the sizes from which the GPU is always the faster."""
    slower = [
        index
        for index, cell in enumerate(cells)
        if "gpu" not in cell or cell["gpu"]["seconds"] >= cell["cpu"]["seconds"]
    ]
    if not slower or slower[-1] == len(cells) - 1:
        return
    edge = (cells[slower[-1]]["job"]["n"] * cells[slower[-1] + 1]["job"]["n"]) ** 0.5
    left, right = axes.get_xlim()
    axes.axvspan(edge, right, color=GREEN, alpha=0.06, linewidth=0)
    axes.set_xlim(left, right)
    height = axes.get_xaxis_transform()
    axes.text(edge, 0.02, "CPU is faster  ", transform=height, ha="right", color=BLUE, fontsize=9)
    axes.text(edge, 0.02, "  GPU is faster", transform=height, ha="left", color=GREEN, fontsize=9)


def draw_products(axes: Axes, cells: list[dict[str, Any]]) -> None:
    sides = [cell["job"]["n"] for cell in cells]
    for name, style in LINES.items():
        if all(name in cell for cell in cells):
            axes.plot(sides, [cell[name]["seconds"] for cell in cells], **style)
    axes.set(xscale="log", yscale="log", xlabel="n")
    axes.set_xticks(sides, [str(side) for side in sides], fontsize=9)
    axes.yaxis.set_major_formatter(FuncFormatter(format_seconds))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y")
    mark_crossover(axes, cells)


def draw_crossover(results: Results) -> Figure | None:
    panels: dict[str, list[dict[str, Any]]] = {}
    for cell in sorted(results["cells"], key=lambda cell: (cell["resident"], cell["job"]["n"])):
        job = cell["job"]
        if cell["suite"] == "grid" and "cost" in cell and job["m"] == job["n"] == job["k"]:
            title = "Data already on the GPU" if cell["resident"] else "Host memory in and out"
            panels.setdefault(title, []).append(cell)
    if not panels:
        return None
    figure = new_figure(results, "Time for an n × n product, by placement", 4.8)
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, cells) in zip(all_axes, panels.items(), strict=True):
        axes.set_title(title)
        draw_products(axes, cells)
    all_axes[0].legend(loc="upper left")
    return figure


def draw_regret(results: Results) -> Figure | None:
    cells = [cell for cell in results["cells"] if "gpu" in cell]
    if not cells:
        return None
    figure = new_figure(results, "Time lost against the better forced place", 4.4)
    axes = figure.subplots()
    best = [min(cell["cpu"]["seconds"], cell["gpu"]["seconds"]) for cell in cells]
    for policy, size in (("budget", 44), ("cost", 14)):
        regrets = [cell[f"{policy}_regret"] for cell in cells]
        style = LINES[policy]
        axes.scatter(best, regrets, size, style["color"], label=style["label"], linewidths=0)
    axes.set(xscale="log", yscale="log", xlabel="time in the better place", ylabel="regret")
    axes.xaxis.set_major_formatter(FuncFormatter(format_seconds))
    axes.yaxis.set_major_formatter(FuncFormatter(format_times))
    axes.grid()
    axes.legend(loc="upper right")
    return figure


def draw_speedups(results: Results) -> Figure | None:
    """One bar a row; of a suite's reductions and widths, only the row furthest below its target."""
    bars: dict[tuple[str, str], dict[str, Any]] = {}
    for row in results["rows"]:
        if row.get("measure") != "speedup" or not row["figure"] or "sweep" in row:
            continue
        job = row.get("job", {})
        name = "" if job.get("axis") or "dtype" in job else row["name"] + row["baseline_name"]
        bars[row["suite"], name] = min(
            row,
            bars.get((row["suite"], name), row),
            key=lambda row: row["figure"] / row.get("target", 1),
        )
    if not bars:
        return None
    figure = new_figure(results, "berth's speed over each baseline", 1.4 + 0.24 * len(bars))
    axes = figure.subplots()
    labels = []
    for index, ((_, name), row) in enumerate(bars.items()):
        colour = {"met": GREEN, "short": RED}.get(row["verdict"], FAINT)
        axes.barh(index, row["figure"] - 1, left=1, height=0.6, color=colour)
        if "target" in row:
            axes.plot(row["target"], index, "|", color=INK, markersize=12)
        worst = "" if name else "worst: "
        labels.append(f"{worst}{row['name']} / {row['baseline_name']}:  {row['figure']:.2f}×")
    axes.set_yticks(range(len(bars)), labels, fontsize=8)
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.set_xscale("log", base=2)
    axes.set_xlabel("speed-up; a tick marks the target")
    axes.xaxis.set_major_formatter(FuncFormatter(format_times))
    axes.grid(axis="x")
    return figure


def format_bytes(count: float, _position: int | None = None) -> str:
    power = next((power for power in (3, 2) if count >= 0.9995 * 1024**power), 1)
    return f"{count / 1024**power:.3g} {'KMG'[power - 1]}iB"


def mark_limit(axes: Axes, limit: int) -> None:
    left, right = axes.get_xlim()
    axes.axvspan(left, limit, color=GREEN, alpha=0.06, linewidth=0)
    axes.axvline(limit, color=FAINT, linewidth=1)
    axes.set_xlim(left, right)
    style: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "fontsize": 9}
    axes.text(limit, 0.02, "X fits  ", ha="right", color=GREEN, **style)
    axes.text(limit, 0.02, f"  over the GPU's limit of {format_bytes(limit)}", color=FAINT, **style)


def draw_budget(results: Results) -> Figure | None:
    """The sweep of the suite `pieces`; of several, the one with the largest limit."""
    rows = [row for row in results["rows"] if "sweep" in row and "berth" in row]
    if not rows:
        return None
    limit = max(row["sweep"]["limit_bytes"] for row in rows)
    series: dict[str, dict[int, float]] = {"cpu": {}, "budget": {}, "cost": {}}
    for row in rows:
        point = row["sweep"]
        if point["limit_bytes"] == limit:
            series[point["policy"]][point["matrix_bytes"]] = row["berth"]["seconds"]
            series["cpu"][point["matrix_bytes"]] = row["baseline"]["seconds"]
    figure = new_figure(results, "Time for a step of X'(Xv), as X outgrows the GPU", 4.8)
    axes = figure.subplots()
    labels = {"budget": "the whole matrix in one place", "cost": "berth's default"}
    for name, times in series.items():
        style: dict[str, Any] = LINES[name] | {"label": labels.get(name, LINES[name]["label"])}
        axes.plot(sorted(times), [times[size] for size in sorted(times)], **style)
    axes.set(xscale="log", yscale="log", xlabel="size of X")
    axes.margins(x=0.03, y=0.1)
    ticks = [limit * 2.0**power for power in range(-2, 3)]
    axes.set_xticks(ticks, [format_bytes(tick) for tick in ticks])
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter(FuncFormatter(format_seconds))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y")
    mark_limit(axes, limit)
    axes.legend(loc="upper left")
    return figure


PLOTS: dict[str, Callable[[Results], Figure | None]] = {
    "crossover": draw_crossover,
    "regret": draw_regret,
    "speedups": draw_speedups,
    "budget": draw_budget,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="JSON from berth-bench or peers.py")
    parser.add_argument("-o", "--output", type=Path, default=Path(), help="a folder for the plots")
    parser.add_argument("--format", choices=["png", "svg", "pdf"], default="png")
    options = parser.parse_args()
    apply_style()
    try:
        results = json.loads(options.results.read_text(encoding="utf-8"))
        if not isinstance(results, dict) or results.get("format") != 1:
            raise ValueError("this is not berth-bench's JSON")
        options.output.mkdir(parents=True, exist_ok=True)
        for name, draw in PLOTS.items():
            figure = draw(results)
            if figure is None:
                print(f"{name}: these results have nothing to draw", file=sys.stderr)
                continue
            path = options.output / f"{name}.{options.format}"
            figure.savefig(path, dpi=160)
            print(path)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
