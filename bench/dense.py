#!/usr/bin/env python3
"""Times berth's data operations and factorisations against their baselines, and checks them."""

import argparse
import dataclasses
import functools
import os
import re
import sys
import tempfile
from pathlib import Path

from peer.command import fill_table, table_parser
from peer.dense.cells import Cell, Settings, data_cells, factor_cells, placement_cells
from peer.dense.table import DenseTable

BASELINES = {"data": ["PyTorch", "CuPy"], "factors": ["PyTorch", "OpenBLAS"], "placement": []}
LIBRARIES = ["berth", "PyTorch", "CuPy", "OpenBLAS"]


def sizes(text: str) -> list[int]:
    numbers = [int(word) for word in text.split(",")]
    if min(numbers) < 1:
        raise ValueError(text)
    return numbers


def make_parser() -> argparse.ArgumentParser:
    parser = table_parser(__doc__, list(BASELINES), LIBRARIES)
    add = parser.add_argument
    built = Path(__file__).resolve().parent.parent / "build"
    add("--build", type=Path, default=built, help="the folder that holds lib/libberth.so.0")
    add("--widths", type=sizes, metavar="N,...", help="the widths in `data`")
    add("--sizes", type=sizes, metavar="N,...", help="the sides in `placement`")
    add("--uncalibrated", action="store_true", help="run `placement` with no calibration")
    return parser


def choose_cells(options: argparse.Namespace) -> list[Cell]:
    dtype = "float32" if options.float32 else "float64"
    every = [
        *data_cells(dtype, options.widths, options.quick),
        *factor_cells(options.quick),
        *placement_cells(options.sizes, options.quick),
    ]
    cells = [
        dataclasses.replace(cell, dtype=dtype, row_major=not options.col_major) for cell in every
    ]
    chosen = [
        cell for cell in cells if cell.part in options.parts and re.match(options.only, cell.name)
    ]
    if not chosen:
        raise ValueError(f"no row's name starts with {options.only!r}")
    return chosen


def run(options: argparse.Namespace, folder: Path) -> int:
    cells = choose_cells(options)
    needed = {name for cell in cells for name in BASELINES[cell.part]}
    table = DenseTable(
        Settings(
            options.build,
            folder,
            [name for name in options.libraries if name in needed],
            options.quick,
            calibrated=not options.quick and not options.uncalibrated,
            simulated=os.environ.get("BERTH_BACKEND") == "sim",
        )
    )
    return fill_table(options.json, table.versions, table.rows, functools.partial(table.run, cells))


def main(arguments: list[str]) -> int:
    parser = make_parser()
    options = parser.parse_args(arguments)
    try:
        with tempfile.TemporaryDirectory(prefix="berth-dense-") as folder:
            return run(options, Path(folder))
    except (OSError, ValueError, re.error) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
