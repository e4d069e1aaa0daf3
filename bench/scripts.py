#!/usr/bin/env python3
"""Times the scripts of examples/numpy on berth.numpy against CuPy and NumPy, and checks them."""

import argparse
import re
import sys

from peer.command import Save, fill_table, table_parser
from peer.scripts.programs import GROUPS, SCRIPTS, Shape
from peer.scripts.table import PARTS, Part, ScriptTable

LIBRARIES = ["berth", "CuPy", "NumPy"]
WIDTH, SMALL_WIDTH, SMALL_ROWS = 100, 50, 2000
QUICK_WIDTH, QUICK_ROWS = 20, 1000


def make_parser() -> argparse.ArgumentParser:
    parser = table_parser(__doc__, list(PARTS), LIBRARIES)
    parser.add_argument("--width", type=int, metavar="N", help="the columns of X, in every part")
    return parser


def choose_shape(part: Part, options: argparse.Namespace) -> Shape:
    dtype, order = "float32" if options.float32 else "float64", "F" if options.col_major else "C"
    cols = options.width
    if cols is None:
        cols = QUICK_WIDTH if options.quick else WIDTH if part.size_bytes else SMALL_WIDTH
    if cols <= GROUPS:  # or pca and nmf would fit exactly, and report errors that are only rounding
        raise ValueError(f"the width is {cols}, and must be more than {GROUPS}")
    rows = QUICK_ROWS if options.quick else SMALL_ROWS
    if part.size_bytes and not options.quick:
        rows = part.size_bytes // Shape(1, cols, dtype).size_bytes
    if rows < 2 * cols:
        raise ValueError(f"a width of {cols} is more than half of the {rows} rows")
    return Shape(rows, cols, dtype, order)


def run(options: argparse.Namespace) -> int:
    scripts = [script for script in SCRIPTS if re.match(options.only, script)]
    if not scripts:
        raise ValueError(f"no script's name starts with {options.only!r}")
    shapes = {name: choose_shape(PARTS[name], options) for name in options.parts}
    table = ScriptTable(scripts, options.libraries, options.quick)

    def fill(save: Save) -> None:
        for name, shape in shapes.items():
            table.run_part(name, shape, save)

    return fill_table(options.json, table.versions, table.rows, fill)


def main(arguments: list[str]) -> int:
    parser = make_parser()
    options = parser.parse_args(arguments)
    try:
        return run(options)
    except (OSError, ValueError, re.error) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
